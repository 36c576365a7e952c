// The answers that show a part of an inventory: those of `berth show`, `leases` and `topology`.
#include <berth/facts.hpp>

#include "core/answers.hpp"
#include "core/device.hpp"

namespace berth::json {
namespace {

struct DeviceAnswer {
    Device device;
};

Table<DeviceAnswer> table_of(Tag<DeviceAnswer>) {
    static constexpr std::array rows{
        row<&DeviceAnswer::device>("device", "The device that was asked for."),
    };
    return {"DeviceAnswer", "One device with all its facts.", rows};
}

struct GpuUsers {
    std::string id;
    std::string node;
    std::optional<std::vector<Process>> processes;
};

Table<GpuUsers> table_of(Tag<GpuUsers>) {
    static constexpr std::array rows{
        row<&GpuUsers::id>("id", about_device_id),
        row<&GpuUsers::node>("node", about_device_node).null_if_empty(),
        row<&GpuUsers::processes>("processes", "The processes that use the GPU."),
    };
    return {"GpuUsers", "A GPU and its processes.", rows};
}

struct LeasesAnswer {
    bool complete = true;
    std::vector<LeaseRecord> leases;
    std::vector<GpuUsers> gpus;
    std::vector<Diagnostic> diagnostics;
};

Table<LeasesAnswer> table_of(Tag<LeasesAnswer>) {
    static constexpr std::array rows{
        row<&LeasesAnswer::complete>("complete", about_complete),
        row<&LeasesAnswer::leases>("leases", "The held leases, then the waiters in queue order."),
        row<&LeasesAnswer::gpus>("gpus", "Who uses each GPU, with or without a lease."),
        row<&LeasesAnswer::diagnostics>("diagnostics", about_diagnostics),
    };
    return {"LeasesAnswer", "Who holds, uses and waits for the GPUs.", rows};
}

struct LinkedGpu {
    std::string id;
    std::string node;
    std::string short_name;
    std::string name;
    std::optional<int> numa_node;
    std::optional<std::string> local_cpus;
    std::optional<std::vector<Link>> links;
};

Table<LinkedGpu> table_of(Tag<LinkedGpu>) {
    static constexpr std::array rows{
        row<&LinkedGpu::id>("id", about_device_id),
        row<&LinkedGpu::node>("node", about_device_node).null_if_empty(),
        row<&LinkedGpu::short_name>("short_name", about_short_name),
        row<&LinkedGpu::name>("name", about_device_name).null_if_empty(),
        row<&LinkedGpu::numa_node>("numa_node", "The NUMA node that the GPU is attached to."),
        row<&LinkedGpu::local_cpus>("local_cpus", "The CPUs near the GPU, such as 0-23,48-71."),
        row<&LinkedGpu::links>("links", "The known connections to the node's other GPUs."),
    };
    return {"LinkedGpu", "A GPU and its connections.", rows};
}

struct TopologyAnswer {
    bool complete = true;
    std::vector<LinkedGpu> devices;
    std::vector<Diagnostic> diagnostics;
};

Table<TopologyAnswer> table_of(Tag<TopologyAnswer>) {
    static constexpr std::array rows{
        row<&TopologyAnswer::complete>("complete", about_complete),
        row<&TopologyAnswer::devices>("devices", "The GPUs."),
        row<&TopologyAnswer::diagnostics>("diagnostics", about_diagnostics),
    };
    return {"TopologyAnswer", "How the GPUs are connected to each other and to the CPUs.", rows};
}

}  // namespace

const Type& device_answer_type() {
    return type_of<DeviceAnswer>;
}

const Type& leases_answer_type() {
    return type_of<LeasesAnswer>;
}

const Type& topology_answer_type() {
    return type_of<TopologyAnswer>;
}

}  // namespace berth::json

namespace berth {

std::string to_json(const Device& device) {
    return json::document_of(json::DeviceAnswer{device});
}

std::string leases_to_json(const Inventory& inventory) {
    json::LeasesAnswer answer{inventory.complete, inventory.leases, {}, inventory.diagnostics};
    for (const Device& device : inventory.devices) {
        if (is_gpu(device)) {
            answer.gpus.push_back({device.id, device.node, device.processes});
        }
    }
    return json::document_of(answer);
}

std::string topology_to_json(const Inventory& inventory) {
    json::TopologyAnswer answer{inventory.complete, {}, inventory.diagnostics};
    for (const Device& device : inventory.devices) {
        if (is_gpu(device)) {
            answer.devices.push_back({device.id, device.node, short_name(device), device.name,
                                      device.numa_node, device.local_cpus, device.links});
        }
    }
    return json::document_of(answer);
}

}  // namespace berth
