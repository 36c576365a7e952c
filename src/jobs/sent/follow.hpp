// Bringing what nodes know of the jobs that were sent to them into the job store. Nothing runs
// here in between, so each job command does it for the jobs that it is about.
#pragma once

#include "jobs/submitted/listing.hpp"

namespace berth::jobs {

/// Asks the nodes, side by side, about the selected submissions and those that they come after.
/// It also delivers the cancellations that they have not had. A node that fails makes its jobs
/// stale, and adds a line to the result. A caller that holds a sender's lock gives its `locks`.
std::vector<std::string> refresh(JobStore& store, const Selection& selection,
                                 std::chrono::milliseconds timeout,
                                 const os::NumberedLocks* locks = nullptr);

/// What its node says of the first of the selected jobs that is waiting there.
std::optional<std::string> why_first_waits(JobStore& store, const Selection& selection);

/// Ends the jobs that were cancelled while their node was out of reach, and still is.
/// Returns a line for each submission.
std::vector<std::string> give_up_on_cancelled(JobStore& store);

/// Removes what those submissions have left on their nodes. Returns a line for each that failed.
std::vector<std::string> remove_from_nodes(JobStore& store, const Selection& old,
                                           std::chrono::milliseconds timeout);

}  // namespace berth::jobs
