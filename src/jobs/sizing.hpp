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

/// What earlier runs of one command say of the next.
class Sizes {
public:
    explicit Sizes(std::vector<Peak> peaks);

    /// Empty where no run is like it.
    [[nodiscard]] std::optional<Bytes> peak_for(const Values& parameters) const;

private:
    std::vector<Peak> peaks_;

    /// For each parameter that two runs differed in alone, whether their peaks ever differed too.
    std::map<std::string, bool> changes_peak_;
};

/// What a job asks of each GPU: that much of it, or all of one that has at least that much.
struct Size {
    Bytes bytes{};
    bool is_whole = true;

    friend bool operator==(const Size&, const Size&) = default;
};

/// How a job has run out of GPU memory so far.
struct Shortage {
    std::int64_t times = 0;
    Bytes too_little{};  ///< The most that was not enough.
};

/// `largest` is the memory of the largest GPU that the job may get, or 0 where that is unknown.
Size size_to_ask(std::optional<Bytes> peak, const Shortage& shortage, Bytes largest);

/// Whether a job that runs out of memory under that lease could be given more.
bool can_grow(const Size& size, Bytes reserved, const Shortage& shortage, Bytes largest);

/// Once it has run out. `had` is the larger of its lease and its peak.
Shortage after_running_out(const Size& size, Bytes had, Shortage shortage);

/// Whether the end of a job's output says that a GPU's memory ran out.
bool tells_of_no_gpu_memory(std::string_view output);

/// Its lease must be exclusive where the size is whole.
Requirement with_size(Requirement need, const Size& size);

}  // namespace berth::jobs
