// The queue's decision: whether a request starts now and on which devices, or why it waits. It is
// pure.
#pragma once

#include <berth/resolve.hpp>

#include "leases/scheduler.hpp"

namespace berth::leases {

struct Request {
    const Requirement& need;
    bool exclusive = false;

    /// The request's queue record, with the result of demand_of() for the need.
    Record record{};
    OwnUse own_use{};
    bool is_nested = false;  ///< Whether it was started inside a lease, even another user's.

    /// The number of waiters ahead of it. Set if the records do not include all of them.
    std::optional<std::size_t> ahead{};
};

struct Decision {
    Parts parts{};  ///< Empty if the request must wait.

    /// If the request starts, the devices and the hints. Otherwise, why it waits.
    Resolution resolution{};

    /// What the request waits for. A model's demand is reduced if processes outside berth block the
    /// full one.
    Demand demand{};
    bool is_reduced = false;

    RecordList overtaken{};  ///< The earlier waiters that it would overtake.

    /// The memory that it expects to be available on each of its GPUs, once the waiters ahead of it
    /// have started.
    std::map<std::string, Bytes> expected{};

    [[nodiscard]] bool starts() const { return !parts.empty(); }
};

/// `records` are the other holders, with their use filled in, and the other waiters. The decision
/// holds pointers to them.
Decision decide(const Inventory& inventory, const Records& records, const Request& request);

/// What the holders among the records leave for the request. Waiters are ignored.
Capacity capacity_for(const Inventory& inventory, const Records& records, const Request& request);

}  // namespace berth::leases
