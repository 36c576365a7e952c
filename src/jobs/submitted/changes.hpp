// The changes that commands make to the job store. Each function is one transaction, and throws
// Error.
#pragma once

#include "jobs/submitted/listing.hpp"

namespace berth::jobs {

/// Cancels the waiting jobs, and notifies the workers of the running jobs.
void cancel(JobStore& store, const Selection& selection);

/// The submissions that ended at least `older_than` ago, and that no unfinished job depends on.
Selection select_old(JobStore& store, std::chrono::milliseconds older_than);

/// Removes the submissions and their logs, and returns their jobs.
JobList clean(JobStore& store, const Selection& old);

/// Marks a job as lost or cancelled once its worker and all of its processes are gone. If there is
/// no such job, nothing is written.
void recover(JobStore& store);

// The functions below run in the caller's transaction.

/// A job's number, and its packed values.
using NumberedValues = std::pair<std::int64_t, std::string>;

/// Every combination, numbered from 1.
std::vector<NumberedValues> combinations_of(const std::vector<Parameter>& parameters);

struct NewSubmission {
    const Requirement& need;
    const Job& job;
    const Sweep& sweep;
    const Options& options;
    const std::vector<NumberedValues>& jobs;
    Bytes largest_gpu{};  ///< Under `--vram auto`.
};

/// Also stores this process's folder, variables, umask and limits. Returns the submission's id.
std::int64_t add_submission(JobStore& store, const NewSubmission& submission);

/// Requeues the jobs that did not succeed, and returns their ids.
std::vector<std::string> requeue(JobStore& store, const Selection& selection);

/// Moves the waiting jobs of `id` to a final state.
void drop_waiting(JobStore& store, const JobId& id, JobState state, const std::string& reason);

/// The reason to give for jobs that are cancelled because `earlier` did not succeed.
std::string comes_after_failure(const JobId& earlier);

void wake_workers(JobStore& store, std::int64_t submission);

}  // namespace berth::jobs
