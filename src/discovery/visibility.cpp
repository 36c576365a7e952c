#include "discovery/visibility.hpp"

#include "core/cuda_order.hpp"
#include "core/device.hpp"
#include "core/fields.hpp"
#include "discovery/masks.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <utility>

namespace berth::discovery {
namespace {

using Variable = os::Environment::value_type;

const Variable* find(const os::Environment& variables, std::string_view name) {
    const auto found = variables.find(name);
    return found == variables.end() ? nullptr : &*found;
}

void hide_others(const DeviceList& devices, const DeviceList& visible, const Variable& mask,
                 std::string_view note = "") {
    for (Device* device : devices) {
        if (holds(visible, device) || device->status == DeviceStatus::error) {
            continue;
        }
        set_fact(*device, device->status, DeviceStatus::hidden, Source::derived);
        set_fact(*device, device->ordinals, {}, Source::derived);
        device->hidden_by = mask.first;
        device->status_reason =
            text::format("hidden by {}={}{}", mask.first,
                         mask.second.empty() ? "\"\"" : text::excerpt(mask.second), note);
    }
}

void number(const DeviceList& visible, Accelerator accelerator) {
    int ordinal = 0;
    for (Device* device : visible) {
        device->ordinals[accelerator] = ordinal++;
    }
}

DeviceList reached_by(Inventory& inventory, Accelerator accelerator) {
    DeviceList devices;
    for (Device& device : inventory.devices) {
        if (device.reachable_by(accelerator)) {
            devices.push_back(&device);
        }
    }
    return devices;
}

DeviceList in_driver_order(Inventory& inventory, Accelerator accelerator) {
    DeviceList devices = reached_by(inventory, accelerator);
    std::ranges::stable_sort(devices, {}, &Device::driver_index);
    return devices;
}

bool has_cuda_ordinal(const Device* device) {
    return device->ordinals.contains(Accelerator::cuda);
}

/// Sorts cards from bus order into CUDA's order. Returns false if that order is unknown.
bool sort_as_cuda(DeviceList& cards, const os::Environment& variables) {
    const Variable* order = find(variables, "CUDA_DEVICE_ORDER");
    if (order != nullptr && order->second == "PCI_BUS_ID") {
        return true;
    }
    // The default puts the fastest first, by a rule that only the driver knows.
    if (std::ranges::all_of(cards, has_cuda_ordinal)) {
        std::ranges::sort(cards, {},
                          [](Device* card) { return card->ordinals[Accelerator::cuda]; });
        return true;
    }
    const auto model = [](const Device* card) {
        return card->name.substr(0, card->name.find(" MIG "));
    };
    return std::ranges::all_of(cards, [&](Device* card) { return model(card) == model(cards[0]); });
}

void apply_to_nvidia(Inventory& inventory, const os::Environment& variables) {
    const DeviceList all = reached_by(inventory, Accelerator::cuda);
    const std::vector<const Device*> certain = certain_cuda_order(inventory, "");
    DeviceList cards;
    DeviceList slices;
    for (Device* device : all) {
        if (const auto place = std::ranges::find(certain, device); place != certain.end()) {
            set_fact(*device, device->driver_index, static_cast<int>(place - certain.begin()),
                     Source::derived);
        }
        const bool later_slice =
            !cards.empty() && device->parent && cards.back()->parent == device->parent;
        if (!later_slice && (device->status != DeviceStatus::error || has_cuda_ordinal(device))) {
            cards.push_back(device);
        }
        if (is_mig_slice(*device)) {
            slices.push_back(device);
        }
    }

    // An index means nothing in a list from which cards may be missing.
    const bool whole = !nvml_failed(inventory) || std::ranges::all_of(cards, has_cuda_ordinal);
    const bool ordered = whole && sort_as_cuda(cards, variables);
    const Variable* mask = find(variables, "CUDA_VISIBLE_DEVICES");
    if (mask == nullptr) {
        number(ordered && slices.empty() ? cards : DeviceList{}, Accelerator::cuda);
        return;
    }
    for (Device* device : all) {
        device->ordinals.erase(Accelerator::cuda);
    }
    const DeviceList visible = apply_cuda_mask(mask->second, cards, slices);
    if (ordered || visible.empty() || !cuda_mask_uses_indices(mask->second)) {
        hide_others(all, visible, *mask);
        number(visible, Accelerator::cuda);
    } else if (!whole) {
        hide_others(all, {}, *mask,
                    " (possibly: the driver's list of cards is incomplete, so use UUIDs)");
    } else if (visible.size() < cards.size()) {
        hide_others(all, {}, *mask,
                    " (possibly: CUDA's order of these cards is unknown, so set "
                    "CUDA_DEVICE_ORDER=PCI_BUS_ID or use UUIDs)");
    }
}

/// HIP's indices count only the devices that ROCr exposes. If HIP's variable is unset, HIP obeys
/// CUDA's.
void apply_to_amd(Inventory& inventory, const os::Environment& variables) {
    DeviceList visible = in_driver_order(inventory, Accelerator::rocm);
    if (const Variable* mask = find(variables, "ROCR_VISIBLE_DEVICES")) {
        const DeviceList before = std::exchange(visible, apply_rocr_mask(mask->second, visible));
        hide_others(before, visible, *mask);
    }
    // This variable affects only AMD's OpenCL.
    if (const Variable* mask = find(variables, "GPU_DEVICE_ORDINAL")) {
        const DeviceList kept = apply_hip_mask(mask->second, visible);
        for (Device* device : visible) {
            if (!holds(kept, device)) {
                std::erase(device->accelerators, Accelerator::opencl);
                device->ordinals.erase(Accelerator::opencl);
            }
        }
    }
    const Variable* own = find(variables, "HIP_VISIBLE_DEVICES");
    if (const Variable* mask = own != nullptr ? own : find(variables, "CUDA_VISIBLE_DEVICES")) {
        const DeviceList before = std::exchange(visible, apply_hip_mask(mask->second, visible));
        hide_others(before, visible, *mask, own != nullptr ? "" : ", which HIP also obeys");
    }
    number(visible, Accelerator::rocm);
}

void apply_to_intel(Inventory& inventory, const os::Environment& variables) {
    DeviceList visible = in_driver_order(inventory, Accelerator::oneapi);
    if (const Variable* mask = find(variables, "ZE_AFFINITY_MASK")) {
        const DeviceList before =
            std::exchange(visible, apply_level_zero_mask(mask->second, visible));
        hide_others(before, visible, *mask);
    }
    number(visible, Accelerator::oneapi);
}

}  // namespace

void apply_visibility(Inventory& inventory, const os::Environment& variables) {
    apply_to_nvidia(inventory, variables);
    apply_to_amd(inventory, variables);
    apply_to_intel(inventory, variables);
}

}  // namespace berth::discovery
