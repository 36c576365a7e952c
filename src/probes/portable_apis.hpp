// What OpenCL and Vulkan share: several drivers may each show the same GPU, or the CPU.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes {

struct DriverDevice {
    int driver{};  ///< Tells one driver's devices from another's.
    Device device{};
};

/// One entry for each physical device, with the first driver's facts. One driver's devices are
/// never merged, whatever UUIDs it gives them. Pure.
std::vector<Device> deduplicate(std::vector<DriverDevice> driver_devices);

/// A software driver is listed as an accelerator of the CPU, not as a separate device.
Device as_cpu_accelerator(Accelerator accelerator, int ordinal);

/// Without the driver's own additions: "Radeon RX 7900 XTX (RADV NAVI31)", and Dozen's
/// "Microsoft Direct3D12 (NAME)".
std::string product_name(std::string_view name);

/// A NUL-terminated text in a driver's fixed buffer.
std::string text_in(std::span<const char> buffer);

}  // namespace berth::probes
