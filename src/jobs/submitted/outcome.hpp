// What becomes of a submitted job after an attempt. It is pure.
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

struct Circumstances {
    const Job& job;
    std::int64_t retries = 0;
    Size size{};  ///< Under `--vram auto`, like the next.
    Bytes largest_gpu{};
    bool is_cancelled = false;
    bool was_interrupted = false;  ///< Its worker was told to end, as at a shutdown.
};

Outcome outcome_of(const LeasedRun::Attempt& attempt, std::string_view last_output, History history,
                   const Circumstances& given);

/// The last line that has text, without what a progress bar has drawn over.
std::optional<std::string> last_line_of(std::string_view output);

}  // namespace berth::jobs
