// The batches in the job store.
#pragma once

#include "jobs/sent/backend.hpp"
#include "jobs/submitted/listing.hpp"

namespace berth::jobs {

/// The timeout for a call that changes something on a node, or fetches logs.
inline constexpr std::chrono::milliseconds time_for_a_change = std::chrono::seconds(60);

/// The submission's batches, without their tasks.
std::vector<Batch> batches_of(JobStore& store, std::int64_t submission);

enum class TaskFilter : std::uint8_t { unfinished, without_whole_log };

/// The batches that contain selected jobs matching the filter. Only those jobs become tasks.
std::vector<Batch> batches_with(JobStore& store, const Selection& selection, TaskFilter filter);

/// Like batches_with(), in a transaction of its own.
std::vector<Batch> read_batches(JobStore& store, const Selection& selection, TaskFilter filter);

/// This process's environment, with the variables that select a cluster restored to their values at
/// `submit`.
os::Environment variables_to_reach(JobStore& store, std::int64_t submission);

/// Returns `timeout`. If that is the default, returns the timeout that `submit` was given.
std::chrono::milliseconds timeout_to_reach(JobStore& store, std::int64_t submission,
                                           std::chrono::milliseconds timeout);

/// The number of the lock that a process holds while it sends or settles the submission's batches.
/// Identical submissions share one lock.
std::int64_t sender_lock_of(JobStore& store, std::int64_t submission);

// The functions below run in the caller's transaction.

void note_arrival(JobStore& store, const Batch& batch);

/// Deletes a batch that will never run. Its jobs are then in no batch.
void withdraw(JobStore& store, const Batch& batch);

/// Marks the waiting jobs that are in no batch as lost or cancelled.
void lose_unsent_jobs(JobStore& store, std::int64_t submission);

}  // namespace berth::jobs
