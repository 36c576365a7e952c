// The rules of `--vram auto`. They are pure. A size that is empty means a whole GPU.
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

    [[nodiscard]] std::optional<Bytes> size_for(const Values& parameters) const;

private:
    std::vector<Peak> peaks_;

    /// For each parameter that two runs differed in alone, whether their peaks ever differed too.
    std::map<std::string, bool> changes_peak_;
};

/// After running out of memory on `reserved`, for that many times.
std::optional<Bytes> size_after_failure(Bytes reserved, std::optional<Bytes> peak, int times);

/// Whether the end of a job's output says that a GPU's memory ran out.
bool tells_of_no_gpu_memory(std::string_view output);

/// The need with that much of each GPU, or with whole ones.
Requirement with_size(Requirement need, std::optional<Bytes> size);

}  // namespace berth::jobs
