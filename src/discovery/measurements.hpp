// Stores the results of `berth bench`. Each device and driver has its own file, so several devices
// can be measured at once. Unlike the cache, the files survive a reboot.
#pragma once

#include <berth/inventory.hpp>

#include "os/machine.hpp"

namespace berth::discovery {

/// Returns false if the file cannot be written.
bool keep_measured(const Device& device, const Measured& measured);

/// Does nothing in a replay. Unreadable files are ignored.
void attach_measured(Inventory& inventory, const os::Machine& machine);

}  // namespace berth::discovery
