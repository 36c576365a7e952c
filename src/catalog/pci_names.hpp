#pragma once

#include <berth/device.hpp>

#include "os/machine.hpp"

namespace berth::catalog {

/// Uses pci.ids to name the devices that neither a driver nor the catalog has named.
void name_from_pci_ids(std::vector<Device>& devices, const os::Machine& machine);

}  // namespace berth::catalog
