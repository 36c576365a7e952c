// The two kinds of background process. Each user has one runner, which checks dependencies and
// --at-once, and starts a worker for each lease request. A worker has the submission's environment.
// It waits for its lease, runs a job, and records the result itself, so running jobs do not depend
// on the runner.
#pragma once

#include <cstdint>
#include <string>

namespace berth::jobs {

/// Returns once no job is left. Throws Error.
void run_runner(const std::string& folder);

/// Throws Error.
void run_worker(const std::string& folder, std::int64_t id);

}  // namespace berth::jobs
