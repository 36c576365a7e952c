// berth/config.toml, and the nodes that one call asks.
#pragma once

#include <berth/discover.hpp>

#include "fleet/address.hpp"

namespace berth::remote {

inline constexpr int config_version = 1;

struct Config {
    std::vector<Address> nodes{};
    std::shared_ptr<const GpuTable> gpus = std::make_shared<GpuTable>();
};

/// Relative paths are resolved against `folder`. Throws Error, which names the line.
Config parse_config(std::string_view toml, const std::string& folder);

/// The configured nodes if the options ask for them, then `options.nodes`, without duplicates.
/// Throws Error.
std::vector<Address> nodes_to_ask(const Options& options);

}  // namespace berth::remote
