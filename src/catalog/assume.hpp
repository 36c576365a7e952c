// A machine made of the catalog's devices.
#pragma once

#include <berth/inventory.hpp>

#include "catalog/names.hpp"

namespace berth::catalog {

/// Idle devices of the catalog: "RTX 4090", "2x rtx3090", "RTX 4060 Ti 16GB". With `ram`, their
/// host follows them. The diagnostics say what was assumed beyond the names.
/// Throws Error for a name that is unknown or ambiguous, and lists the candidates.
Inventory assume(const std::vector<std::string>& names, std::optional<Bytes> ram);

/// A device for each row whose name holds the text. Its id is a name that assume() takes.
std::vector<Device> assumable(std::string_view part);

Accelerator native_accelerator(std::string_view vendor);

}  // namespace berth::catalog
