#include "placement/pinning.hpp"

#include "core/cuda_order.hpp"
#include "core/device.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace berth::placement {
namespace {

using Devices = std::vector<const Device*>;
using Name = std::optional<std::string>;

/// The devices' names joined by commas. Empty if any device has no name.
template <class NameOf>
Name list_of(const Devices& devices, const NameOf& name_of) {
    std::vector<std::string> names;
    for (const Device* device : devices) {
        const Name name = name_of(*device);
        if (!name) {
            return std::nullopt;
        }
        names.push_back(*name);
    }
    return text::join(names, ",");
}

Name uuid_of(const Device& device) {
    const std::string uuid = device.uuid.value_or(device.id);
    constexpr std::string_view allowed =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-/";
    const bool well_formed = (uuid.starts_with("GPU-") || uuid.starts_with("MIG-")) &&
                             uuid.find_first_not_of(allowed) == std::string::npos;
    return well_formed ? Name(uuid) : std::nullopt;
}

Name index_of(const Device& device) {
    return device.driver_index ? Name(std::to_string(*device.driver_index)) : std::nullopt;
}

Name ordinals_of(const Devices& devices, Accelerator accelerator) {
    return list_of(devices, [&](const Device& device) {
        const auto found = device.ordinals.find(accelerator);
        return found != device.ordinals.end() ? Name(std::to_string(found->second)) : std::nullopt;
    });
}

class Pinning {
public:
    Pinning(Resolution& resolution, const Inventory& inventory, VisibleAs visible_as)
        : resolution_(resolution),
          inventory_(inventory),
          visible_as_(visible_as),
          node_(resolution.devices.front().node) {
        for (const Device& device : inventory.devices) {
            if (device.node == node_) {
                any_hidden_ = any_hidden_ || device.status == DeviceStatus::hidden;
                for (const Accelerator accelerator : device.accelerators) {
                    add_once(on_node_, accelerator);
                }
            }
        }
    }

    void pin_nvidia() {
        const Devices chosen = chosen_with(Accelerator::cuda, "CUDA_VISIBLE_DEVICES");
        if (chosen.empty()) {
            return;
        }
        const Name indices = cuda_indices(chosen);
        const Name uuids = list_of(chosen, uuid_of);
        if (indices && (visible_as_ != VisibleAs::uuid || !uuids)) {
            resolution_.environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
            set("CUDA_VISIBLE_DEVICES", indices, VisibleAs::index);
        } else if (uuids) {
            set("CUDA_VISIBLE_DEVICES", uuids, VisibleAs::uuid);
        } else {
            set("CUDA_VISIBLE_DEVICES", plain_ordinals(chosen, Accelerator::cuda),
                VisibleAs::index);
        }
    }

    void pin_amd(bool through_opencl) {
        const Devices chosen = chosen_with(Accelerator::rocm, "ROCR_VISIBLE_DEVICES");
        if (chosen.empty()) {
            return;
        }
        Name indices = list_of(chosen, index_of);
        indices = indices ? indices : plain_ordinals(chosen, Accelerator::rocm);
        // The partitions of a card share its UUID.
        const Name uuids = list_of(
            chosen, [](const Device& each) { return each.parent ? Name() : uuid_of(each); });
        const bool by_uuid = uuids && (visible_as_ == VisibleAs::uuid || !indices);
        set("ROCR_VISIBLE_DEVICES", by_uuid ? uuids : indices,
            by_uuid ? VisibleAs::uuid : VisibleAs::index);
        // HIP's indices count only the devices that ROCr exposes. Set them, or HIP would obey an
        // inherited mask.
        if (indices || uuids) {
            int next = 0;
            const auto in_turn = [&](const Device&) { return Name(std::to_string(next++)); };
            const Name in_order = list_of(chosen, in_turn);
            set("HIP_VISIBLE_DEVICES", in_order, visible_as_);
            // HIP also reads CUDA_VISIBLE_DEVICES, and vLLM refuses to start if the two differ.
            if (!holds(on_node_, Accelerator::cuda)) {
                set("CUDA_VISIBLE_DEVICES", in_order, visible_as_);
            }
            if (through_opencl) {
                set("GPU_DEVICE_ORDINAL", in_order, visible_as_);
            }
        }
    }

