// The type that llama-quantize gives each tensor, when it has no importance matrix.
#pragma once

#include "models/header.hpp"

namespace berth::models::quant {

/// As llama-quantize spells it: "Q4_K_M" for "q4_k". Throws Error for one that berth cannot size.
std::string_view mix_name(std::string_view written);

/// The bits of a weight in the type that most of that mix has. No whole model takes fewer.
double fewest_bits(std::string_view mix);

/// Changes the type and size of each matrix of a GGUF model. Throws Error for a model that is
/// quantised in another way already, as llama-quantize does.
void quantize(Weights& weights, std::string_view mix);

}  // namespace berth::models::quant
