#pragma once

#include <berth/resolve.hpp>

namespace berth::placement {

/// Sets the variables that make only the chosen GPUs visible to a process. Each value is validated
/// as an index or a UUID, so an inventory cannot inject other text.
void pin(Resolution& resolution, const Inventory& inventory, const Requirement& need);

}  // namespace berth::placement
