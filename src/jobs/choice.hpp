// The chosen devices, in the terms in which each kind of node is asked for them.
#pragma once

#include "jobs/remote.hpp"

namespace berth::jobs {

struct Choice {
    const Address& address;
    const Fleet& fleet;  ///< As it would be when idle.
    const Resolution& resolution;

    /// With a model turned into sizes, since its file is not on the node.
    Requirement need;

    /// The devices behind the address that could stand in for a chosen one, by node.
    std::map<std::string, std::vector<const Device*>> suitable{};

    [[nodiscard]] const Route& route() const { return fleet.routes.at(resolution.target->node); }
    [[nodiscard]] const Resource* resource_of(const Device& device) const;
};

/// What a cluster's scheduler is asked for, and where it may look.
struct Request {
    std::map<std::string, int> counts{};     ///< By resource; empty for the CPU alone.
    std::vector<std::string> nodes{};        ///< Where whatever it hands out will do.
    std::vector<std::string> other_nodes{};  ///< Where it might hand out what will not.
    std::string scheduler{};                 ///< Empty for the cluster's own.
};

/// Whether the node of a device has a known size of memory. Slurm refuses a job that asks for
/// memory on a node whose RealMemory is not set.
bool schedules_host_memory(const Inventory& inventory, const Device& device);

/// Throws Error where the scheduler cannot be kept from a device that does not meet the need.
Request request_for(const Choice& choice);

/// For a sweep on Slurm: GPUs of any type that will do, unless that would lose a node.
Request widest_request_for(const Choice& choice);

/// Text from a node's reply, for a command line or a manifest. Throws Error unless it is plain.
std::string checked(const std::string& text, std::string_view others);

Choice choice_for(const Address& address, const Fleet& fleet, const Resolution& resolution,
                  const Requirement& need);

/// The need for a node's own berth, which chooses again under its leases.
Requirement need_on_ssh_node(const Choice& choice);

/// Those that `srun` and `sbatch` share.
std::vector<std::string> slurm_options(const Choice& choice, const Request& request,
                                       const Job& job);

/// What makes a Kubernetes Job one of submitted jobs, each with an index.
struct IndexedJob {
    /// Where a pod finds `script`, as the file "run". It comes from a ConfigMap with the Job's
    /// name.
    static constexpr std::string_view script_folder = "/berth-job";

    /// An index whose pod exits with this is not tried again.
    static constexpr int skipped_status = 199;

    int completions{};
    int parallelism{};
    int retries{};
    std::map<std::string, std::string> variables{};
    std::string script{};
};

os::ForegroundCommand ssh_command(const Choice& choice, const Job& job);
os::ForegroundCommand srun_command(const Choice& choice, const Job& job);
bool srun_refuses_options(const os::ForegroundCommand& command);
std::string job_manifest(const Choice& choice, const Job& job, const std::string& name,
                         const std::optional<IndexedJob>& indexed = {});

/// Throws Error unless the argument is valid UTF-8, which a manifest requires.
void require_utf8_for_kubernetes(const std::string& argument);

/// Creates the Job, follows it to its end, and deletes it.
JobResult run_on_kubernetes(const RemoteJob& planned, const Job& job);

}  // namespace berth::jobs
