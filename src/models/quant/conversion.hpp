// The GGUF file that llama.cpp's converter would write for a config.json.
#pragma once

#include "models/header.hpp"

namespace berth::models::quant {

/// A config flag: layers that reuse an earlier layer's cache still store their own key matrices.
inline constexpr const char* stores_unused_keys = "berth.stores_unused_keys";

/// Returns the keys and tensors of the text model, in 16 bits and without draft layers. A block's
/// small vectors are merged into one tensor. Throws Error for an unsupported model type.
Weights converted(const Metadata& config);

/// Whether converted() can produce this GGUF architecture.
bool is_converted_to(std::string_view architecture);

}  // namespace berth::models::quant
