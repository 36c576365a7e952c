// What a config.json leaves out: transformers' defaults, and what the tensors' shapes tell.
#pragma once

#include "models/header.hpp"

namespace berth::models {

/// Model families name the same number differently. The first name that is there counts.
double first_count(const Metadata& config, std::initializer_list<std::string_view> names,
                   double fallback = 0);

/// The config with those values added.
Metadata completed_config(const Weights& weights);

/// By layer, the numbers in a token's keys over all heads. Empty where no tensor tells it.
std::map<std::size_t, double> key_widths(const Weights& weights, double width);

/// The longest sequence that `rope_scaling` or `model_max_length` allows, or 0.
double stretched_context(const Metadata& config, double trained);

/// Whether a tensor is of the encoder for images or sound.
bool is_of_tower(std::string_view tensor);

}  // namespace berth::models
