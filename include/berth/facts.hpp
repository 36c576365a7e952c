// Finds one device and lists its facts.
#pragma once

#include <berth/inventory.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

/// Finds a device by id, unique id prefix, "cuda:1", "cpu", PCI address or part of its name. Prefix
/// "NODE/" to pick a node. An empty name returns the best device. Throws Error if no device
/// matches, or several do.
[[nodiscard]] Device find_device(const Inventory& inventory, std::string_view name = {});

/// The name that berth's tables show and find_device() accepts: "cuda:1", or "box/cuda:1".
[[nodiscard]] std::string short_name(const Device& device, bool with_node = false);

/// The product name, or a generic description if the name is unknown.
[[nodiscard]] std::string display_name(const Device& device);

/// One fact, formatted for display.
struct Fact {
    std::string key{};                   ///< Its JSON path: "memory.total_bytes".
    std::string group{};                 ///< "Memory".
    std::string label{};                 ///< "total".
    std::optional<std::string> value{};  ///< With its unit: "23.99 GiB".
    std::optional<Source> source{};
};

/// Every fact that applies to the device, including unknown ones, ordered by group.
[[nodiscard]] std::vector<Fact> facts(const Device& device);

/// What `berth show --json` prints.
[[nodiscard]] std::string to_json(const Device& device);

}  // namespace berth
