// Leases as part of an inventory.
#pragma once

#include "leases/store.hpp"

namespace berth::leases {

/// Lists the store's leases, and subtracts them from the available memory. It writes nothing. If
/// the store fails, it adds a diagnostic.
void attach(Inventory& inventory);

/// The name of the file's owner. Unlike the name inside the record, it cannot be forged.
std::string user_of(const Record& record);

/// The holder that BERTH_LEASE names.
const Record* enclosing_lease(const Records& records);

/// Reports a live record that cannot be read, because such a record could hold any device.
std::optional<Diagnostic> find_damage(const Records& records, const Store& store);

}  // namespace berth::leases
