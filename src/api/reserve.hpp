#pragma once

#include <berth/lease.hpp>

#include "leases/prober.hpp"

namespace berth {

/// `reports_runtimes` is false where nobody will look at the runtimes of the leased devices.
leases::Prober prober_for(const Requirement& need, Options options, bool reports_runtimes);

Lease reserve_here(const Requirement& need, const ReserveOptions& how, const Options& options,
                   bool reports_runtimes);

}  // namespace berth
