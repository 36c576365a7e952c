#include "probes/amd/amd.hpp"
#include "probes/amd/topology.hpp"
#include "probes/pci/sysfs.hpp"
#include "support/format.hpp"

namespace berth::probes::amd {
namespace {

void read_identity(const KfdNode& node, Device& device) {
    if (node.card) {
        device.pci = to_string(*node.card);
    }
    if (const auto id = positive(node.get("device_id"))) {
        device.pci_id = pci::format_id(pci::vendor_amd, static_cast<std::uint32_t>(*id));
    }
    if (const auto unique = node.get("unique_id")) {
        device.uuid = text::format("GPU-{:016x}", *unique);
    }
    if (node.partition) {
        // A card's partitions all have its unique_id.
        device.parent = device.uuid.value_or("pci-" + device.pci.value_or(""));
        device.partition = std::to_string(*node.partition);
        device.id = text::format("{}-p{}", *device.parent, *node.partition);
    }
}

void read_design(const KfdNode& node, Device& device) {
    device.gfx_target = node.gfx_target();
    device.clock_mhz = positive(node.get("max_engine_clk_fcompute"));
    device.warp_size = positive(node.get("wave_front_size"));
    device.shared_memory_per_block_bytes = as_bytes(positive(node.get("lds_size_in_kb")), 1_KiB);
    const auto simds_per_unit = node.get("simd_per_cu");
    if (!simds_per_unit) {
        return;
    }
    const auto simds = static_cast<double>(*simds_per_unit);
    device.compute_units = positive(divided(node.get("simd_count"), simds));
    if (const auto waves = positive(node.get("max_waves_per_simd")); waves && device.warp_size) {
        device.max_threads_per_unit = positive(std::optional(simds * *waves * *device.warp_size));
    }
}

void read_memory(const os::Machine& machine, const KfdNode& node, Memory& memory) {
    for (const int number : machine.list_numbered(node.folder + "/mem_banks", "")) {
        const auto path = text::format("{}/mem_banks/{}/properties", node.folder, number);
        const KfdNode bank{.properties = machine.read(path).value_or("")};
        // Heaps past 2 are on-chip stores, not memory.
        const auto size = bank.get("heap_type") <= 2U ? bank.get("size_in_bytes") : std::nullopt;
        if (!size) {
            continue;
        }
        memory.total_bytes = memory.total_bytes.value_or(Bytes{}) + Bytes{*size};
        // A partition's bank gives the width of the whole card's bus.
        if (!node.partition) {
            memory.bus_width_bits = positive(bank.get("width"));
        }
        memory.clock_mhz = positive(bank.get("mem_clk_max"));
    }
    memory.unified = node.is_apu();
}

std::optional<std::vector<Process>> read_processes(const os::Machine& machine,
                                                   const KfdNode& node) {
    const std::string folder = "/sys/class/kfd/kfd/proc";
    const auto gpu = machine.line(node.folder + "/gpu_id");
    if (!gpu || !machine.exists(folder)) {
        return std::nullopt;
    }
    std::vector<Process> processes;
    for (const int pid : machine.list_numbered(folder, "")) {
        const auto used =
            machine.integer<std::uint64_t>(text::format("{}/{}/vram_{}", folder, pid, *gpu));
        if (used > 0U) {
            processes.push_back({.pid = pid, .used_bytes = as_bytes(used), .compute = true});
            if (has_host_pids(machine)) {
                name_process(machine, processes.back());
            }
        }
    }
    return processes;
}

/// Direct links are in io_links, and those that pass through another node in p2p_links.
std::optional<std::vector<Link>> read_xgmi_links(const os::Machine& machine, const KfdNode& node,
                                                 const std::vector<KfdNode>& nodes) {
    constexpr std::uint64_t type_xgmi = 11;
    std::vector<Link> links;
    for (const char* list : {"/io_links", "/p2p_links"}) {
        for (const int number : machine.list_numbered(node.folder + list, "")) {
            const auto path = text::format("{}{}/{}/properties", node.folder, list, number);
            const KfdNode link{.properties = machine.read(path).value_or("")};
            const auto peer = std::ranges::find(nodes, positive(link.get("node_to")).value_or(0),
                                                &KfdNode::number);
            if (link.get("type") == type_xgmi && peer != nodes.end()) {
                Device other;
                read_identity(*peer, other);
                links.push_back(
                    {other.parent ? other.id : other.pci.value_or(""), LinkKind::xgmi, 1});
            }
        }
    }
    return links.empty() ? std::nullopt : std::optional(links);
}

}  // namespace

ProbePlan plan_kfd(const ProbeContext& context) {
    return {.wanted = context.machine.exists(std::string(topology_folder))};
}

void read_kfd(const ProbeContext& context) {
    const os::Machine& machine = context.machine;
    int index = 0;
    const std::vector<KfdNode> nodes = gpu_nodes(machine);
    for (const KfdNode& node : nodes) {
        Device device{.vendor = "amd", .type = DeviceType::gpu};
        read_identity(node, device);
        read_design(node, device);
        read_memory(machine, node, device.memory);
        device.processes = read_processes(machine, node);
        if (nodes.size() > 1) {
            device.links = read_xgmi_links(machine, node, nodes);
        }

        // ROCm skips a node that it cannot open, and numbers the rest without a gap.
        device.status_reason = why_cannot_open(machine, "/dev/kfd");
        if (const auto render = node.get("drm_render_minor"); render && !device.status_reason) {
            device.status_reason =
                why_cannot_open(machine, text::format("/dev/dri/renderD{}", *render));
        }
        if (!device.status_reason) {
            device.accelerators = {Accelerator::rocm};
            device.driver_index = index++;
        }
        context.report(std::move(device), Source::kfd);
    }
}

}  // namespace berth::probes::amd
