// Looking at one device.
#pragma once

#include <berth/inventory.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

/// The one device that `name` names: an id or a unique prefix of one, "cuda:1", "cpu", a PCI
/// address or part of a name, with "NODE/" before it if need be. An empty name is the best device.
/// Throws Error where it names none, or several.
[[nodiscard]] Device find_device(const Inventory& inventory, std::string_view name = {});

/// What the tables call the device, and find_device() takes: "cuda:1", or "box/cuda:1".
[[nodiscard]] std::string short_name(const Device& device, bool with_node = false);

/// The product's name or, where that is unknown, a word for what it is.
[[nodiscard]] std::string display_name(const Device& device);

/// One fact, for people to read.
struct Fact {
    std::string key{};                   ///< Its JSON path: "memory.total_bytes".
    std::string group{};                 ///< "Memory".
    std::string label{};                 ///< "total".
    std::optional<std::string> value{};  ///< With its unit: "23.99 GiB".
    std::optional<Source> source{};
};

/// Every fact that applies to the device, known or not, in groups.
[[nodiscard]] std::vector<Fact> facts(const Device& device);

/// What `berth show --json` prints.
[[nodiscard]] std::string to_json(const Device& device);

}  // namespace berth
