// The layers that a config.json describes: their attention, windows and recurrent states.
#pragma once

#include "models/memory/network.hpp"

namespace berth::models {

/// How many routed experts a token uses.
double used_experts(const Metadata& config);

/// Adds nothing if the config gives neither attention heads nor a recurrent state.
void add_layers(Network& network, const Metadata& config, std::size_t count);

/// Takes the heads' size or number from the key matrices, if the config omits it.
void size_heads_by_tensors(Network& network, const Metadata& config, const Weights& weights);

}  // namespace berth::models
