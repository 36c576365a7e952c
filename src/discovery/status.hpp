#pragma once

#include <berth/inventory.hpp>

#include "os/system.hpp"

namespace berth::discovery {

/// Gives each device a status and, if it cannot be used, the reason. Pure.
void settle_status(Inventory& inventory, const os::Environment& variables);

/// Sets the status `error` on each device whose errors show a failure, and warns about those and
/// lesser faults. Call it after numbering the devices, because a failed card keeps its ordinal.
/// Pure.
void withdraw_failed(Inventory& inventory);

}  // namespace berth::discovery
