// The rules of `--after` across nodes. A job can only wait for jobs on its own node or cluster.
#pragma once

#include "jobs/sent/plan.hpp"
#include "jobs/submitted/listing.hpp"

namespace berth::jobs {

/// The unfinished jobs that a sweep depends on, and the node that has them.
struct RemoteDependencies {
    std::optional<Site> site{};
    std::vector<std::string> remote_ids{};
};

/// For jobs that will be sent to another node. Throws Error if no single node can wait for all of
/// `after`.
RemoteDependencies find_remote_dependencies(JobStore& store, const Selection& after);

/// For jobs that will run on this machine. Throws Error if `after` has an unfinished job on
/// another node.
void check_local_dependencies(JobStore& store, const Selection& after);

/// Throws Error if a retry would make a job on this machine wait for a job on another node, or the
/// reverse.
void check_retry_dependencies(JobStore& store, const Selection& selection);

}  // namespace berth::jobs
