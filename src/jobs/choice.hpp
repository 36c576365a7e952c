// Translates the chosen devices into a request for each kind of node.
#pragma once

#include "jobs/remote.hpp"

namespace berth::jobs {

struct Choice {
    const Address& address;
    const Fleet& fleet;  ///< With every device treated as idle.
    const Resolution& resolution;

    /// A model is replaced by its memory sizes, because its file is not on the node.
    Requirement need;

    /// By node, the devices at this address that could replace a chosen device.
    std::map<std::string, std::vector<const Device*>> suitable{};

    [[nodiscard]] const Route& route() const { return fleet.routes.at(resolution.target->node); }
    [[nodiscard]] const Resource* resource_of(const Device& device) const;
};

/// The resources to request from a cluster's scheduler, and the nodes that it may use.
struct Request {
    std::map<std::string, int> counts{};     ///< By resource. Empty for a CPU-only job.
    std::vector<std::string> nodes{};        ///< Nodes on which any allocation meets the need.
    std::vector<std::string> other_nodes{};  ///< Nodes that could allocate an unsuitable device.
    std::string scheduler{};                 ///< Empty for the cluster's default scheduler.
};

/// Whether the memory size of the device's node is known. Slurm rejects a job that asks for memory
/// on a node whose RealMemory is not set.
bool schedules_host_memory(const Inventory& inventory, const Device& device);

/// Throws Error if the scheduler cannot be stopped from allocating an unsuitable device.
Request request_for(const Choice& choice);

/// For a sweep on Slurm: requests GPUs of any type, unless that would rule out a suitable node.
Request widest_request_for(const Choice& choice);

/// Validates text from a node's reply before it goes into a command line or a manifest. Throws
/// Error unless it passes is_plain().
std::string checked(const std::string& text, std::string_view others);

Choice choice_for(const Address& address, const Fleet& fleet, const Resolution& resolution,
                  const Requirement& need);

/// The need to send to berth on the SSH node, which chooses again based on its own leases.
Requirement need_on_ssh_node(const Choice& choice);

/// The options that `srun` and `sbatch` share.
std::vector<std::string> slurm_options(const Choice& choice, const Request& request,
                                       const Job& job);

/// The extra settings of a Kubernetes Job that runs submitted jobs, one per index.
struct IndexedJob {
    /// A pod finds `script` in this folder, as the file "run". It is mounted from a ConfigMap that
    /// has the Job's name.
    static constexpr std::string_view script_folder = "/berth-job";

    /// If a pod exits with this status, its index is not retried.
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
