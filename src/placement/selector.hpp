#pragma once

#include <berth/inventory.hpp>

#include <string_view>

namespace berth::placement {

/// The devices that DEVICE names, in the inventory's order. The first of these forms that matches
/// any device counts: an id; `cpu`, `cuda:1`, a PCI address or a card's id; a unique prefix of an
/// id; part of a name. `NODE/` before it names a node. Throws Error for an ambiguous prefix.
std::vector<const Device*> select(const Inventory& inventory, std::string_view selector);

/// "node/id (name), ..." for a message.
std::string list_candidates(const std::vector<const Device*>& devices);

}  // namespace berth::placement
