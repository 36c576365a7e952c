#include "models/memory/config_layers.hpp"

#include "models/memory/config_defaults.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace berth::models {
namespace {

/// Every layer of these has the config's `sliding_window`.
constexpr auto windowed_types =
    std::to_array<std::string_view>({"mistral", "mixtral", "phi3", "phimoe", "starcoder2"});

Layer attention_layer(const Metadata& config, const Network& network) {
    Layer layer{.heads = first_count(config, {"num_attention_heads", "n_head", "n_heads",
                                              "num_heads", "decoder_attention_heads"})};
    const bool one_head =
        config.flag("multi_query") == true && config.flag("new_decoder_architecture") != true;
    layer.kv_heads = one_head ? 1
                              : first_count(config,
                                            {"num_key_value_heads", "num_kv_heads", "n_head_kv",
                                             "multi_query_group_num"},
                                            layer.heads);
    layer.key_length =
        first_count(config, {"head_dim", "attention_head_dim", "kv_channels", "d_kv"},
                    std::floor(network.width / std::max(layer.heads, 1.0)));
    layer.value_length = first_count(config, {"v_head_dim"}, layer.key_length);
    if (const double rank = first_count(config, {"kv_lora_rank"}); rank > 0) {
        layer.kv_heads = 1;
        layer.key_length = rank + first_count(config, {"qk_rope_head_dim"});
        layer.value_length = 0;
    }
    // A key of 8-bit numbers, and its scale.
    const double index = first_count(config, {"index_head_dim"});
    layer.index_bytes = index > 0 ? index + sizeof(float) : 0;
    layer.has_cache = layer.heads > 0 && !network.encoder;
    const double inner = first_count(config, {"intermediate_size", "n_inner", "d_ff", "hidden_dim"},
                                     4 * network.width);
    const double routed =
        (3 * first_count(config, {"moe_intermediate_size"}, inner)) + network.width;
    layer.activations = std::max(3 * inner, used_experts(config) * routed);
    return layer;
}

/// The state is a short convolution's last inputs plus one matrix per head, in the types that vLLM
/// uses.
Layer recurrent_layer(const Metadata& config, double width) {
    const double state = first_count(config, {"linear_key_head_dim", "linear_attn_config.head_dim",
                                              "ssm_state_size", "mamba_d_state", "state_size"});
    double inner = first_count(config, {"linear_num_value_heads", "linear_attn_config.num_heads",
                                        "mamba_num_heads", "mamba_n_heads"}) *
                   first_count(config, {"linear_value_head_dim", "linear_attn_config.head_dim",
                                        "mamba_head_dim", "mamba_d_head"});
    inner = inner > 0 ? inner
                      : width * first_count(config, {"mamba_expand", "expand"}, state > 0 ? 2 : 1);
    const double groups = first_count(
        config,
        {"linear_num_key_heads", "linear_attn_config.num_heads", "n_groups", "mamba_n_groups"});
    const double kernel =
        first_count(config,
                    {"linear_conv_kernel_dim", "linear_attn_config.short_conv_kernel_size",
                     "conv_kernel", "mamba_d_conv", "conv_L_cache"},
                    1);
    const bool is_wide = config.has("linear_attn_config.num_heads") ||
                         config.text("model_type") == "nemotron_h" ||
                         config.text("mamba_ssm_dtype") == "float32";
    const double of_groups = (kernel - 1) * 2 * groups * state * 2;
    // A single group's input matrices cannot be divided among GPUs.
    return {.common_weights = groups == 1 ? 2 * state * width * 2 : 0,
            .state = ((kernel - 1) * inner * 2) + of_groups + (inner * state * (is_wide ? 4 : 2)),
            .common_state = groups == 1 ? of_groups : 0};
}

/// Configs without `layer_types` mark their recurrent layers in many different ways.
bool is_recurrent(const Metadata& config, std::size_t index) {
    const auto number = static_cast<double>(index);
    if (config.has("linear_attn_config.full_attn_layers")) {
        return !holds(config.numbers("linear_attn_config.full_attn_layers"), number + 1);
    }
    if (config.has("full_attn_idxs")) {
        return !holds(config.numbers("full_attn_idxs"), number);
    }
    const auto interval = config.count("full_attention_interval").value_or(0);
    const auto period = config.count("attn_layer_period").value_or(0);
    return (interval > 0 && (index + 1) % interval != 0) ||
           (period > 0 && index % period != config.count("attn_layer_offset"));
}

/// The layer's kind, as `layer_types` would name it.
std::string_view unnamed_kind(const Metadata& config, std::size_t index) {
    const std::string_view letters = config.text("hybrid_override_pattern").value_or("");
    if (index < letters.size() && letters[index] != '*') {
        return letters[index] == 'M' ? "mamba" : "mlp";
    }
    if (is_recurrent(config, index)) {
        return "mamba";
    }
    if (config.has("attention_chunk_size")) {
        const auto interval = config.count("no_rope_layer_interval").value_or(4);
        return interval > 0 && (index + 1) % interval != 0 ? "chunked_attention" : "full_attention";
    }
    const auto pattern = config.count("sliding_window_pattern").value_or(0);
    const bool slides = pattern > 0 ? (index + 1) % pattern != 0
                                    : holds(windowed_types, config.text("model_type").value_or(""));
    return slides ? "sliding_attention" : "full_attention";
}

void set_attention(Layer& layer, const Metadata& config, std::string_view kind, std::size_t index) {
    if (kind == "sliding_attention") {
        layer.window = first_count(config, {"sliding_window"});
    } else if (kind == "chunked_attention") {
        layer.window = first_count(config, {"attention_chunk_size"});
        layer.is_chunked = true;
    } else if (config.has("global_head_dim")) {
        layer.key_length = first_count(config, {"global_head_dim"}, layer.key_length);
        layer.value_length = layer.key_length;
        layer.kv_heads = first_count(config, {"num_global_key_value_heads"}, layer.kv_heads);
    }
    const std::string own = text::format("per_layer_config.{:02}.", index);
    if (const double length = first_count(config, {own + "head_dim"}); length > 0) {
        layer.key_length = length;
        layer.value_length = length;
    }
    layer.kv_heads = first_count(config, {own + "num_key_value_heads"}, layer.kv_heads);
}

/// DeepSeek V4: one vector is both key and value, and only lightly compressed layers have an index.
void compress(Layer& layer, double ratio, double window) {
    layer.compression = ratio;
    layer.window = window;
    layer.value_length = 0;
    layer.index_bytes = ratio == 4 ? layer.index_bytes : 0;
}

}  // namespace

