// Sends submitted jobs to other nodes, so that no job runs twice. The runner ignores these jobs.
//
// Each batch is flushed to disk under a random name before it is sent, and the sender holds a lock
// until the node confirms the batch. If a batch has neither a confirmation nor a lock, the next job
// command settles it: either the node has the batch, or berth blocks the name on the node, so that
// a delayed request runs nothing. Only then may the jobs go into a new batch.
//
//   node        finds the batch by                      blocks the name with
//   SSH         its row in the `received` table         such a row without a submission
//   Slurm       the array's comment, or the BATCH.id    a plain file in the link's place,
//               link that its first task creates        which each task checks first
//   Kubernetes  the Job's name                          a Job of that name with no pods
//
// Over SSH, berth runs `berth __jobs` on the node, with one request (message.hpp) on standard
// input.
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
