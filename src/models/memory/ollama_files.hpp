// Recognises GGUF files from Ollama's own converter, many of which llama.cpp cannot load.
#pragma once

#include "models/header.hpp"

namespace berth::models {

/// Why llama.cpp cannot load the file. Empty if no problem is known.
std::optional<std::string> why_only_ollama_loads(const Weights& weights);

}  // namespace berth::models
