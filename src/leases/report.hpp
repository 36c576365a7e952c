// Leases as part of an inventory.
#pragma once

#include "leases/store.hpp"

namespace berth::leases {

/// Lists the store's leases, and takes them out of the memory available. It writes nothing, and a
/// store that fails gives a diagnostic.
void attach(Inventory& inventory);

/// The owner's name, which unlike the record's own words cannot be forged.
std::string user_of(const Record& record);

/// The holder that BERTH_LEASE names.
const Record* enclosing_lease(const Records& records);

/// A record that is alive and cannot be read may hold anything.
std::optional<Diagnostic> find_damage(const Records& records, const Store& store);

}  // namespace berth::leases
