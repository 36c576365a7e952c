// Copies the state of jobs on other nodes into the job store. No background process does this, so
// each job command refreshes the jobs that it concerns.
#pragma once

#include "jobs/submitted/listing.hpp"

namespace berth::jobs {

/// Asks the nodes in parallel about the selected submissions and their dependencies, and delivers
/// pending cancellations. If a node fails, its jobs become stale and the result gets a message. A
/// caller that already holds a sender's lock must pass its `locks`.
std::vector<std::string> refresh(JobStore& store, const Selection& selection,
                                 std::chrono::milliseconds timeout,
                                 const os::NumberedLocks* locks = nullptr);

/// The node's reason why the first waiting job of the selection has not started.
std::optional<std::string> why_first_waits(JobStore& store, const Selection& selection);

/// Marks cancelled jobs as lost if their node is still unreachable. Returns a message for each
/// submission.
std::vector<std::string> give_up_on_cancelled(JobStore& store);

/// Removes the submissions' data from their nodes. Returns a message for each failure.
std::vector<std::string> remove_from_nodes(JobStore& store, const Selection& old,
                                           std::chrono::milliseconds timeout);

}  // namespace berth::jobs
