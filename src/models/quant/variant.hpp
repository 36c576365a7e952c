// A model that is sized by `ModelOptions::quant`, before its GGUF file exists.
#pragma once

#include "models/contents.hpp"

namespace berth::models::quant {

/// Gives the header the keys and tensors of that future file. Its format and path do not change.
/// Throws Error if llama.cpp's tools would reject the model, or if berth cannot predict their
/// output.
void apply(ModelVariant& variant);

/// Tells the user how to get the file. This replaces the command, which would have no file to name.
std::string how_to_get_file(const ModelVariant& variant);

}  // namespace berth::models::quant
