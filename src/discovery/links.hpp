#pragma once

#include <berth/device.hpp>

namespace berth::discovery {

/// Reduces the reported links to one for each pair of GPUs, identified by device id.
void settle_links(std::vector<Device>& devices);

}  // namespace berth::discovery
