#pragma once

#include <berth/resolve.hpp>

namespace berth::placement {

/// Sets the variables that show a process the chosen devices and no other GPU of their node.
/// Each value is a checked index or UUID, whatever the inventory holds.
void pin(Resolution& resolution, const Inventory& inventory, const Requirement& need);

}  // namespace berth::placement
