// The GGUF file that llama.cpp's converter would write for a config.json.
#pragma once

#include "models/header.hpp"

namespace berth::models::quant {

/// A flag to add to a config where layers that reuse an earlier cache have their matrices even so.
inline constexpr const char* stores_unused_keys = "berth.stores_unused_keys";

/// The keys and tensors of the text model, in 16 bits and without its draft layers. The small
/// vectors of a block stand as one. Throws Error for a type of model that has no rule here.
Weights converted(const Metadata& config);

/// Whether converted() makes that GGUF architecture of any model.
bool is_converted_to(std::string_view architecture);

}  // namespace berth::models::quant