double used_experts(const Metadata& config) {
    return first_count(config, {"num_experts_per_tok", "experts_per_token", "top_k_experts"});
}

void add_layers(Network& network, const Metadata& config, std::size_t count) {
    const Layer attention = attention_layer(config, network);
    Layer recurrent = recurrent_layer(config, network.width);
    recurrent.activations = attention.activations;
    if (attention.heads == 0 && recurrent.state == 0) {
        return;
    }
    const std::string_view type = config.text("model_type").value_or("");
    std::vector<std::string> kinds = config.texts("layer_types");
    kinds = kinds.empty() ? config.texts("layers_block_type") : kinds;
    const std::vector<double> ratios = config.numbers("compress_ratios");
    const double shared = first_count(config, {"num_kv_shared_layers"});
    for (std::size_t index = 0; index < count; ++index) {
        const std::string_view kind =
            index < kinds.size() ? std::string_view(kinds[index]) : unnamed_kind(config, index);
        Layer layer = attention;
        if (text::contains(kind, "mamba") || text::contains(kind, "linear") ||
            text::contains(kind, "conv") || layer.heads == 0 || text::contains(type, "mamba")) {
            layer = recurrent;
        } else if (kind == "mlp" || kind == "moe") {
            layer = {.activations = attention.activations};
        } else if (type == "deepseek_v4") {
            const double named = first_count(config, {text::concat("compress_rates.", kind)});
            compress(layer, index < ratios.size() ? ratios[index] : named,
                     first_count(config, {"sliding_window"}));
        } else {
            set_attention(layer, config, kind, index);
        }
        if (type == "falcon_h1") {
            // Each layer of this model has both attention and a recurrent state.
            layer.state = recurrent.state;
            layer.common_weights = recurrent.common_weights;
            layer.common_state = recurrent.common_state;
        }
        layer.has_cache = layer.has_cache && static_cast<double>(count - index) > shared;
        network.layers.push_back(layer);
    }
}

void size_heads_by_tensors(Network& network, const Metadata& config, const Weights& weights) {
    const bool has_length = first_count(config, {"head_dim", "attention_head_dim", "kv_channels",
                                                 "d_kv", "kv_lora_rank"}) > 0;
    const bool has_count = first_count(config, {"num_key_value_heads", "num_kv_heads", "n_head_kv",
                                                "multi_query_group_num"}) > 0;
    const bool by_block = config.has("block_configs");
    const auto widths = key_widths(weights, network.width);
    bool is_assumed = false;
    for (std::size_t index = 0; index < network.layers.size(); ++index) {
        Layer& layer = network.layers[index];
        const auto found = widths.find(index);
        if (!layer.has_cache || layer.is_latent()) {
            continue;
        }
        if (found == widths.end()) {
            layer.has_cache = !by_block || widths.empty();
            is_assumed = is_assumed || (layer.has_cache && !has_length);
        } else if (!has_count) {
            layer.kv_heads = std::ceil(found->second / std::max(layer.key_length, 1.0));
        } else if (!has_length) {
            layer.key_length = std::ceil(found->second / layer.kv_heads);
            layer.value_length = first_count(config, {"v_head_dim"}, layer.key_length);
        }
    }
    if (is_assumed) {
        network.notes.emplace_back(
            "config.json gives no head_dim, so berth assumes the hidden size divided by the number "
            "of heads");
    }
    if (by_block && !has_count && widths.empty()) {
        network.notes.emplace_back(
            "berth does not read block_configs, so it assumes a cache for every head of every "
            "layer, which is probably far too much");
    }
}

}  // namespace berth::models
