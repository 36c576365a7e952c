// Reads a model's shape from its config.json, as vLLM does.
#include "models/kind.hpp"
#include "models/memory/config_defaults.hpp"
#include "models/memory/network.hpp"
#include "models/transformers/architecture.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace berth::models {
namespace {

using Key = std::string_view;
using KeyList = std::initializer_list<Key>;

bool has_any(Key whole, KeyList parts) {
    return std::ranges::any_of(parts, [&](Key part) { return text::contains(whole, part); });
}

double used_experts(const Metadata& config) {
    return first_count(config, {"num_experts_per_tok", "experts_per_token", "top_k_experts"});
}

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
    layer.has_cache = layer.heads > 0 && !network.encoder;
    const double inner = first_count(config, {"intermediate_size", "n_inner", "d_ff", "hidden_dim"},
                                     4 * network.width);
    const double routed =
        (3 * first_count(config, {"moe_intermediate_size"}, inner)) + network.width;
    layer.activations = std::max(3 * inner, used_experts(config) * routed);
    return layer;
}

/// For one layer and one sequence, at four bytes a number, the most that vLLM uses.
double state_bytes(const Metadata& config, double width) {
    const double state = first_count(
        config, {"linear_key_head_dim", "ssm_state_size", "mamba_d_state", "state_size"});
    double inner =
        first_count(config, {"linear_num_value_heads", "mamba_num_heads", "mamba_n_heads"}) *
        first_count(config, {"linear_value_head_dim", "mamba_head_dim", "mamba_d_head"});
    inner = inner > 0 ? inner
                      : width * first_count(config, {"mamba_expand", "expand"}, state > 0 ? 2 : 1);
    const double groups =
        first_count(config, {"linear_num_key_heads", "n_groups", "mamba_n_groups"});
    const double kernel = first_count(
        config, {"linear_conv_kernel_dim", "conv_kernel", "mamba_d_conv", "conv_L_cache"}, 1);
    return (((kernel - 1) * (inner + (2 * groups * state))) + (inner * state)) * sizeof(float);
}

/// One of "mamba", "mlp", "full_attention" and the like for each layer; empty where none is named.
std::vector<std::string> layer_kinds(const Metadata& config, std::size_t count) {
    std::vector<std::string> kinds = config.texts("layer_types");
    kinds = kinds.empty() ? config.texts("layers_block_type") : kinds;
    const Key pattern = config.text("hybrid_override_pattern").value_or("");
    const auto interval = config.count("full_attention_interval").value_or(0);
    const auto period = config.count("attn_layer_period").value_or(0);
    for (std::size_t index = kinds.size(); index < count; ++index) {
        const char letter = index < pattern.size() ? pattern[index] : '*';
        const bool recurrent = letter == 'M' || (interval > 0 && (index + 1) % interval != 0) ||
                               (period > 0 && index % period != config.count("attn_layer_offset"));
        const char* other = letter == '*' ? "" : "mlp";
        kinds.emplace_back(recurrent ? "mamba" : other);
    }
    return kinds;
}

void add_layers(Network& network, const Metadata& config, std::size_t count) {
    const Layer attention = attention_layer(config, network);
    const double state = state_bytes(config, network.width);
    if (attention.heads == 0 && state == 0) {
        return;
    }
    const std::vector<std::string> kinds = layer_kinds(config, count);
    const double shared = first_count(config, {"num_kv_shared_layers"});
    for (std::size_t index = 0; index < count; ++index) {
        Layer layer = attention;
        const Key kind = kinds[index];
        const bool recurrent = has_any(kind, {"mamba", "linear", "conv"}) || layer.heads == 0 ||
                               text::contains(config.text("model_type").value_or(""), "mamba");
        if (recurrent || kind == "mlp" || kind == "moe") {
            layer = {.state = recurrent ? state : 0, .activations = attention.activations};
        } else if (kind == "sliding_attention") {
            layer.window = first_count(config, {"sliding_window"});
        } else if (config.has("global_head_dim")) {
            layer.key_length = first_count(config, {"global_head_dim"}, layer.key_length);
            layer.value_length = layer.key_length;
            layer.kv_heads = first_count(config, {"num_global_key_value_heads"}, layer.kv_heads);
        }
        layer.has_cache = layer.has_cache && static_cast<double>(count - index) > shared;
        network.layers.push_back(layer);
    }
}

