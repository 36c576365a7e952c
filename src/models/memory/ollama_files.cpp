// Ollama's llama/compat/README.md lists how its files differ from llama.cpp's.
#include "models/memory/ollama_files.hpp"

#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::models {
namespace {

constexpr auto ollamas_architectures =
    std::to_array<std::string_view>({"deepseekocr", "glm4moelite", "glmocr", "gptoss", "mllama",
                                     "nemotron_h_omni", "olmo3", "qwen25vl"});

/// Tensors of an image or sound encoder, or of a draft head.
constexpr auto foreign_prefixes = std::to_array<std::string_view>({"v.", "a.", "mm.", "mtp."});

bool has_tensor(const Weights& weights, std::string_view start) {
    return std::ranges::any_of(weights.tensors,
                               [&](const Tensor& each) { return each.name.starts_with(start); });
}

}  // namespace

std::optional<std::string> why_only_ollama_loads(const Weights& weights) {
    const Metadata& metadata = weights.metadata;
    const std::string_view architecture = metadata.text("general.architecture").value_or("");
    if (holds(ollamas_architectures, architecture)) {
        return text::concat("it has no architecture '", architecture, "'");
    }
    for (const std::string_view prefix : foreign_prefixes) {
        if (has_tensor(weights, prefix)) {
            return text::concat("it does not accept tensors named '", prefix,
                                "*' in the model's file");
        }
    }
    if (metadata.length(text::concat(architecture, ".rope.dimension_sections")) == 3U) {
        return "it needs four sections of the rotary embedding, and the file has three";
    }
    if (architecture == "gemma3" && !metadata.has("gemma3.attention.layer_norm_rms_epsilon")) {
        return "it needs the key 'gemma3.attention.layer_norm_rms_epsilon'";
    }
    if (architecture == "lfm2" && has_tensor(weights, "output_norm.") &&
        !has_tensor(weights, "token_embd_norm.")) {
        return "it needs the tensor 'token_embd_norm.weight'";
    }
    return std::nullopt;
}

}  // namespace berth::models
