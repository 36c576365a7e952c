// What commands change in the job store. Each function is one transaction, and throws Error.
#pragma once

#include "jobs/submitted/listing.hpp"

namespace berth::jobs {

/// With this process's folder, variables, umask and limits. Returns the submission's id.
std::int64_t add_submission(JobStore& store, const Requirement& need, const Job& job,
                            const Sweep& sweep, const Options& options, Bytes largest_gpu);

/// Drops the waiting jobs, and tells the workers of the running ones.
void cancel(JobStore& store, const Selection& selection);

/// Returns the jobs that were queued again.
JobList retry(JobStore& store, const Selection& selection);

JobList clean(JobStore& store, std::chrono::milliseconds older_than);

/// Settles the jobs whose worker is gone, once none of their processes is left. It only writes
/// where there is one.
void recover(JobStore& store);

// These two are parts of the caller's transaction.

/// Ends the submission's waiting jobs in that state.
void drop_waiting(JobStore& store, const JobId& id, JobState state, const std::string& reason);

void wake_workers(JobStore& store, std::int64_t submission);

}  // namespace berth::jobs
