#pragma once

#include <berth/device.hpp>

namespace berth::discovery {

/// Turns all that the probes reported of links into one link for each pair of GPUs, by their ids.
void settle_links(std::vector<Device>& devices);

}  // namespace berth::discovery
