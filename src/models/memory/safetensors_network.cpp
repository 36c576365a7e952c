// Reads a model's shape from its config.json, as vLLM does.
//
// A multimodal model's shape is in its `text_config`, and Mistral's may be in params.json. A
// missing value comes from transformers' defaults (for Gemma), or else from the shapes of `k_proj`
// and `embed_tokens`. Failing those, a head's size is the width divided by the number of heads. A
// model type with no rule of its own is sized as plain attention. The answer's assumptions mention
// those last two cases.
#include "models/kind.hpp"
#include "models/memory/config_defaults.hpp"
#include "models/memory/config_layers.hpp"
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

/// Whether tensor parallelism copies the whole tensor to each GPU.
bool is_common(const Tensor& tensor) {
    return has_any(tensor.name,
                   {"norm", ".gate.weight", "router", "q_a_proj", "kv_a_proj", ".indexer.",
                    "f_a_proj", "g_a_proj", "per_layer_input_gate", "per_layer_projection.", "wpe.",
                    "embed_positions", "position_embeddings"});
}

void add_to_layer(Layer& layer, const Tensor& tensor) {
    const auto bytes = static_cast<double>(tensor.bytes);
    layer.weights += bytes;
    if (text::contains(tensor.name, ".experts.")) {
        layer.experts += bytes;
    } else if (is_common(tensor)) {
        layer.common_weights += bytes;
    } else if (has_any(tensor.name, {".k_proj.", ".v_proj."})) {
        layer.kv_weights += bytes;
    }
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
            add_to_layer(network.layers[index], tensor);
            in_experts += text::contains(name, ".experts.") ? count : 0;
        } else if (has_any(name, {"embed_tokens", "embeddings.", "wte."})) {
            network.input += bytes;
        } else {
            network.output += bytes;
            network.common += is_common(tensor) ? bytes : 0;
        }
    }
    if (skipped > 0) {
        network.notes.push_back(text::format(
            "the multi-token prediction layers ({}) are not loaded", to_string(to_bytes(skipped))));
    }
    network.tied = has_output ? 0 : network.input;
    count_parameters(network, parameters, in_experts);
}

/// Whether the tensors confirm the layer structure that berth inferred from the config.
bool has_known_parts(const Weights& weights) {
    return std::ranges::any_of(weights.tensors, [](const Tensor& tensor) {
        return has_any(tensor.name, {"k_proj", "kv_proj", "kv_a_proj", "qkv", "query_key_value",
                                     "c_attn", "W_pack", "attention.wk", "attn.wk", "self.key",
                                     "attn.k.", "mixer.", "mamba."});
    });
}

/// Tells the user about the assumption, because a different structure would need a different cache.
void note_plain_rule(Network& network, Key type) {
    const auto is_plain = [](const Layer& layer) { return !layer.is_latent() && layer.state == 0; };
    if (!torch::is_known_type(type) && std::ranges::all_of(network.layers, is_plain)) {
        network.notes.push_back(
            text::format("berth has no rule for the type '{}'; its tensors look like plain "
                         "attention, so it is sized as plain attention",
                         text::excerpt(type)));
    }
}

/// Each sequence also keeps the keys and values of the encoder's whole output.
void add_whisper_decoder(Network& network, const Metadata& config) {
    const double count = std::min(first_count(config, {"decoder_layers"}), max_layers);
    add_layers(network, config, static_cast<std::size_t>(count));
    network.has_cross_attention = true;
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
        first_count(config, {"num_hidden_layers", "n_layer", "n_layers", "num_layers"},
                    static_cast<double>(config.texts("layers_block_type").size()));
    const bool is_understood = network.encoder || torch::is_known_type(type) ||
                               type == "deepseek_v4" || has_known_parts(weights);
    if (type == "whisper") {
        add_whisper_decoder(network, config);
    } else if (count <= max_layers && network.width > 0 && is_understood) {
        add_layers(network, config, static_cast<std::size_t>(count));
        size_heads_by_tensors(network, config, weights);
    }
    if (!network.layers.empty()) {
        network.accuracy = Accuracy::approximate;
        note_plain_rule(network, type);
    } else if (count > 0 && !is_understood) {
        network.notes.emplace_back(
            "berth does not recognise this model's layers, so only the weights are sized");
    } else {
        network.notes.emplace_back(
            "no config.json gives the model's layers, width and heads, so only the weights are "
            "sized");
    }
    add_checkpoint(network, config, weights);
    return network;
}

}  // namespace berth::models
