// The queue's one rule: whether a request starts now, on what, or why it waits. It is pure.
#pragma once

#include <berth/resolve.hpp>

#include "leases/scheduler.hpp"

namespace berth::leases {

struct Request {
    const Requirement& need;
    bool exclusive = false;

    /// Its place in the queue, with what demand_of() gives for the need.
    Record record{};
    OwnUse own_use{};
    bool is_nested = false;  ///< Whether it was started inside a lease, even one of another user.

    /// The waiters before it, where the records are not all of them.
    std::optional<std::size_t> ahead{};
};

struct Decision {
    Parts parts{};  ///< Empty where it waits.

    /// For a start, the devices and the hints. Otherwise, why it waits.
    Resolution resolution{};

    /// What it waits for. A model settles for less where processes outside berth are in its way.
    Demand demand{};
    bool makes_do = false;

    RecordList overtaken{};  ///< The earlier waiters at whose expense it would start.

    /// What it expects to be available on each of its GPUs, after those before it have started.
    std::map<std::string, Bytes> expected{};

    [[nodiscard]] bool starts() const { return !parts.empty(); }
};

/// `records` are the other holders, with their use, and the other waiters. The decision refers to
/// them.
Decision decide(const Inventory& inventory, const Records& records, const Request& request);

/// What the holders among the records leave for the request, whoever waits.
Capacity capacity_for(const Inventory& inventory, const Records& records, const Request& request);

}  // namespace berth::leases
