#pragma once

#include <berth/inventory.hpp>

#include <string_view>

namespace berth::placement {

/// Returns the devices that match the selector, in inventory order. These forms are tried in turn,
/// until one matches: an id; `cpu`, `cuda:1`, a PCI address or a card's id; a unique id prefix;
/// part of a name. A leading `NODE/` picks a node. Throws Error for an ambiguous prefix.
std::vector<const Device*> select(const Inventory& inventory, std::string_view selector);

/// "node/id (name), ..." for a message.
std::string list_candidates(const std::vector<const Device*>& devices);

}  // namespace berth::placement
