// Fills in what a config.json leaves out, from transformers' defaults and the tensors' shapes.
#pragma once

#include "models/header.hpp"

namespace berth::models {

/// Model families use different names for the same number. Returns the first one present.
double first_count(const Metadata& config, std::initializer_list<std::string_view> names,
                   double fallback = 0);

/// Returns the config with the missing values added.
Metadata completed_config(const Weights& weights);

/// For each layer, the size of one token's keys across all heads. Empty if no tensor shows it.
std::map<std::size_t, double> key_widths(const Weights& weights, double width);

/// The longest sequence that `rope_scaling` or `model_max_length` allows, or 0.
double stretched_context(const Metadata& config, double trained);

/// Whether a tensor belongs to the encoder for images or sound.
bool is_of_tower(std::string_view tensor);

}  // namespace berth::models
