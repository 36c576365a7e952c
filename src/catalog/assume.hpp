// Builds a hypothetical machine from devices in the catalog.
#pragma once

#include <berth/inventory.hpp>

#include "catalog/names.hpp"

namespace berth::catalog {

/// Returns idle devices for names such as "RTX 4090", "2x rtx3090" or "RTX 4060 Ti 16GB". With
/// `ram`, a host CPU is added after them. The diagnostics list any further assumptions. An unknown
/// or ambiguous name throws an Error that lists the candidates.
Inventory assume(const std::vector<std::string>& names, std::optional<Bytes> ram);

/// One device for each row whose name contains the text. Its id is a name that assume() accepts.
std::vector<Device> assumable(std::string_view part);

struct ProductName {
    std::string name{};
    std::optional<Bytes> memory{};
};

/// The id and memory of every assumable() device, without the cost of its other facts.
std::vector<ProductName> assumable_names();

Accelerator native_accelerator(std::string_view vendor);

}  // namespace berth::catalog
