// The type that llama-quantize gives each tensor, when it has no importance matrix.
#pragma once

#include "models/header.hpp"

#include <span>

namespace berth::models::quant {

/// The mixes that berth can size.
std::span<const std::string_view> mix_names();

/// The name as llama-quantize spells it: "Q4_K_M" for "q4_k". Throws Error if berth cannot size it.
std::string_view mix_name(std::string_view written);

/// The bits per weight of the mix's main type. This is a lower bound for the whole model.
double fewest_bits(std::string_view mix);

/// Changes the type and size of each matrix of a GGUF model. Like llama-quantize, it throws Error
/// if the model is already quantised differently.
void quantize(Weights& weights, std::string_view mix);

}  // namespace berth::models::quant
