// A job on another node. berth only chooses the node: queueing is left to the berth, Slurm or
// Kubernetes that is there.
#pragma once

#include "fleet/roster.hpp"
#include "jobs/here.hpp"
#include "os/foreground.hpp"

namespace berth::jobs {

using namespace remote;  // NOLINT(google-build-using-namespace): jobs go to the fleet's nodes

/// The status of `berth run` for a failure of its own.
inline constexpr int own_failure = 125;

struct RemoteJob {
    Dispatch dispatch{};
    Address address{};
    std::string name{};  ///< Of its Kubernetes Job.
};

/// Empty where this machine is the best place. Throws Unsatisfied, or Error.
std::optional<RemoteJob> choose_node(const Requirement& need, const Job& job,
                                     const Options& options,
                                     const std::function<Inventory()>& discover_here);

/// Runs the job to its end, and cancels it on Ctrl-C. It takes over signals. Throws Error.
JobResult run_remotely(const RemoteJob& planned, const Job& job);

}  // namespace berth::jobs
