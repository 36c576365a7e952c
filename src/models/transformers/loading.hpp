// What transformers would load for some options, and which options it would refuse.
#pragma once

#include "models/contents.hpp"

namespace berth::models::torch {

// As in EngineTable.
void load(ModelVariant& variant);
void check(const ModelVariant& variant);

/// The LoRA targets that match no layer. peft ignores them, as long as one target matches.
std::vector<std::string> unmatched_targets(const Architecture& model, const ModelOptions& options);

}  // namespace berth::models::torch
