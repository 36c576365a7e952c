#include "leases/demand.hpp"

#include "core/device.hpp"
#include "leases/capacity.hpp"
#include "placement/explain.hpp"
#include "placement/filter.hpp"
#include "placement/model/choose.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <utility>

namespace berth::leases {
namespace {

void add_placement(Demand& demand, const Resolution& best) {
    Bytes on_gpus;
    Bytes on_host;
    for (const auto& [id, size] : best.model_bytes) {
        const auto device = std::ranges::find(best.devices, id, &Device::id);
        Bytes& sum = device != best.devices.end() && !is_cpu(*device) ? on_gpus : on_host;
        sum = sum + size;
    }
    demand.count = best.devices.size();
    demand.total_vram = std::max(demand.total_vram, on_gpus);
    demand.ram = demand.ram + on_host;
}

std::vector<const Device*> candidates_for(Requirement need, const Inventory& idle) {
    const std::optional<Model> model = std::exchange(need.model, std::nullopt);
    const placement::Filter filter(idle, need);
    std::vector<const Device*> devices;
    for (const Device& device : idle.devices) {
        const bool suits_engine =
            !model || is_cpu(device) || (is_gpu(device) && placement::can_run_on(*model, device));
        if (suits_engine && filter.reasons_against(device).empty()) {
            devices.push_back(&device);
        }
    }
    return devices;
}

/// Adds one group for each accelerator, and one for each device that cannot be combined with
/// others.
void add_groups(Demand& demand, const std::vector<const Device*>& devices,
                std::optional<Accelerator> wanted) {
    const auto serves_alone = [&](const Device* device) {
        return demand.count <= 1 &&
               device->memory.available_bytes.value_or(Bytes{}) >= demand.total_vram;
    };
    std::map<Accelerator, std::vector<std::string>> by_accelerator;
    std::vector<std::string> alone;
    for (const Device* device : devices) {
        if (demand.count == 1 || is_mig_slice(*device) || device->accelerators.empty()) {
            if (serves_alone(device)) {
                alone.push_back(device->id);
            }
            continue;
        }
        for (const Accelerator accelerator : device->accelerators) {
            if (accelerator == wanted.value_or(accelerator)) {
                by_accelerator[accelerator].push_back(device->id);
            }
        }
    }
    if (demand.count == 1) {
        demand.groups = {alone};
        return;
    }
    for (const auto& [accelerator, group] : by_accelerator) {
        add_once(demand.groups, group);
    }
    for (const std::string& id : alone) {
        demand.groups.push_back({id});
    }
}

/// Whether the need asks for a GPU, and the machine has no usable one.
bool lacks_gpus(const Requirement& need, const Inventory& idle) {
    const bool needs_gpu = need.vram || need.total_vram || need.count ||
                           need.accelerator.value_or(Accelerator::none) != Accelerator::none;
    return needs_gpu && std::ranges::none_of(idle.devices, [](const Device& device) {
               return !is_cpu(device) && device.usable();
           });
}

}  // namespace

Inventory when_idle(Inventory inventory) {
    for (Device& device : inventory.devices) {
        Memory& memory = device.memory;
        if (memory.total_bytes && memory.available_bytes) {
            memory.available_bytes = available_when_idle(memory);
        }
        memory.used_bytes.reset();
        memory.leased_bytes.reset();
        device.lease_count.reset();
        device.processes.reset();
        if (device.status == DeviceStatus::busy) {
            device.status = DeviceStatus::available;
        }
    }
    return inventory;
}

Demand demand_of(const Requirement& need, bool exclusive, const Inventory& inventory) {
    const Inventory idle = when_idle(inventory);
    Resolution best = resolve(idle, need);
    if (!best.target) {
        if (best.complete && lacks_gpus(need, idle)) {
            best.reason.insert(0, "this machine has no usable GPU, so ");
            best.hints.emplace_back(
                "to run on the CPU, leave out the GPU requirement, such as vram or count; if the "
                "machine has a GPU, run `berth doctor` to see why berth cannot use it");
        } else if (best.complete) {
            best.reason.insert(0, never_met);
        }
        throw Unsatisfied(std::move(best));
    }
    // A driver did not answer. Without pinning, a job that was given the CPU could still use its
    // GPUs.
    if (!best.complete && is_cpu(*best.target) && need.accelerator != Accelerator::none) {
        const auto cause = std::ranges::find(best.diagnostics, Level::error, &Diagnostic::level);
        const std::string why = cause != best.diagnostics.end() ? ": " + cause->message : "";
        throw Unsatisfied(
            {.reason = "the GPUs could not be detected" + why,
             .hints =
                 {"raise --timeout for a slow driver, or ask for the CPU with --accelerator none"},
             .complete = false,
             .diagnostics = std::move(best.diagnostics)});
    }
    return demand_for(best, need, exclusive, idle);
}

Demand demand_for(const Resolution& choice, const Requirement& need, bool exclusive,
                  const Inventory& idle) {
    Demand demand{.count = static_cast<std::size_t>(need.count.value_or(need.total_vram ? 0 : 1)),
                  .vram = need.vram.value_or(Bytes{}),
                  .total_vram = need.total_vram.value_or(Bytes{}),
                  .ram = need.ram.value_or(Bytes{}),
                  .exclusive = takes_whole_gpus(need, exclusive),
                  .linked = need.linked,
                  .policy = need.policy};
    if (need.model) {
        add_placement(demand, choice);
    }
    // Fall back to the CPU only if the need has a host memory size. Otherwise every job would start
    // at once.
    const bool on_cpu = is_cpu(choice.devices.front());
    const bool takes_cpu = on_cpu || (need.ram && !need.model);
    const bool takes_any_gpu = need.vram || need.total_vram || need.count;
    std::vector<const Device*> devices = candidates_for(need, idle);
    std::erase_if(devices, [&](const Device* device) {
        const bool is_reached = takes_any_gpu || !device->accelerators.empty();
        return is_cpu(*device) ? !takes_cpu
                               : (on_cpu || !is_reached) && device->id != choice.devices.front().id;
    });
    add_groups(demand, devices, need.accelerator);
    return demand;
}

bool takes_whole_gpus(const Requirement& need, bool exclusive) {
    return exclusive || (!need.vram && !need.total_vram && !need.model);
}

std::string machine_digest(const Inventory& inventory) {
    std::string facts = placement::is_certain(inventory, {}) ? "certain" : "uncertain";
    for (const Device& device : inventory.devices) {
        const bool takes_work = device.usable() || device.status == DeviceStatus::busy;
        facts += text::format(
            "\n{} {} {} {} {} {}", device.id, takes_work, device.accelerators.size(),
            available_when_idle(device.memory).value_or(Bytes{}).count() >> 26U,
            device.memory.available_bytes.has_value(), text::join(device.runtimes, ","));
    }
    return digest_of(facts);
}

std::string digest_of(std::string_view text) {
    return text::format("{:012x}",
                        std::uint64_t{std::hash<std::string_view>{}(text)} & 0xFFFF'FFFF'FFFFU);
}

}  // namespace berth::leases
