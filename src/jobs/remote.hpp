// Runs a job on another node. berth only chooses the node. The berth, Slurm or Kubernetes on that
// node does the queueing.
#pragma once

#include "fleet/roster.hpp"
#include "jobs/here.hpp"
#include "os/foreground.hpp"

namespace berth::jobs {

using namespace remote;  // NOLINT(google-build-using-namespace): jobs go to the fleet's nodes

/// The exit status of `berth run` when berth itself fails.
inline constexpr int own_failure = 125;

struct RemoteJob {
    Dispatch dispatch{};
    Address address{};
    std::string name{};  ///< The name of its Kubernetes Job.
};

/// The nodes that a job could be sent to.
struct Candidates {
    std::vector<Address> addresses{};
    std::vector<std::string> left_out{};  ///< Why other nodes were ruled out.
    Fleet fleet{};
};

Candidates candidates_among(std::vector<Address> addresses, const Job& job);

/// Fills in `candidates.fleet`. `discover_here` may be empty.
/// Throws Error if the options name nodes and none of them answers.
void ask_candidates(Candidates& candidates, const Requirement& need, const Job& job,
                    const Options& options, const std::function<Inventory()>& discover_here);

/// Chooses the best place that has room now, or else the best place when idle. Afterwards, every
/// device in the fleet is marked as idle. Throws Unsatisfied.
Dispatch best_place(Candidates& candidates, const Requirement& need, const Job& job);

/// A random name for a Kubernetes Job or a batch of submitted jobs.
std::string unique_name();

/// Returns nothing if this machine is the best place. Throws Unsatisfied or Error.
std::optional<RemoteJob> choose_node(const Requirement& need, const Job& job,
                                     const Options& options,
                                     const std::function<Inventory()>& discover_here);

/// Runs the job to its end, and cancels it on Ctrl-C. It takes over signals. Throws Error.
JobResult run_remotely(const RemoteJob& planned, const Job& job);

}  // namespace berth::jobs
