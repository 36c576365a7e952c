// The background processes that run submitted jobs.
//
// Each user has one runner. A job command starts it, and it exits after a second with no unfinished
// jobs. It checks dependencies and --at-once, and starts a worker for each place that it takes in
// the lease queue: 4 for one need and 16 in total, then one for each further need, up to 64.
// Submissions with the same need enter the queue in order. If the runner is killed, a worker starts
// another within 5 s; if there is no worker, the next job command does.
//
// A worker has its submission's variables. It waits for a lease, takes the first waiting job that
// fits the lease, runs and measures the job, and records the result. A running job therefore does
// not depend on the runner. On a full disk, the worker keeps the result in memory until it can be
// written. SIGURG tells a worker to read the store again, for example after a cancel.
//
// A job's processes inherit the lease's lock. So the job of a dead worker stays `running`, and can
// still be cancelled or time out, until its processes end. It then becomes `lost`, because nobody
// saw its exit status.
#pragma once

#include <cstdint>
#include <string>

namespace berth::jobs {

/// Returns once no job is left. Throws Error.
void run_runner(const std::string& folder);

/// Throws Error.
void run_worker(const std::string& folder, std::int64_t id);

}  // namespace berth::jobs
