#include "leases/scheduler.hpp"

#include "leases/store.hpp"

#include <algorithm>

namespace berth::leases {
namespace {

// Only the first blocked waiters get room reserved, so that a long queue is no slower to schedule.
constexpr int max_blocked = 64;
constexpr int max_blocked_alike = 8;

/// Whether two demands compete. A demand that is not known yet could be for any device.
bool want_the_same(const Demand& one, const Demand& other) {
    if (other.groups.empty()) {
        return true;
    }
    for (const auto& group : one.groups) {
        for (const auto& rival : other.groups) {
            if (std::ranges::find_first_of(group, rival) != group.end()) {
                return true;
            }
        }
    }
    return one.ram != Bytes{} && other.ram != Bytes{};
}

}  // namespace

std::uint64_t round_for(const Record& newcomer, const RecordList& records) {
    std::map<std::string_view, std::uint64_t> next_of_user;
    std::optional<std::uint64_t> own_latest;
    std::uint64_t own_unnumbered = 0;
    std::uint64_t running = 0;
    for (const Record* each : records) {
        const Record& other = *each;
        const bool is_own_later =
            other.account == newcomer.account && other.arrived >= newcomer.arrived;
        if (is_own_later || !want_the_same(newcomer.demand, other.demand)) {
            continue;
        }
        running = std::max(running, other.holds() ? other.round.value_or(0) : 0);
        if (other.account == newcomer.account) {
            own_latest = std::max(own_latest, other.round);
            own_unnumbered += other.round ? 0U : 1U;
        } else if (other.queues() && other.round) {
            std::uint64_t& next = next_of_user.emplace(other.account, *other.round).first->second;
            next = std::min(next, *other.round);
        }
    }
    std::uint64_t round = own_latest ? *own_latest + 1 : 0;
    if (next_of_user.empty() && !own_latest) {
        round = running;
    }
    for (const auto& [user, next] : next_of_user) {
        round = std::max(round, next);
    }
    return round + own_unnumbered;
}

RecordList in_order(const Records& records) {
    RecordList waiters;
    for (const Record& record : records) {
        if (!record.holds() && record.damage.empty()) {
            waiters.push_back(&record);
        }
    }
    std::ranges::sort(waiters, ByTurn());
    return waiters;
}

Scheduler::Turn Scheduler::serve(const Record& waiter) {
    const Demand& demand = waiter.demand;
    if (waiter.suspended || !waiter.ancestors.empty() || demand.groups.empty()) {
        return Turn::ignored;
    }
    auto alike = std::ranges::find_if(blocked_demands_,
                                      [&](const auto& each) { return *each.first == demand; });
    // If an equal demand was already blocked, this one is too, because room only shrinks.
    if (alike == blocked_demands_.end()) {
        auto parts = without_overtaking_.place(demand);
        parts = parts ? parts : with_overtaking_.place(demand);
        if (parts) {
            without_overtaking_.take(*parts);
            with_overtaking_.take(*parts);
            return Turn::starts;
        }
        if (blocked_ == max_blocked) {
            return Turn::ignored;
        }
        alike = blocked_demands_.emplace(alike, &demand, 0);
    }
    if (alike->second == max_blocked_alike || blocked_ == max_blocked) {
        return Turn::ignored;
    }
    ++alike->second;
    ++blocked_;
    // Reserve no room for a waiter that is blocked by a process outside berth.
    if (drained_.place(demand)) {
        kept_for_.push_back(&waiter);
        without_overtaking_.keep_for(demand);
        if (waiter.times_overtaken >= max_overtakes) {
            with_overtaking_.keep_for(demand);
        }
    }
    return Turn::blocked;
}

}  // namespace berth::leases
