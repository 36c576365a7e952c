// The two kinds of background process. The runner decides which submissions may ask for a lease,
// and starts a worker for each request. A worker waits for its lease, runs a job, and records the
// result itself, so jobs do not depend on the runner.
#pragma once

#include <cstdint>
#include <string>

namespace berth::jobs {

/// Returns once no job is left. Throws Error.
void run_runner(const std::string& folder);

/// Throws Error.
void run_worker(const std::string& folder, std::int64_t id);

}  // namespace berth::jobs
