// Implements reserve(): queues a request, and returns its lease.
#pragma once

#include "leases/holding.hpp"
#include "leases/prober.hpp"

namespace berth::leases {

/// Waits as `how` says. `job` names a submitted job. Throws what reserve() does.
Lease acquire(const Requirement& need, const ReserveOptions& how, const Prober& prober,
              const std::string& job = {});

/// What acquire() would take on this machine now. Throws Unsatisfied if it would wait.
Resolution dry_run(const Requirement& need, const ReserveOptions& how, const Prober& prober);

/// A dry run on an inventory that has no lease records, only each device's leased memory.
Resolution dry_run(const Requirement& need, const ReserveOptions& how, Inventory listed);

}  // namespace berth::leases