    /// Level Zero's variable cannot hide every GPU, so it is set only when an Intel GPU was chosen.
    void pin_intel() {
        Devices chosen = chosen_with(Accelerator::oneapi, nullptr);
        if (!chosen.empty()) {
            const Name indices = list_of(chosen, index_of);
            set("ZE_AFFINITY_MASK", indices ? indices : plain_ordinals(chosen, Accelerator::oneapi),
                VisibleAs::index);
        }
    }

    /// Vulkan has no visibility variable. This one controls llama.cpp and Ollama.
    void pin_vulkan() {
        const Devices chosen = chosen_with(Accelerator::vulkan, nullptr);
        if (!chosen.empty()) {
            set("GGML_VK_VISIBLE_DEVICES", ordinals_of(chosen, Accelerator::vulkan),
                VisibleAs::index);
        }
    }

private:
    /// If the node has GPUs with this accelerator but none was chosen, sets `variable` to hide them
    /// all.
    Devices chosen_with(Accelerator accelerator, const char* variable) {
        Devices chosen;
        for (const Device& device : resolution_.devices) {
            if (device.reachable_by(accelerator)) {
                chosen.push_back(&device);
            }
        }
        if (chosen.empty() && variable != nullptr && holds(on_node_, accelerator)) {
            resolution_.environment[variable] = "";
        }
        return chosen;
    }

    /// Ordinals count only visible devices, so they equal driver indices only if nothing is hidden.
    [[nodiscard]] Name plain_ordinals(const Devices& chosen, Accelerator accelerator) const {
        return any_hidden_ ? std::nullopt : ordinals_of(chosen, accelerator);
    }

    [[nodiscard]] Name cuda_indices(const Devices& chosen) const {
        if (Name given = list_of(chosen, index_of)) {
            return given;
        }
        std::map<std::string_view, std::size_t> places;
        for (const Device* card : certain_cuda_order(inventory_, node_)) {
            places.emplace(card->id, places.size());
        }
        return list_of(chosen, [&](const Device& device) {
            const auto place = places.find(device.id);
            return place != places.end() ? Name(std::to_string(place->second)) : std::nullopt;
        });
    }

    void set(const char* variable, const Name& value, VisibleAs form) {
        if (!value) {
            resolution_.hints.push_back(text::format(
                "{} is not set, because neither an index nor a UUID is known", variable));
            return;
        }
        resolution_.environment[variable] = *value;
        if (visible_as_ != VisibleAs::automatic && visible_as_ != form) {
            resolution_.hints.push_back(text::format(
                "{} names the devices by {}, because their {} is not known for certain", variable,
                to_string(form), to_string(visible_as_)));
        }
    }

    Resolution& resolution_;
    const Inventory& inventory_;
    VisibleAs visible_as_;
    std::string node_;
    std::vector<Accelerator> on_node_;
    bool any_hidden_ = false;
};

}  // namespace

void pin(Resolution& resolution, const Inventory& inventory, const Requirement& need) {
    const std::size_t hints_before = resolution.hints.size();
    Pinning pinning(resolution, inventory, need.visible_as);
    pinning.pin_nvidia();
    pinning.pin_amd(need.accelerator == Accelerator::opencl);
    pinning.pin_intel();
    const std::vector<Accelerator>& ways = resolution.devices.front().accelerators;
    if (need.accelerator.value_or(ways.empty() ? Accelerator::none : ways.front()) ==
        Accelerator::vulkan) {
        pinning.pin_vulkan();
    }
    if (resolution.hints.size() == hints_before && lacks_pin(resolution, inventory)) {
        resolution.hints.push_back("berth knows no environment variable that pins a process to " +
                                   name_in_reason(resolution.devices.front()));
    }
}

}  // namespace berth::placement

bool berth::lacks_pin(const Resolution& resolution, const Inventory& inventory) {
    if (resolution.devices.empty()) {
        return false;
    }
    const Device& target = resolution.devices.front();
    const auto is_beside = [&](const Device& each) {
        return is_gpu(each) && each.usable() && each.node == target.node;
    };
    return resolution.environment.empty() && is_gpu(target) &&
           std::ranges::count_if(inventory.devices, is_beside) > std::ssize(resolution.devices);
}
