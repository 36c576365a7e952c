#include "models/memory/config_defaults.hpp"

#include "models/memory/network.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth::models {
namespace {

struct ConfigDefault {
    std::string_view model_type;
    std::string_view key;
    double value;
};

/// When transformers saves a nested config, it omits values that equal these defaults.
constexpr auto config_defaults =
    std::to_array<ConfigDefault>({{"gemma", "head_dim", 256},
                                  {"gemma2", "head_dim", 256},
                                  {"gemma2", "sliding_window_pattern", 2},
                                  {"cohere2", "sliding_window_pattern", 4},
                                  {"gemma3_text", "sliding_window_pattern", 6},
                                  {"gemma3_text", "head_dim", 256},
                                  {"gemma3_text", "hidden_size", 2304},
                                  {"gemma3_text", "intermediate_size", 9216},
                                  {"gemma3_text", "max_position_embeddings", 131'072},
                                  {"gemma3_text", "num_attention_heads", 8},
                                  {"gemma3_text", "num_hidden_layers", 26},
                                  {"gemma3_text", "num_key_value_heads", 4},
                                  {"gemma3_text", "sliding_window", 4096},
                                  {"gemma3_text", "vocab_size", 262'208}});

}  // namespace

double first_count(const Metadata& config, std::initializer_list<std::string_view> names,
                   double fallback) {
    for (const std::string_view name : names) {
        if (const auto count = config.count(name); count > 0U) {
            return static_cast<double>(*count);
        }
    }
    return fallback;
}

Metadata completed_config(const Weights& weights) {
    Metadata config = weights.metadata;
    for (const Tensor& tensor : weights.tensors) {
        if (tensor.name.ends_with("embed_tokens.weight") && tensor.shape.size() == 2) {
            config.values.emplace("vocab_size", static_cast<double>(tensor.shape.front()));
        }
    }
    for (const ConfigDefault& each : config_defaults) {
        if (weights.metadata.text("model_type") == each.model_type) {
            config.values.emplace(each.key, each.value);
        }
    }
    // These models number their positions from 2.
    const std::string_view type = weights.metadata.text("model_type").value_or("");
    if ((type.ends_with("roberta") || type == "camembert" || type == "mpnet") &&
        config.count("max_position_embeddings") > 2U) {
        std::get<double>(config.values.at("max_position_embeddings")) -= 2;
    }
    return config;
}

std::map<std::size_t, double> key_widths(const Weights& weights, double width) {
    std::map<std::size_t, double> widths;
    for (const Tensor& tensor : weights.tensors) {
        const auto layer = layer_after(tensor.name, "layers.");
        if (!layer || tensor.shape.size() != 2 || is_of_tower(tensor.name)) {
            continue;
        }
        const auto rows = static_cast<double>(tensor.shape.front());
        const auto columns = static_cast<double>(tensor.shape.back());
        // AWQ and GPTQ pack the weights, and keep a column of scales for each output.
        if (tensor.name.ends_with("self_attn.k_proj.weight") && columns == width) {
            widths[*layer] = rows;
        } else if (tensor.name.ends_with("self_attn.k_proj.scales") && rows < columns) {
            widths[*layer] = columns;
        }
    }
    return widths;
}

double stretched_context(const Metadata& config, double trained) {
    double longest = config.number("model_max_length").value_or(0);
    if (config.text("model_type").value_or("").starts_with("gemma3")) {
        return longest;  // its trained context already includes the factor
    }
    for (const std::string_view prefix : {"rope_scaling.", "rope_parameters."}) {
        const auto key = [&](std::string_view name) { return text::concat(prefix, name); };
        const std::string_view type =
            config.text(key("rope_type")).value_or(config.text(key("type")).value_or(""));
        if (type != "su" && type != "longrope" && type != "llama3") {
            const auto original = config.number(key("original_max_position_embeddings"));
            const double base = type == "yarn" ? original.value_or(trained) : trained;
            longest = std::max(longest, base * config.number(key("factor")).value_or(0));
        }
    }
    return longest;
}

bool is_of_tower(std::string_view tensor) {
    return text::contains(tensor, "vision") || text::contains(tensor, "visual") ||
           text::contains(tensor, "audio_tower");
}

}  // namespace berth::models
