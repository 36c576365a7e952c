// Each vendor's visibility variable, read as its driver reads it. Pure.
#pragma once

#include <berth/device.hpp>

#include <span>
#include <string_view>
#include <vector>

namespace berth::discovery {

using DeviceList = std::vector<Device*>;

// Each function takes devices in the driver's order, and returns the visible ones in their new
// order.

/// In `cards`, a card in MIG mode is represented by its first slice. `slices` has every slice.
DeviceList apply_cuda_mask(std::string_view mask, const DeviceList& cards,
                           const DeviceList& slices);
DeviceList apply_rocr_mask(std::string_view mask, const DeviceList& devices);
DeviceList apply_hip_mask(std::string_view mask, const DeviceList& devices);
DeviceList apply_level_zero_mask(std::string_view mask, const DeviceList& devices);

bool cuda_mask_uses_indices(std::string_view mask);

}  // namespace berth::discovery
