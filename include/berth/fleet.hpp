// Other machines and clusters. docs/fleet.md describes the kinds of node and the config file.
#pragma once

#include <berth/discover.hpp>

#include <vector>

namespace berth {

/// The usable devices of this machine, of `options.nodes` and of the configured nodes. A node that
/// fails adds no devices; discover() reports why. Throws Error for a bad URL or config file.
[[nodiscard]] std::vector<Device> fleet(const Options& options = {});

}  // namespace berth
