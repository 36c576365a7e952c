// The batches in the job store.
#pragma once

#include "jobs/sent/backend.hpp"
#include "jobs/submitted/listing.hpp"

namespace berth::jobs {

/// For a call that changes something on a node, or fetches logs.
inline constexpr std::chrono::milliseconds time_for_a_change = std::chrono::seconds(60);

/// Without their tasks.
std::vector<Batch> batches_of(JobStore& store, std::int64_t submission);

enum class TaskFilter : std::uint8_t { unfinished, without_whole_log };

/// The batches that have such jobs among the selected ones, each with those as its tasks.
std::vector<Batch> batches_with(JobStore& store, const Selection& selection, TaskFilter filter);

/// Like batches_with(), in a transaction of its own.
std::vector<Batch> read_batches(JobStore& store, const Selection& selection, TaskFilter filter);

/// This process's variables, with those that chose the cluster as they were at `submit`.
os::Environment variables_to_reach(JobStore& store, std::int64_t submission);

/// `timeout`, or where that is the default, the one that `submit` was given.
std::chrono::milliseconds timeout_to_reach(JobStore& store, std::int64_t submission,
                                           std::chrono::milliseconds timeout);

/// Whoever sends or settles a submission's batches holds this lock. Submissions of the same command
/// share it.
std::int64_t sender_lock_of(JobStore& store, std::int64_t submission);

// The rest are parts of the caller's transaction.

void note_arrival(JobStore& store, const Batch& batch);

/// For a batch that will never run. Its jobs then have none.
void withdraw(JobStore& store, const Batch& batch);

/// Ends the waiting jobs that are in no batch.
void lose_unsent_jobs(JobStore& store, std::int64_t submission);

}  // namespace berth::jobs
