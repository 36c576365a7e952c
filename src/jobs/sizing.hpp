// The rules of `--vram auto`. They are pure.
#pragma once

#include <berth/requirement.hpp>

#include <map>

namespace berth::jobs {

using Values = std::map<std::string, std::string>;

/// A run of the command that succeeded.
struct Peak {
    Values parameters{};
    Bytes bytes{};
};

/// The peak with its margin.
Bytes size_for_peak(Bytes peak);

/// Predicts a command's peak from its earlier runs.
class Sizes {
public:
    explicit Sizes(std::vector<Peak> peaks);

    /// Empty if no earlier run is comparable.
    [[nodiscard]] std::optional<Bytes> peak_for(const Values& parameters) const;

private:
    std::vector<Peak> peaks_;

    /// Whether each parameter affects the peak. A parameter is listed once two runs have differed
    /// in that parameter alone.
    std::map<std::string, bool> changes_peak_;
};

/// What a job requests on each GPU: `bytes` of it or, if `is_whole`, a whole GPU with at least
/// `bytes`.
struct Size {
    Bytes bytes{};
    bool is_whole = true;

    friend bool operator==(const Size&, const Size&) = default;
};

/// A job's out-of-memory failures so far.
struct Shortage {
    std::int64_t times = 0;
    Bytes too_little{};  ///< The largest size that was too small.
};

/// `largest` is the memory of the largest GPU that the job could get, or 0 if unknown.
Size size_to_ask(std::optional<Bytes> peak, const Shortage& shortage, Bytes largest);

/// Whether a job that runs out of memory under that lease could be given more.
bool can_grow(const Size& size, Bytes reserved, const Shortage& shortage, Bytes largest);

/// Records one more out-of-memory failure. `had` is the larger of the reservation and the peak.
Shortage after_running_out(const Size& size, Bytes had, Shortage shortage);

/// Whether the end of a job's output says that a GPU's memory ran out.
bool reports_gpu_out_of_memory(std::string_view output);

/// If `size.is_whole`, the caller must also make the lease exclusive.
Requirement with_size(Requirement need, const Size& size);

}  // namespace berth::jobs
