// Each vendor's visibility variable, read as its driver reads it. Pure.
//
// An unset variable shows every device, an empty one shows none, and the first invalid entry ends
// the list. These are the entries and the exceptions:
// - CUDA_VISIBLE_DEVICES: indices, unique prefixes of GPU- or MIG- UUIDs, or MIG-GPU-UUID/gi/ci.
//   The first entry fixes the kind. A duplicate hides every device. Without a mask, CUDA shows a
//   process only the machine's first MIG slice, so only that slice has an ordinal.
// - ROCR_VISIBLE_DEVICES: indices among the GPUs that this process can open, or unique prefixes of
//   UUIDs in any letter case. A duplicate ends the list.
// - HIP_VISIBLE_DEVICES and GPU_DEVICE_ORDINAL: indices into what ROCr left, or UUIDs. A duplicate
//   is skipped.
// - ZE_AFFINITY_MASK: indices or INDEX.TILE, in any order. An empty value shows every device.
//   Invalid entries and duplicates are skipped.
//
// A variable has no effect on a device that its own API does not reach.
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
