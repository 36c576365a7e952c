#include "leases/decision.hpp"

#include "core/device.hpp"
#include "leases/demand.hpp"
#include "leases/hints.hpp"
#include "leases/store.hpp"
#include "placement/explain.hpp"
#include "placement/filter.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace berth::leases {
namespace {

/// Applies the model's own split among the devices, on top of the need's other sizes.
void add_model(Parts& parts, const Resolution& choice, Bytes ram) {
    for (const auto& [id, size] : choice.model_bytes) {
        auto part = std::ranges::find(parts, id, &LeasedDevice::id);
        part = part != parts.end() ? part : parts.insert(part, {.id = id});
        const auto device = std::ranges::find(choice.devices, id, &Device::id);
        const bool is_host = device == choice.devices.end() || is_cpu(*device);
        part->promised_bytes = is_host ? size + ram : std::max(size, part->promised_bytes);
    }
}

class Decider {
public:
    Decider(const Inventory& inventory, const Records& records, const Request& request)
        : inventory_(inventory),
          records_(records),
          request_(request),
          need_(request.need),
          decision_{.demand = request.record.demand} {}

    Decision decide_within_lease() {
        const Capacity room = capacity_for(inventory_, records_, request_);
        // A model takes whatever the parent lease has left, because no more will become available.
        if (!(need_.model || room.place(decision_.demand)) || !choose(room)) {
            explain_wait(room, 0);
        }
        return std::move(decision_);
    }

    Decision decide_in_queue() {
        const Capacity drained = Capacity::drained_of(records_, inventory_);
        if (need_.model) {
            reduce_demand(drained.credited(request_.own_use));
        }
        Scheduler scheduler(Capacity::left_by(records_, inventory_), drained);
        std::size_t ahead = 0;
        for (const Record* waiter : in_order(records_)) {
            if (ByTurn()(waiter, &request_.record) &&
                (!waiter->stalled || waiter->view == request_.record.view)) {
                scheduler.serve(*waiter);
                ahead += waiter->suspended ? 0U : 1U;
            }
        }
        if (try_start(scheduler.without_overtaking())) {
            return std::move(decision_);
        }
        if (scheduler.kept_for().empty() || !try_start(scheduler.with_overtaking())) {
            explain_wait(capacity_for(inventory_, records_, request_),
                         request_.ahead.value_or(ahead));
            return std::move(decision_);
        }
        for (const Record* waiter : scheduler.kept_for()) {
            if (waiter->times_overtaken < max_overtakes &&
                scheduler.with_overtaking().contends(decision_.parts, waiter->demand)) {
                decision_.overtaken.push_back(waiter);
            }
        }
        return std::move(decision_);
    }

private:
    /// If the full request cannot fit even after every lease ends, the model waits for the best
    /// smaller placement that will.
    void reduce_demand(const Capacity& drained) {
        const Demand& best = decision_.demand;
        if (drained.place(best) || !drained.without_outside_use().place(best)) {
            return;
        }
        if (const Resolution choice = resolve_in(drained); choice.target) {
            decision_.demand = demand_for(choice, need_, request_.exclusive, when_idle(inventory_));
            decision_.is_reduced = true;
        }
    }

    bool try_start(const Capacity& left) {
        const Capacity room = left.credited(request_.own_use);
        return room.place(decision_.demand) && choose(room);
    }

    [[nodiscard]] Resolution resolve_in(const Capacity& room) const {
        Inventory view = inventory_;
        for (Device& device : view.devices) {
            const auto obstacle = room.obstacle(device.id, decision_.demand.exclusive);
            if (obstacle != Capacity::Obstacle::none && device.usable()) {
                device.status_reason = describe(obstacle, device, records_);
                device.status = DeviceStatus::busy;
            }
            room.apply_to(device);
        }
        // If the job is already running on some GPUs and they meet the need, lease those GPUs.
        Requirement in_place = need_;
        for (const auto& [id, use] : request_.own_use) {
            if (need_.only.empty() && use.compute_processes != 0) {
                in_place.only.push_back(id);
            }
        }
        Resolution choice = resolve(view, in_place);
        return choice.target || in_place.only == need_.only ? choice : resolve(view, need_);
    }

