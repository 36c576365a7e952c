// Builds a new request, and prepares the other records for deciding it.
#pragma once

#include <berth/lease.hpp>

#include "leases/decision.hpp"
#include "leases/store.hpp"

namespace berth::leases {

/// A request for this process, arriving now. Its record has no id or demand yet.
/// Throws Error if a process cannot be adopted.
Request new_request(const Requirement& need, const ReserveOptions& how, const Store& store);

/// Prepares the records for decide(): removes the request's own record, and fills in the holders'
/// use and user names. It also measures the request's own use.
void account_for_use(Request& request, Records& records, Inventory& inventory);

/// If a live record cannot be read, returns a refusal that says so.
std::optional<Resolution> refusal_for_damage(const Records& records, const Store& store);

/// The round that `record` would get in a queue of `records`.
std::uint64_t round_among(const Record& record, const Records& records);

}  // namespace berth::leases
