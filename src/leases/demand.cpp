#include "leases/demand.hpp"

#include "core/device.hpp"
#include "leases/hints.hpp"
#include "leases/parts.hpp"
#include "placement/explain.hpp"
#include "placement/filter.hpp"
#include "placement/model/choose.hpp"
#include "placement/rank.hpp"
#include "support/lists.hpp"

#include <utility>

namespace berth::leases {
namespace {

/// A model waits for what its best placement on the idle machine takes.
void add_best_placement(Demand& demand, const Resolution& best) {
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
    std::vector<placement::Candidate> ranked;
    for (const Device& device : idle.devices) {
        const bool suits_engine =
            !model || is_cpu(device) || (is_gpu(device) && placement::can_run_on(*model, device));
        if (suits_engine && filter.reasons_against(device).empty()) {
            ranked.emplace_back(device, need.policy);
        }
    }
    std::sort(ranked.begin(), ranked.end());
    std::vector<const Device*> devices;
    devices.reserve(ranked.size());
    for (const placement::Candidate& candidate : ranked) {
        devices.push_back(candidate.device);
    }
    return devices;
}

}  // namespace

Inventory when_idle(Inventory inventory) {
    for (Device& device : inventory.devices) {
        Memory& memory = device.memory;
        if (memory.total_bytes && memory.available_bytes) {
            memory.available_bytes = available_when_idle(memory);
        }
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
        best.reason.insert(0, best.complete ? "even on an idle machine, " : "");
        throw Unsatisfied(std::move(best));
    }
    // Unpinned on the CPU, the job would see the GPUs that the silent driver has.
    if (!best.complete && is_cpu(*best.target) && need.accelerator != Accelerator::none) {
        const auto cause = std::ranges::find(best.diagnostics, Level::error, &Diagnostic::level);
        const std::string why = cause != best.diagnostics.end() ? ": " + cause->message : "";
        throw Unsatisfied(
            {.reason = "the GPUs are not known" + why,
             .hints =
                 {"raise --timeout for a slow driver, or ask for the CPU with --accelerator none"},
             .complete = false,
             .diagnostics = std::move(best.diagnostics)});
    }
    Demand demand{.count = static_cast<std::size_t>(need.count.value_or(need.total_vram ? 0 : 1)),
                  .vram = need.vram.value_or(Bytes{}),
                  .total_vram = need.total_vram.value_or(Bytes{}),
                  .ram = need.ram.value_or(Bytes{}),
                  .exclusive = takes_whole_gpus(need, exclusive)};
    if (need.model) {
        add_best_placement(demand, best);
    }

    // Without a size of host memory, falling back on the CPU would let every job start at once.
    const bool on_cpu = is_cpu(*best.target);
    const bool takes_cpu = on_cpu || (need.ram && !need.model);
    std::map<Accelerator, std::vector<std::string>> by_accelerator;
    std::vector<std::string> all;
    for (const Device* device : candidates_for(need, idle)) {
        if (is_cpu(*device) ? takes_cpu : !on_cpu && !device->accelerators.empty()) {
            all.push_back(device->id);
            for (const Accelerator accelerator : device->accelerators) {
                by_accelerator[accelerator].push_back(device->id);
            }
        }
    }
    add_once(all, best.target->id);
    if (demand.count == 1) {
        demand.groups = {all};
        return demand;
    }
    for (const auto& [accelerator, group] : by_accelerator) {
        add_once(demand.groups, group);
    }
    return demand;
}

bool takes_whole_gpus(const Requirement& need, bool exclusive) {
    return exclusive || (!need.vram && !need.total_vram && !need.model);
}

Inventory seen_from(const Room& room, const Demand& demand, Inventory inventory) {
    for (Device& device : inventory.devices) {
        device.memory.available_bytes = room.available(device.id);
        const auto obstacle = room.obstacle(device.id, demand.exclusive);
        if (obstacle && device.usable()) {
            device.status = DeviceStatus::busy;
            device.status_reason = *obstacle;
        }
    }
    return inventory;
}

std::string explain_wait(const Requirement& need) {
    const std::string wanted = placement::describe_need(need);
    return wanted.empty() ? "no GPU is free" : "there is no room now for " + wanted;
}

Resolution rehearse(const Inventory& inventory, const Requirement& need, bool exclusive) {
    const Demand demand = demand_of(need, exclusive, inventory);
    const Room room = Room::as_listed(inventory);
    Resolution choice = resolve(seen_from(room, demand, inventory), need);
    const bool is_met = room.place(demand).has_value();
    bool makes_do = false;
    if (!is_met && need.model) {
        const Room drained = Room::drained_as_listed(inventory);
        const Resolution later = resolve(seen_from(drained, demand, inventory), need);
        makes_do = may_make_do(parts_for(choice, need, demand, room),
                               fallback_for(later, need, demand, drained), demand, room, drained);
    }
    if (!choice.target || (!is_met && !makes_do)) {
        throw Unsatisfied({.reason = explain_wait(need),
                           .rejected = std::move(choice.rejected),
                           .diagnostics = std::move(choice.diagnostics)});
    }
    choice.hints = hints_for(choice, need, inventory, makes_do);
    return choice;
}

}  // namespace berth::leases
