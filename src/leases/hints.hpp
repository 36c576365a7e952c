// Messages for a lease's owner about the choice of devices.
#pragma once

#include <berth/resolve.hpp>

#include "leases/capacity.hpp"

namespace berth::leases {

/// Returns " by alice (sweep)" for the device's first holder, or an empty string if none is known.
std::string by_holder(const std::string& device, const Records& records);

/// Describes the obstacle as a clause, naming the lease or process that causes it.
std::string describe(Capacity::Obstacle obstacle, const Device& device, const Records& records);

/// The choice's own hints, driver faults, and why a job that could use a GPU gets none.
/// `is_reduced` says that the model gets a smaller placement than on an idle machine.
std::vector<std::string> hints_for(const Resolution& choice, const Requirement& need,
                                   const Inventory& inventory, bool is_reduced);

}  // namespace berth::leases
