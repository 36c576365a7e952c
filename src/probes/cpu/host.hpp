// The processor and host memory, on Windows and macOS.
#pragma once

#include "os/host.hpp"
#include "probes/probe.hpp"

namespace berth::probes::cpu {

void read_host(const ProbeContext& context);

Device to_device(const os::Host& host);

}  // namespace berth::probes::cpu
