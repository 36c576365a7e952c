// Sends submitted jobs to other nodes, making sure that no job runs twice. Each batch is stored
// under a unique name before it is sent, and the sender holds a lock until the node confirms it. If
// a batch is unconfirmed and the lock is free, the next command settles it (see Backend::settle).
// Only then can its jobs be sent again.
#pragma once

#include "jobs/submitted/listing.hpp"

namespace berth::jobs {

/// Stores and sends the sweep, or completes an identical one that was interrupted. `on_sent` gets
/// the submission's id. Once `on_sent` has returned, repeating the call creates a new submission.
/// Throws Unsatisfied or Error.
void send_submission(JobStore& store, const Requirement& need, const Job& job, const Sweep& sweep,
                     const Options& options, std::vector<std::string>& hints,
                     const std::function<void(std::int64_t)>& on_sent);

/// Resends the selected jobs of one submission that did not succeed, and returns their ids.
std::vector<std::string> send_again(JobStore& store, const Selection& selection,
                                    const Options& options, std::vector<std::string>& hints);

}  // namespace berth::jobs
