// What the owner of a lease should hear of the choice.
#pragma once

#include <berth/resolve.hpp>

#include "leases/capacity.hpp"

namespace berth::leases {

/// " by alice (sweep)", for the first holder of the device. Empty where none is known.
std::string by_holder(const std::string& device, const Records& records);

/// The obstacle as a clause, with the lease or the process that is in the way.
std::string describe(Capacity::Obstacle obstacle, const Device& device, const Records& records);

/// The choice's own hints, the faults of drivers, and why a job that could use a GPU gets none.
/// `makes_do` says that its model gets less than an idle machine would give it.
std::vector<std::string> hints_for(const Resolution& choice, const Requirement& need,
                                   const Inventory& inventory, bool makes_do);

}  // namespace berth::leases
