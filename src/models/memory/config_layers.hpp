// The layers that a config.json describes: their attention, windows and recurrent states.
#pragma once

#include "models/memory/network.hpp"

namespace berth::models {

/// How many routed experts a token uses.
double used_experts(const Metadata& config);

/// Adds none where the config gives neither heads nor a state.
void add_layers(Network& network, const Metadata& config, std::size_t count);

/// Where the config does not give the heads' length or number, the keys' matrices do.
void size_heads_by_tensors(Network& network, const Metadata& config, const Weights& weights);

}  // namespace berth::models
