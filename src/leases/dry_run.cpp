#include "leases/demand.hpp"
#include "leases/newcomer.hpp"
#include "leases/request.hpp"
#include "leases/usage.hpp"

namespace berth::leases {
namespace {

Resolution choice_of(Decision decision) {
    if (!decision.starts()) {
        throw Unsatisfied(std::move(decision.resolution));
    }
    return std::move(decision.resolution);
}

/// A lease covers one node, so keep only the best node now, or else the best node when idle.
void keep_best_node(Inventory& inventory, const Requirement& need) {
    std::optional<Device> target = resolve(inventory, need).target;
    target = target ? target : resolve(when_idle(inventory), need).target;
    if (target) {
        std::erase_if(inventory.devices,
                      [&](const Device& each) { return each.node != target->node; });
    }
}

/// Makes up one holder for each leased device, sized so that the inventory's available memory
/// remains.
Records holders_in(Inventory& listed) {
    Records holders;
    for (Device& device : listed.devices) {
        Memory& memory = device.memory;
        const Bytes leased = memory.leased_bytes.value_or(Bytes{});
        const Bytes available = memory.available_bytes.value_or(Bytes{});
        const Bytes unspent = std::min(leased, memory.free_bytes.value_or(available) - available);
        memory.free_bytes =
            memory.available_bytes ? std::optional(available + unspent) : std::nullopt;
        if (leased != Bytes{}) {
            holders.push_back(
                {.stage = Stage::held, .parts = {{device.id, false, leased, leased - unspent}}});
        }
    }
    return holders;
}

}  // namespace

Resolution dry_run(const Requirement& need, const ReserveOptions& how, const Prober& prober) {
    const Store store;
    Request request = new_request(need, how, store);
    Inventory inventory = prober.probe(0, true);
    request.record.demand = demand_of(need, how.exclusive, inventory);
    Records records = store.read();
    if (auto refusal = refusal_for_damage(records, store)) {
        throw Unsatisfied(std::move(*refusal));
    }
    note_suspended(records);
    request.record.round = round_among(request.record, records);
    account_for_use(request, records, inventory);
    return choice_of(decide(inventory, records, request));
}

Resolution dry_run(const Requirement& need, const ReserveOptions& how, Inventory listed) {
    keep_best_node(listed, need);
    const Request request{.need = need,
                          .exclusive = how.exclusive,
                          .record = {.demand = demand_of(need, how.exclusive, listed)}};
    const Records holders = holders_in(listed);
    return choice_of(decide(listed, holders, request));
}

}  // namespace berth::leases
