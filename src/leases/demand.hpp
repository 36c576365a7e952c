// Turns a need into a demand on this machine's devices.
#pragma once

#include <berth/resolve.hpp>

#include "leases/record.hpp"

namespace berth::leases {

/// The inventory with no device busy and no memory in use. What is unknown stays unknown.
Inventory when_idle(Inventory inventory);

/// The prefix of the reason when demand_of() is certain that the need can never be met.
/// A machine that has no usable GPU at all gets another prefix.
inline constexpr std::string_view never_met = "even on an idle machine, ";

/// Throws Unsatisfied if the machine could not meet the need even when idle.
Demand demand_of(const Requirement& need, bool exclusive, const Inventory& inventory);

/// The demand for a need that is met by `choice`. Only a model's sizes depend on the choice.
Demand demand_for(const Resolution& choice, const Requirement& need, bool exclusive,
                  const Inventory& idle);

/// Whether a lease for the need takes its GPUs whole.
bool takes_whole_gpus(const Requirement& need, bool exclusive);

/// A digest that changes whenever the result of demand_of() could change.
std::string machine_digest(const Inventory& inventory);

/// A digest of twelve hex digits.
std::string digest_of(std::string_view text);

}  // namespace berth::leases
