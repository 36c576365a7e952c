#pragma once

#include <berth/lease.hpp>

#include "leases/prober.hpp"

namespace berth {

/// `reports_runtimes` is false if the caller does not need the leased devices' runtimes.
leases::Prober prober_for(const Requirement& need, Options options, bool reports_runtimes);

Lease reserve_here(const Requirement& need, const ReserveOptions& how, const Options& options,
                   bool reports_runtimes);

}  // namespace berth
