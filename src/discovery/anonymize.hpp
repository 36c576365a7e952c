// Takes host names, user names and serial numbers out of a capture, and changes no device.
#pragma once

#include <berth/inventory.hpp>

#include "os/machine.hpp"
#include "os/recording.hpp"

namespace berth::discovery {

/// Keeps only the cgroup mounts, replaces group names with numbers, and drops serial numbers.
void anonymize(os::Recording& recording);

/// Shortens paths to their last part, and replaces the user's and the host's name in messages.
void anonymize(Inventory& answer, const os::Machine& machine);

}  // namespace berth::discovery
