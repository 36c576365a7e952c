#include "core/cuda_order.hpp"

#include "core/device.hpp"
#include "core/pci_address.hpp"

#include <algorithm>

namespace berth {

bool nvml_failed(const Inventory& inventory) {
    return std::ranges::any_of(inventory.diagnostics, [](const Diagnostic& each) {
        return each.source == "nvml" && each.level == Level::error;
    });
}

std::vector<const Device*> certain_cuda_order(const Inventory& inventory, std::string_view node) {
    if (nvml_failed(inventory)) {
        return {};
    }
    std::map<std::optional<PciAddress>, const Device*> by_address;
    int highest_ordinal = 0;
    for (const Device& device : inventory.devices) {
        if (device.node != node || !device.reachable_by(Accelerator::cuda)) {
            continue;
        }
        const bool repeated =
            !by_address.emplace(parse_pci_address(device.pci.value_or("")), &device).second;
        if (repeated || device.status == DeviceStatus::error || is_mig_slice(device)) {
            return {};
        }
        if (const auto ordinal = device.ordinals.find(Accelerator::cuda);
            ordinal != device.ordinals.end()) {
            highest_ordinal = std::max(highest_ordinal, ordinal->second);
        }
    }
    // The driver did not report a sleeping card, so this process may have no access to it.
    const auto unconfirmed = [](const auto& card) {
        return card.second->status == DeviceStatus::sleeping && !card.second->uuid;
    };
    if (by_address.size() > 1 && std::ranges::any_of(by_address, unconfirmed)) {
        return {};
    }
    const bool unplaced = by_address.size() > 1 && by_address.contains(std::nullopt);
    if (unplaced || static_cast<std::size_t>(highest_ordinal) >= by_address.size()) {
        return {};
    }
    std::vector<const Device*> order;
    order.reserve(by_address.size());
    for (const auto& [address, device] : by_address) {
        order.push_back(device);
    }
    return order;
}

}  // namespace berth
