// Reads a device's sensors through the kernel's hwmon interface.
#pragma once

#include <berth/device.hpp>

#include "os/machine.hpp"

namespace berth::probes::pci {

std::optional<std::string> hwmon_folder(const os::Machine& machine, const std::string& device);

/// Temperature, power, energy and clocks. It can wake a sleeping device.
void read_hwmon(const os::Machine& machine, const std::string& device, Metrics& metrics);

}  // namespace berth::probes::pci
