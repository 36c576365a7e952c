// A model that is sized by `ModelOptions::quant`, before its GGUF file exists.
#pragma once

#include "models/contents.hpp"

namespace berth::models::quant {

/// Gives the header the keys and tensors of that file, and leaves its format and path as they are.
/// Throws Error for a model that llama.cpp's tools would refuse, or that berth cannot follow.
void apply(ModelVariant& variant);

/// What to do, since there is no file for a command to name.
std::string how_to_get_file(const ModelVariant& variant);

}  // namespace berth::models::quant
