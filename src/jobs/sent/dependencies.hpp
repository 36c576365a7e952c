// `--after`, in the terms of the node that is to do the waiting.
#pragma once

#include "jobs/sent/plan.hpp"
#include "jobs/submitted/listing.hpp"

namespace berth::jobs {

/// The unfinished jobs that a sweep comes after. Only their own node can wait for them.
struct Earlier {
    std::optional<Site> site{};
    std::vector<std::string> remote_ids{};
};

/// Throws Error where no one node can wait for them all.
Earlier find_earlier(JobStore& store, const Selection& after);

/// For jobs that will run on this machine. Throws Error if `after` has an unfinished job on
/// another node.
void check_local_dependencies(JobStore& store, const Selection& after);

/// Throws Error if a retry would make a job on this machine wait for a job on another node, or the
/// reverse.
void check_retry_dependencies(JobStore& store, const Selection& selection);

}  // namespace berth::jobs