/// Where the config does not give the heads' length or number, the keys' matrices do.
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
            "config.json gives no head_dim, so a head is the width divided by their number");
    }
    if (by_block && !has_count && widths.empty()) {
        network.notes.emplace_back(
            "block_configs is not read, so each head of each layer is given a cache, which is "
            "likely far too much");
    }
}

/// Quantised checkpoints pack several weights into each number, and keep scales beside them.
double parameters_of(const Tensor& tensor, double bits) {
    const Key name = tensor.name;
    if (has_any(name, {".qzeros", "scales", ".g_idx", "_scale", ".weight_shape", "_zero_point",
                       ".biases", "absmax", "quant_map", "quant_state"})) {
        return 0;
    }
    // MLX packs into U32, and bitsandbytes into one column of bytes.
    const bool packed =
        has_any(name, {".qweight", ".weight_packed"}) || name.ends_with("_blocks") ||
        tensor.type == "U32" ||
        (tensor.type == "U8" && tensor.shape.size() == 2 && tensor.shape.back() == 1);
    return packed ? static_cast<double>(tensor.bytes) * 8 / bits
                  : static_cast<double>(tensor.elements());
}

void add_checkpoint(Network& network, const Metadata& config, const Weights& weights) {
    const double with_draft = static_cast<double>(network.layers.size()) +
                              first_count(config, {"num_nextn_predict_layers"});
    double skipped = 0;
    const double bits =
        first_count(config,
                    {"quantization.bits", "quantization_config.bits", "quantization_config.w_bit",
                     "quantization_config.config_groups.group_0.weights.num_bits"},
                    4);
    double parameters = 0;
    double in_experts = 0;
    bool has_output = network.encoder;
    for (const Tensor& tensor : weights.tensors) {
        const Key name = tensor.name;
        const auto bytes = static_cast<double>(tensor.bytes);
        const std::size_t index = layer_after(name, "layers.").value_or(SIZE_MAX);
        const bool after_last =
            index >= network.layers.size() && static_cast<double>(index) < with_draft;
        const bool is_draft =
            after_last || name.starts_with("mtp.") || has_any(name, {".mtp.", ".mtp_layers."});
        if (is_draft && !network.layers.empty() && !is_of_tower(name)) {
            skipped += bytes;
            continue;
        }
        const double count = parameters_of(tensor, bits);
        parameters += count;
        has_output =
            has_output || has_any(name, {"lm_head", "embed_out"}) || name == "output.weight";
        if (is_of_tower(name)) {
            network.projector.weights += bytes;
        } else if (index < network.layers.size()) {
            const bool routed = text::contains(name, ".experts.");
            network.layers[index].weights += bytes;
            network.layers[index].experts += routed ? bytes : 0;
            in_experts += routed ? count : 0;
        } else if (has_any(name, {"embed_tokens", "embeddings.", "wte."})) {
            network.input += bytes;
        } else {
            network.output += bytes;
        }
    }
    if (skipped > 0) {
        network.notes.push_back(text::format(
            "the multi-token prediction layers ({}) are not loaded", to_string(to_bytes(skipped))));
    }
    network.tied = has_output ? 0 : network.input;
    count_parameters(network, parameters, in_experts);
}

/// Whether the tensors show the parts that the config's layers are taken to have.
bool has_known_parts(const Weights& weights) {
    return std::ranges::any_of(weights.tensors, [](const Tensor& tensor) {
        return has_any(tensor.name, {"k_proj", "kv_proj", "kv_a_proj", "qkv", "query_key_value",
                                     "c_attn", "W_pack", "attention.wk", "attn.wk", "self.key",
                                     "attn.k.", "mixer.", "mamba."});
    });
}