    bool choose(const Capacity& room) {
        Resolution choice = resolve_in(room);
        if (!choice.target) {
            return false;
        }
        std::vector<std::string> ids;
        std::ranges::transform(choice.devices, std::back_inserter(ids), &Device::id);
        Demand sizes = decision_.demand;
        sizes.total_vram = need_.total_vram.value_or(Bytes{});
        sizes.ram = need_.ram.value_or(Bytes{});
        Parts parts = room.apportion(sizes, ids);
        add_model(parts, choice, sizes.ram);
        if (!room.admits(parts)) {
            return false;
        }
        choice.hints = hints_for(choice, need_, inventory_, decision_.is_reduced);
        for (Device& device : choice.devices) {
            const std::optional<Bytes> available = device.memory.available_bytes;
            if (available && is_gpu(device)) {
                decision_.expected[device.id] = *available;
            }
            device = *std::ranges::find(inventory_.devices, device.id, &Device::id);
            device.memory.available_bytes = available;
        }
        choice.target = choice.devices.front();
        decision_.resolution = std::move(choice);
        decision_.parts = std::move(parts);
        return true;
    }

    void name_blockers(Resolution& now, bool is_room_kept) const {
        for (Rejection& rejection : now.rejected) {
            const std::string holder = by_holder(rejection.id, records_);
            if (!holder.empty() && !rejection.reasons.front().starts_with("is busy")) {
                rejection.reasons.push_back("it is leased" + holder);
            }
        }
        for (const Device& device : is_room_kept ? now.devices : std::vector<Device>{}) {
            now.rejected.push_back(placement::reject(device, {"is reserved for an earlier job"}));
        }
    }

    void explain_wait(const Capacity& room, std::size_t ahead) {
        Resolution now = resolve_in(room);
        name_blockers(now, ahead != 0 && room.place(decision_.demand));
        const std::string wanted = placement::describe_need(need_);
        std::string reason =
            wanted.empty() ? "no GPU is free" : "there is no room now for " + wanted;
        std::string hint = "`berth leases` shows the current leases and the queue";
        if (request_.is_nested) {
            reason = "the enclosing lease has no room for " + request_.record.need;
            hint =
                "a lease inside another lease can use only what the enclosing lease holds; if you "
                "give no vram size, the inner lease asks for whole GPUs";
        } else if (ahead != 0) {
            reason = room.place(decision_.demand) ? "earlier jobs come first" : reason;
            reason += text::format("; {} ahead in the queue", text::counted(ahead, "job"));
        } else if (std::ranges::none_of(records_, &Record::holds)) {
            reason += "; processes outside berth are using the devices";
            hint = "`berth top` shows them";
        }
        decision_.resolution = {.reason = std::move(reason),
                                .rejected = std::move(now.rejected),
                                .hints = {std::move(hint)},
                                .complete = now.complete,
                                .diagnostics = std::move(now.diagnostics)};
    }

    const Inventory& inventory_;
    const Records& records_;
    const Request& request_;
    const Requirement& need_;
    Decision decision_;
};

}  // namespace

Decision decide(const Inventory& inventory, const Records& records, const Request& request) {
    Decider decider(inventory, records, request);
    return parent_of(request.record, records) != nullptr ? decider.decide_within_lease()
                                                         : decider.decide_in_queue();
}

Capacity capacity_for(const Inventory& inventory, const Records& records, const Request& request) {
    const Record* parent = parent_of(request.record, records);
    const Capacity room = parent != nullptr ? Capacity::within(*parent, records, inventory)
                                            : Capacity::left_by(records, inventory);
    return room.credited(request.own_use);
}

}  // namespace berth::leases
