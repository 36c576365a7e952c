#include "probes/amd/topology.hpp"

#include "support/format.hpp"
#include "support/lists.hpp"

#include <array>
#include <utility>

namespace berth::probes::amd {
namespace {

constexpr std::array apu_targets{"gfx902",  "gfx909",  "gfx90c",  "gfx1033", "gfx1035", "gfx1036",
                                 "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"};
constexpr std::uint64_t instinct_mi300a = 0x74a0;

/// The low three bits of the location hold a partition's number, where the card is divided.
void locate(const os::Machine& machine, KfdNode& node) {
    const auto location = node.get("location_id");
    if (!location) {
        return;
    }
    const auto bits = static_cast<std::uint32_t>(*location);
    PciAddress address{static_cast<std::uint32_t>(node.get("domain").value_or(0)),
                       (bits >> 8U) & 0xFFU, (bits >> 3U) & 0x1FU, bits & 7U};
    const std::string folder = "/sys/bus/pci/devices/" + to_string(address);
    const bool is_real_function = machine.exists(folder + "/mem_info_vram_total");
    if (address.function != 0 && !is_real_function) {
        node.partition = std::exchange(address.function, 0);
    }
    node.card = address;
}

}  // namespace

std::optional<std::uint64_t> KfdNode::get(std::string_view key) const {
    const auto value = text::integer<std::uint64_t>(text::value_of(properties, key));
    return value == 0U ? std::nullopt : value;
}

std::optional<std::string> KfdNode::gfx_target() const {
    const auto version = get("gfx_target_version");
    if (!version) {
        return std::nullopt;
    }
    return text::format("gfx{}{:x}{:x}", *version / 10000, *version / 100 % 100, *version % 100);
}

bool KfdNode::is_apu() const {
    return get("cpu_cores_count") || get("device_id") == instinct_mi300a ||
           holds(apu_targets, gfx_target().value_or(""));
}

std::vector<KfdNode> gpu_nodes(const os::Machine& machine) {
    std::vector<KfdNode> nodes;
    for (const int number : machine.list_numbered(std::string(topology_folder), "")) {
        KfdNode node{.number = number, .folder = text::format("{}/{}", topology_folder, number)};
        node.properties = machine.read(node.folder + "/properties").value_or("");
        if (node.get("simd_count")) {
            locate(machine, node);
            nodes.push_back(std::move(node));
        }
    }
    // Partition 0 looks like a whole card. Only its siblings or the card's mode reveal it.
    for (KfdNode& node : nodes) {
        if (node.partition || !node.card) {
            continue;
        }
        const auto mode = machine.line("/sys/bus/pci/devices/" + to_string(*node.card) +
                                       "/current_compute_partition");
        const bool divided = holds(std::array{"DPX", "TPX", "QPX", "CPX"}, mode.value_or(""));
        if (divided || std::ranges::count(nodes, node.card, &KfdNode::card) > 1) {
            node.partition = 0;
        }
    }
    return nodes;
}

}  // namespace berth::probes::amd
