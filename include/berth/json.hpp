// The JSON that the command prints with --json. The files in schemas/ describe the keys.
#pragma once

#include <berth/error.hpp>
#include <berth/inventory.hpp>
#include <berth/resolve.hpp>

#include <string>
#include <string_view>

namespace berth {

[[nodiscard]] std::string to_json(const Inventory& inventory);
[[nodiscard]] std::string to_json(const Resolution& resolution);
[[nodiscard]] std::string to_json(const Error& error);

/// What `berth leases --json` prints.
[[nodiscard]] std::string leases_to_json(const Inventory& inventory);

/// What `berth topology --json` prints.
[[nodiscard]] std::string topology_to_json(const Inventory& inventory);

/// Parses an inventory. Missing facts become unknown. Unrecognised keys and enum values are
/// ignored. The limits are 512 MiB and 64 levels of nesting. Throws an Error that says where the
/// input is wrong.
[[nodiscard]] Inventory inventory_from_json(std::string_view json);

}  // namespace berth
