// Decides a submitted job's next state after an attempt. It is pure.
#pragma once

#include <berth/jobs.hpp>

#include "jobs/here.hpp"

namespace berth::jobs {

/// What the store remembers of a job's earlier attempts.
struct History {
    std::int64_t failures = 0;
    Shortage shortage{};
};

struct Outcome {
    JobState state{};
    std::optional<std::string> reason{};
    History history{};
};

struct AttemptContext {
    const Job& job;
    std::int64_t retries = 0;
    Size size{};  ///< This and `largest_gpu` apply only with `--vram auto`.
    Bytes largest_gpu{};
    bool is_cancelled = false;
    bool was_interrupted = false;  ///< The worker was told to exit, for example at shutdown.
};

Outcome outcome_of(const LeasedRun::Attempt& attempt, std::string_view last_output, History history,
                   const AttemptContext& given);

/// The last non-empty line, without any text that a progress bar has overwritten.
std::optional<std::string> last_line_of(std::string_view output);

}  // namespace berth::jobs
