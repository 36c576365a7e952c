// Measures what a lease's processes use, through /proc. Without /proc, the use stays unknown.
#pragma once

#include "leases/capacity.hpp"

#include <span>

namespace berth::leases {

/// Empty unless `pid` is a running process of this user.
std::optional<ProcessId> identify(int pid);

/// The record's owner or, if the owner has exited, an adopted process.
std::optional<int> leading_process(const Record& record);

/// Marks the waiters whose process is stopped.
void note_suspended(std::span<Record> records);

/// Fills in `used_bytes` for each holder's parts, and never overestimates it. It may lower the
/// inventory's free memory, so that no byte counts as both used and free.
void attribute_use(Records& records, Inventory& inventory);

/// Like attribute_use(), and also marks each of the inventory's processes with its lease, or as
/// having none.
void attribute_processes(Records& records, Inventory& inventory);

/// Measures the use of one record, ignoring all other leases.
Parts measure_use(Record record, const Inventory& inventory);

/// Like attribute_use(), and also returns the waiter's own use that no lease covers.
OwnUse attribute_use(Records& records, Inventory& inventory, const Record& waiter,
                     bool with_host_memory);

}  // namespace berth::leases
