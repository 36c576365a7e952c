// From a need to what it demands of this machine.
#pragma once

#include <berth/resolve.hpp>

#include "leases/record.hpp"

namespace berth::leases {

/// The inventory with no device busy and no memory in use. What is unknown stays unknown.
Inventory when_idle(Inventory inventory);

/// How the reason begins where demand_of() is certain.
inline constexpr std::string_view never_met = "even on an idle machine, ";

/// Throws Unsatisfied where the machine could not meet the need even if it were idle.
Demand demand_of(const Requirement& need, bool exclusive, const Inventory& inventory);

/// The demand of a need that would be met as `choice` says. Only a model's depends on that.
Demand demand_for(const Resolution& choice, const Requirement& need, bool exclusive,
                  const Inventory& idle);

/// Whether a lease for the need takes its GPUs whole.
bool takes_whole_gpus(const Requirement& need, bool exclusive);

/// It changes whenever a demand could.
std::string machine_digest(const Inventory& inventory);

/// Twelve hex digits.
std::string digest_of(std::string_view text);

}  // namespace berth::leases
