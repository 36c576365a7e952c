// The ids and labels in the job store, read without creating, upgrading or writing to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth::jobs {

enum class JobFilter : std::uint8_t {
    any,
    unfinished,
    unsuccessful,  ///< Failed, timed out, cancelled or lost.
    can_succeed,   ///< Succeeded, or unfinished with no failure so far.
};

struct JobName {
    std::string name{};
    std::string description{};
};

/// About `most` ids and labels of submissions that start with `prefix`, latest first. After "12.",
/// the jobs of submission 12. Throws Error if there is no store.
std::vector<JobName> names_starting_with(std::string_view prefix, JobFilter filter,
                                         std::size_t most);

}  // namespace berth::jobs
