// Every display, 3D and accelerator device on the PCI bus, with or without a driver.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes::pci {

void read_bus(const ProbeContext& context);
void read_accel(const ProbeContext& context);

}  // namespace berth::probes::pci