/// Never silently: another shape would have another cache.
void note_plain_rule(Network& network, Key type) {
    const auto is_plain = [](const Layer& layer) { return !layer.is_latent() && layer.state == 0; };
    if (!torch::is_known_type(type) && std::ranges::all_of(network.layers, is_plain)) {
        network.notes.push_back(
            text::format("berth has no rule for the type '{}'; its tensors are those of plain "
                         "attention, so it is sized as that",
                         text::excerpt(type)));
    }
}

/// Each sequence also keeps the keys and values of all that the encoder has heard.
void add_whispers_decoder(Network& network, const Metadata& config) {
    const double count = std::min(first_count(config, {"decoder_layers"}), max_layers);
    add_layers(network, config, static_cast<std::size_t>(count));
    for (Layer& layer : network.layers) {
        layer.state = 2 * network.width * 2 * first_count(config, {"max_source_positions"});
    }
}

Network network_without_layers(const Header& header, const Metadata& config) {
    constexpr std::array formats{"gguf", "safetensors", "pytorch", "onnx"};
    Network network{.facts = {.format = formats.at(static_cast<std::size_t>(header.format)),
                              .kind = header.is_pipeline ? ModelKind::pipeline : kind_of(config)}};
    if (const auto type = config.text(header.is_pipeline ? "_class_name" : "model_type")) {
        network.facts.architecture = *type;
    }
    if (const double trained =
            first_count(config, {"max_position_embeddings", "n_positions", "max_sequence_length",
                                 "seq_length", "max_target_positions"});
        trained > 0 && network.facts.kind != ModelKind::vision) {
        network.facts.trained_context = static_cast<std::uint64_t>(trained);
        network.rope_context = stretched_context(config, trained);
    }
    network.embeds = network.facts.kind != ModelKind::generator;
    return network;
}

}  // namespace

Network weights_network(const Header& header, const ModelOptions& options) {
    const Metadata config = completed_config(header.model);
    Network network = network_without_layers(header, config);
    add_checkpoint(network, config, header.model);
    for (const Tensor& tensor : header.model.tensors) {
        const auto stored = static_cast<double>(tensor.bytes);
        const auto count = static_cast<double>(tensor.elements());
        if (tensor.type != "F32" && tensor.type != "F16" && tensor.type != "BF16") {
            continue;
        }
        if (options.train == TrainMethod::qlora) {
            network.output += (count / 2) - stored;
        } else if (options.dtype) {
            network.output += (count * (options.dtype == Dtype::fp32 ? 4 : 2)) - stored;
        } else if (header.format != Format::onnx) {
            network.narrowable += stored - (count * 2);
        }
    }
    return network;
}

Network safetensors_network(const Header& header) {
    const Weights& weights = header.model;
    const Metadata config = completed_config(weights);
    const Key type = config.text("model_type").value_or("");
    Network network = network_without_layers(header, config);
    network.width = first_count(config, {"hidden_size", "n_embd", "d_model", "dim"});
    network.vocabulary = first_count(config, {"vocab_size", "padded_vocab_size"});
    network.encoder = has_any(type, {"bert", "mpnet", "electra"});
    const double experts =
        first_count(config, {"num_local_experts", "n_routed_experts", "num_experts"});
    if (experts > 0 && used_experts(config) > 0) {
        network.active_share = std::min(used_experts(config) / experts, 1.0);
    }

    const double count =
        first_count(config, {"num_hidden_layers", "n_layer", "n_layers", "num_layers"});
    const bool is_understood =
        network.encoder || torch::is_known_type(type) || has_known_parts(weights);
    if (type == "whisper") {
        add_whispers_decoder(network, config);
    } else if (count <= max_layers && network.width > 0 && is_understood) {
        add_layers(network, config, static_cast<std::size_t>(count));
        size_heads_by_tensors(network, config, weights);
    }
    if (!network.layers.empty()) {
        network.accuracy = Accuracy::approximate;
        note_plain_rule(network, type);
    } else if (count > 0 && !is_understood) {
        network.notes.emplace_back(
            "its layers are of no kind that berth knows, so only the weights are sized");
    } else {
        network.notes.emplace_back(
            "no config.json gives its layers, width and heads, so only the weights are sized");
    }
    add_checkpoint(network, config, weights);
    return network;
}

}  // namespace berth::models
