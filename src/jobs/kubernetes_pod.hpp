// The job's progress, read from its pod's status.
#pragma once

#include "core/json_reader.hpp"

namespace berth::jobs {

struct PodProgress {
    std::string pod{};
    std::string node{};  ///< Empty until it is scheduled.
    bool started = false;
    bool is_over = false;    ///< Whether the pod has succeeded or failed.
    std::string obstacle{};  ///< The reason that Kubernetes gives for the wait.
    std::optional<int> status{};
    std::string failure{};  ///< Why the command cannot run, or was killed.
    bool timed_out = false;
    std::string last_output{};  ///< Only for a submitted job that failed.

    // In milliseconds since 1970.
    std::optional<std::int64_t> started_at{};
    std::optional<std::int64_t> ended_at{};
};

/// Throws Error.
PodProgress progress_of(json::Value pod);

}  // namespace berth::jobs
