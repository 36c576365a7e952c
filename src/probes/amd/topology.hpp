// The GPU nodes of the KFD topology.
#pragma once

#include "core/pci_address.hpp"
#include "os/machine.hpp"

namespace berth::probes::amd {

inline constexpr std::string_view topology_folder = "/sys/class/kfd/kfd/topology/nodes";

struct KfdNode {
    int number = 0;
    std::string folder{};
    std::string properties{};
    std::optional<PciAddress> card{};
    std::optional<std::uint32_t> partition{};  ///< Set if the card is partitioned.

    /// A property, unless it is missing, garbled or zero.
    [[nodiscard]] std::optional<std::uint64_t> get(std::string_view key) const;

    /// "gfx90a", "gfx1100".
    [[nodiscard]] std::optional<std::string> gfx_target() const;

    /// Whether it shares the CPU's memory.
    [[nodiscard]] bool is_apu() const;
};

/// In ROCm's order. A node that this process's cgroup denies is unreadable, and is left out.
std::vector<KfdNode> gpu_nodes(const os::Machine& machine);

}  // namespace berth::probes::amd
