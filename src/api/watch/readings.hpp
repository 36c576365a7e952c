// A Watcher reads this node and the other nodes separately.
#pragma once

#include <berth/discover.hpp>

#include "discovery/runner.hpp"
#include "fleet/poll.hpp"

#include <string>

namespace berth {

/// Reads this node without waking a GPU. If `name` is given, the result has exactly one node, with
/// that name. Throws Error.
Inventory read_own(Options options, const std::string& name,
                   std::shared_ptr<discovery::Sessions> sessions);

/// Reads the other nodes without calling this node's drivers. If this node is among them, it is
/// left out. Throws Error for a bad config file or URL.
Inventory read_others(const Options& options, const Node& own, remote::RecentResults& recent);

Inventory join(Inventory own, const Inventory& others);

/// Removes the live facts from an old reading, since they may be out of date.
Inventory as_stale(Inventory inventory, const std::string& cause);

}  // namespace berth
