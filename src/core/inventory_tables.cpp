// The JSON keys of an inventory and its parts. A device's own keys are in device_table.cpp.
#include "core/answers.hpp"
#include "core/runtime_names.hpp"

namespace berth::json {

Table<ComputeCapability> table_of(Tag<ComputeCapability>) {
    static constexpr std::array rows{
        row<&ComputeCapability::major>("major", "The 8 of compute capability 8.6."),
        row<&ComputeCapability::minor>("minor", "The 6 of compute capability 8.6."),
    };
    return {"ComputeCapability", "The version of an NVIDIA GPU's instruction set.", rows};
}

Table<Process> table_of(Tag<Process>) {
    static constexpr std::array rows{
        row<&Process::pid>("pid",
                           "The process id. In a container, most drivers give the id on the host."),
        row<&Process::name>("name", "The name of the program."),
        row<&Process::used_bytes>("used_bytes", "The GPU memory that the process uses."),
        row<&Process::compute>("compute", "False for a process that only draws graphics."),
        row<&Process::user>("user",
                            "The user's name, or the user's number if /etc/passwd has no name."),
        row<&Process::leased>(
            "leased",
            "Whether the process runs under a lease. Unknown while the GPU has a lease whose "
            "processes berth cannot see."),
        row<&Process::lease>(
            "lease", "The id of the innermost lease on this GPU that the process runs under."),
    };
    return {"Process", "A process that uses a GPU.", rows};
}

Table<Link> table_of(Tag<Link>) {
    static constexpr std::array rows{
        row<&Link::to>("to", "The id of the other GPU."),
        row<&Link::kind>(
            "kind",
            "nvlink: NVLink, directly or through NVSwitch. xgmi: AMD's Infinity Fabric. "
            "pcie_switch: only PCIe switches lie between the GPUs. host_bridge: both are below one "
            "host bridge. same_numa_node: they are below two host bridges of one NUMA node. "
            "across_sockets: their traffic leaves a NUMA node."),
        row<&Link::count>("count",
                          "The number of NVLink or XGMI links. For XGMI it is 1, because the "
                          "kernel lists each pair once."),
    };
    return {"Link", "The connection from one GPU to another GPU of the same node.", rows};
}

Table<Xid> table_of(Tag<Xid>) {
    static constexpr std::array rows{
        row<&Xid::code>("code", "NVIDIA's number for this kind of error."),
        row<&Xid::count>("count", "How many times the error was reported."),
        row<&Xid::last_at>("last_at", "When the error was last reported, in RFC 3339 and UTC.")
            .null_if_empty(),
    };
    return {"Xid", "The errors of one code that NVIDIA's driver reported while berth was watching.",
            rows};
}

Table<RuntimeModel> table_of(Tag<RuntimeModel>) {
    static constexpr std::array rows{
        row<&RuntimeModel::name>("name", "The runtime's name for the model."),
        row<&RuntimeModel::size_bytes>("size_bytes", "The size that the runtime reports."),
        row<&RuntimeModel::loaded>("loaded", "Whether the model is in memory now."),
    };
    return {"RuntimeModel", "A model that a runtime has in its store.", rows};
}

Table<Runtime> table_of(Tag<Runtime>) {
    static constexpr std::array rows{
        row<&Runtime::name>("name", "Which runtime this is.").one_of(known_runtimes),
        row<&Runtime::node>("node", "The name of the node that has the runtime.").null_if_empty(),
        row<&Runtime::version>("version", "The installed version."),
        row<&Runtime::running>("running",
                               "Whether the runtime has a running process. Unknown for a library."),
        row<&Runtime::path>("path", "Where the runtime is installed."),
        row<&Runtime::url>("url", "The address of the runtime's server."),
        row<&Runtime::accelerators>("accelerators", "The APIs that the runtime was built for."),
        row<&Runtime::build>("build", "The toolkit that it was built with, such as cuda 12.4."),
        row<&Runtime::models>("models", "The models that the runtime has in its store."),
    };
    return {"Runtime", "Software that runs models, such as Ollama or PyTorch.", rows};
}

Table<Node> table_of(Tag<Node>) {
    static constexpr std::array rows{
        row<&Node::name>("name", "The name that devices and leases give as their `node`."),
        row<&Node::url>("url", "How the node is reached. Null for this machine."),
        row<&Node::status>("status", "Whether the node answered and can take work."),
        row<&Node::status_reason>("status_reason", "Why the node is not available."),
        row<&Node::version>("version",
                            "The version of the berth, Ollama, Slurm or kubelet that answered."),
        row<&Node::machine>("machine",
                            "An id that is equal for two nodes if they are the same machine."),
        row<&Node::labels>("labels", "The labels that a cluster's scheduler has for the node."),
    };
    return {"Node", "A machine that berth asked for its devices.", rows};
}

Table<LeasedDevice> table_of(Tag<LeasedDevice>) {
    static constexpr std::array rows{
        row<&LeasedDevice::id>("id", about_device_id),
        row<&LeasedDevice::exclusive>("exclusive", "Whether the lease has the whole device."),
        row<&LeasedDevice::promised_bytes>("promised_bytes", "The memory that the lease reserves."),
        row<&LeasedDevice::used_bytes>(
            "used_bytes",
            "The memory that the lease's processes use. Unknown if use cannot be attributed."),
        row<&LeasedDevice::overdrawn>(
            "overdrawn", "Whether the lease is known to use more memory than it reserves."),
    };
    return {"LeasedDevice", "A lease's share of one device.", rows};
}

Table<LeaseRecord> table_of(Tag<LeaseRecord>) {
    static constexpr std::array rows{
        row<&LeaseRecord::id>("id", "The lease's id, which a job finds in BERTH_LEASE."),
        row<&LeaseRecord::node>("node", "The name of the node that has the lease.").null_if_empty(),
        row<&LeaseRecord::state>(
            "state",
            "Whether the lease is held or waited for. A suspended waiter is a stopped process, "
            "and blocks nobody."),
        row<&LeaseRecord::user>("user", "The user who asked for the lease.").null_if_empty(),
        row<&LeaseRecord::label>("label", "The text that was given with --label."),
        row<&LeaseRecord::command>("command", "The program's name, without its arguments."),
        row<&LeaseRecord::pid>("pid", "The id of the process that holds or waits for the lease."),
        row<&LeaseRecord::parent>("parent", "The id of the lease that this lease is a part of."),
        row<&LeaseRecord::age_seconds>("age_seconds",
                                       "How long the lease has been held, or waited for."),
        row<&LeaseRecord::need>("need", "What was requested, in words.").null_if_empty(),
        row<&LeaseRecord::devices>(
            "devices",
            "The lease's share of each device. Host memory counts as a share of the CPU."),
        row<&LeaseRecord::job>(
            "job",
            "The id of the submitted job that runs under the lease, or of the waiting submission."),
        row<&LeaseRecord::place>("place", "A waiter's position in its node's queue, from 1."),
    };
    return {"LeaseRecord", "A lease that is held, or a request that waits for a lease.", rows};
}

Table<Diagnostic> table_of(Tag<Diagnostic>) {
    // clang-format off
    static constexpr auto codes = std::to_array<std::string_view>({
        "access_denied", "access_lost", "asleep", "assumed", "bad_reply", "busy",
        "container_without_gpus", "cpu_only_wheel", "crashed", "cuda_unusable", "directx_unusable",
        "driver_error", "driver_mismatch", "driver_output", "gpu_lost", "hidden", "hot",
        "import_failed", "lease_unreadable", "library_unloadable", "memory_unknown",
        "memory_withheld", "model_files", "narrow_link", "no_api", "no_driver", "no_kfd",
        "no_library", "no_version", "node_error", "node_offline", "nodes_not_asked", "not_isolated",
        "not_started", "nouveau", "nvml_unavailable", "partly_read", "passed_through",
        "past_ecc_errors", "provider_unloadable", "reset_required", "row_remap_failed",
        "row_remap_pending", "stale", "store_unsafe", "throttling", "timed_out", "uncorrected_ecc",
        "unusable", "wheel_architecture", "wheel_for_other_vendor", "wheel_too_new", "xid"});
    // clang-format on
    static constexpr std::array rows{
        row<&Diagnostic::source>("source", "The probe, or the part of berth, that reports this."),
        row<&Diagnostic::level>("level", "How serious the problem is."),
        row<&Diagnostic::code>("code", "A stable name for scripts. The manual explains each code.")
            .null_if_empty()
            .one_of(codes),
        row<&Diagnostic::message>("message", "What happened, for people to read."),
        row<&Diagnostic::hint>("hint", "How to fix the problem.").null_if_empty(),
    };
    return {"Diagnostic", "A problem or a notice, with advice on what to do.", rows};
}

// Inventories are read one record at a time, so a new list also needs a line in read_record().
Table<Inventory> table_of(Tag<Inventory>) {
    static constexpr std::array rows{
        row<&Inventory::complete>("complete", about_complete),
        row<&Inventory::observed_at>("observed_at",
                                     "When the devices were read, in RFC 3339 and UTC."),
        row<&Inventory::devices>("devices", "All devices, whether they are usable or not."),
        row<&Inventory::runtimes>("runtimes", "The AI runtimes that were found."),
        row<&Inventory::nodes>("nodes", "The machines that were asked."),
        row<&Inventory::leases>("leases", "The held leases, then the waiters in queue order."),
        row<&Inventory::diagnostics>("diagnostics", about_diagnostics),
    };
    return {"Inventory", "The devices, runtimes, nodes and leases that discovery found.", rows};
}

}  // namespace berth::json

namespace berth {

std::string to_json(const Inventory& inventory) {
    return json::document_of(inventory);
}

}  // namespace berth
