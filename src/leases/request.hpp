// One call to reserve(), from its record's first line to its lease.
#pragma once

#include "leases/holding.hpp"
#include "leases/prober.hpp"

namespace berth::leases {

/// Waits as `how` says. `job` names a submitted job. Throws what reserve() does.
Lease acquire(const Requirement& need, const ReserveOptions& how, const Prober& prober,
              const std::string& job = {});

/// What acquire() would take of this machine now. Throws Unsatisfied where it would wait.
Resolution dry_run(const Requirement& need, const ReserveOptions& how, const Prober& prober);

/// The same for an inventory that only says how much of each device is leased.
Resolution dry_run(const Requirement& need, const ReserveOptions& how, Inventory listed);

}  // namespace berth::leases
