// What transformers would load for some options, and which options it would refuse.
#pragma once

#include "models/contents.hpp"

namespace berth::models::torch {

// As in EngineTable.
void load(ModelVariant& variant);
void check(const ModelVariant& variant);

/// peft passes over them, as long as one target names a layer.
std::vector<std::string> unmatched_targets(const Architecture& model, const ModelOptions& options);

}  // namespace berth::models::torch
