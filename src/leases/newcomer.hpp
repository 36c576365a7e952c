// What a job brings to the queue, and how it sees the others there.
#pragma once

#include <berth/lease.hpp>

#include "leases/decision.hpp"
#include "leases/store.hpp"

namespace berth::leases {

/// The request of this process, arriving now. Its record has no id and no demand yet.
/// Throws Error for a process that it cannot adopt.
Request new_request(const Requirement& need, const ReserveOptions& how, const Store& store);

/// Makes the records what decide() takes: without the request's own, and with the holders' use and
/// names. It also finds the request's own use.
void account_for_use(Request& request, Records& records, Inventory& inventory);

/// Why nothing can be granted, if a live record cannot be read.
std::optional<Resolution> refusal_for_damage(const Records& records, const Store& store);

/// The round that the record would get among these.
std::uint64_t round_among(const Record& record, const Records& records);

}  // namespace berth::leases
