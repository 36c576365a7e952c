#include "probes/cpu/cpu_list.hpp"
#include "probes/pci/pci.hpp"
#include "probes/pci/sysfs.hpp"

#include <algorithm>

namespace berth::probes::pci {
namespace {

/// 255 is what the kernel gives a device that has no link.
std::optional<int> link_width(const os::Machine& machine, const std::string& path) {
    const auto lanes = positive(machine.integer<int>(path));
    return lanes <= 32 ? lanes : std::nullopt;
}

/// Where a GPU is on the bus.
struct Position {
    std::string address;
    std::vector<std::string> bridges;  ///< The host bridge, then each bridge on the way down.
    std::optional<int> numa_node;
};

/// A function's entry is a link to a path like devices/pci0000:00/0000:00:01.0/0000:01:00.0.
std::vector<Position> positions_of(const os::Machine& machine, std::vector<Function> functions) {
    std::erase_if(functions, [](const Function& each) { return !is_gpu(each); });
    std::vector<Position> positions;
    for (const Function& function : functions) {
        const auto path = functions.size() > 1 ? machine.link(function.folder) : std::nullopt;
        if (const std::size_t start = path.value_or("").find("/pci"); start != std::string::npos) {
            const auto steps = text::split(std::string_view(*path).substr(start + 1), '/');
            positions.push_back({function.address,
                                 {steps.begin(), steps.end() - 1},
                                 numa_node_of(machine, function.address)});
        }
    }
    return positions;
}

std::optional<LinkKind> kind_between(const os::Machine& machine, const Position& one,
                                     const Position& other) {
    const bool knows_nodes = one.numa_node && other.numa_node;
    if (knows_nodes && one.numa_node != other.numa_node) {
        return LinkKind::across_sockets;
    }
    // A root port has one link, so two GPUs below the same port are below a switch.
    const auto shared = std::ranges::mismatch(one.bridges, other.bridges).in1 - one.bridges.begin();
    if (shared > 0) {
        return shared > 1 ? LinkKind::pcie_switch : LinkKind::host_bridge;
    }
    const bool on_one_node = knows_nodes || machine.line("/sys/devices/system/node/online") == "0";
    return on_one_node ? std::optional(LinkKind::same_numa_node) : std::nullopt;
}

std::optional<std::vector<Link>> links_of(const os::Machine& machine, const std::string& address,
                                          const std::vector<Position>& positions) {
    const auto own = std::ranges::find(positions, address, &Position::address);
    if (own == positions.end()) {
        return std::nullopt;
    }
    std::vector<Link> links;
    for (const Position& other : positions) {
        if (const auto kind = &other != &*own ? kind_between(machine, *own, other) : std::nullopt) {
            links.push_back({other.address, *kind});
        }
    }
    return links;
}

}  // namespace

void read_bus(const ProbeContext& context) {
    const os::Machine& machine = context.machine;
    const std::vector<Function> functions = compute_functions(machine);
    const std::vector<Position> positions = positions_of(machine, functions);
    for (const Function& function : functions) {
        Device device{.type = is_gpu(function) ? DeviceType::gpu : DeviceType::npu,
                      .pci = function.address};
        if (function.vendor) {
            device.vendor = vendor_name(*function.vendor);
        }
        if (function.vendor && function.device) {
            device.pci_id = format_id(*function.vendor, *function.device, function.revision);
        }
        device.driver = function.driver;
        device.numa_node = numa_node_of(machine, function.address);
        if (const auto cpus = machine.line(function.folder + "/local_cpulist");
            cpu::parse_cpu_list(cpus)) {
            device.local_cpus = cpus;
        }
        device.links = links_of(machine, function.address, positions);
        if (function.asleep) {
            device.status = DeviceStatus::sleeping;
        } else if (function.vendor != vendor_intel) {
            // Intel's cards sit behind their own bridge, and always report x1. Reading these two
            // files accesses the device, which would wake it.
            device.link_width = link_width(machine, function.folder + "/current_link_width");
            device.max_link_width = link_width(machine, function.folder + "/max_link_width");
        }
        context.report(std::move(device), Source::sysfs);
    }
}

}  // namespace berth::probes::pci
