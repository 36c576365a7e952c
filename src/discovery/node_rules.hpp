#pragma once

#include <berth/inventory.hpp>

namespace berth::discovery {

/// Derives the facts that depend on the whole node: shared memory, runtimes and capabilities. Then
/// sets the node's name on everything. Pure.
void apply_node_rules(Inventory& inventory, const std::string& node);

}  // namespace berth::discovery
