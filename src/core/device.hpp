// Questions about a device that several stages ask.
#pragma once

#include <berth/facts.hpp>

namespace berth {

inline bool is_cpu(const Device& device) {
    return device.type == DeviceType::cpu;
}

inline bool is_gpu(const Device& device) {
    return device.type == DeviceType::gpu;
}

bool is_mig_slice(const Device& device);

/// Whether the device's memory comes out of the host's. An integrated GPU that lives on its
/// firmware carve-out is unified, but takes nothing that the host could use.
bool draws_on_host(const Device& device);

/// The name, or the id where there is none.
const std::string& label(const Device& device);

/// Adds the accelerator in its place, so that the native one stays first.
void add_accelerator(std::vector<Accelerator>& accelerators, Accelerator accelerator);

}  // namespace berth
