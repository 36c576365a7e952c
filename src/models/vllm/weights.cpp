#include "models/vllm/weights.hpp"

#include "models/memory/config_defaults.hpp"

#include <algorithm>
#include <numeric>

namespace berth::models::vllm {
namespace {

/// The multiple to which the kernels for 16-bit experts pad their inner width.
double experts_tile(int generation) {
    if (generation == 10) {
        return 128;
    }
    return generation == 9 ? 32 : 1;
}

/// If a slice would cut a group of weights, the groups are halved until none is cut. Each half gets
/// a copy of the scale.
double with_repeated_scales(const Metadata& config, double inner) {
    const auto group = config.count("quantization_config.group_size").value_or(0);
    if (group == 0) {
        return 1;
    }
    const auto smaller = std::gcd(group, to_bytes(inner).count());
    const double bits = first_count(config, {"quantization_config.bits"}, 4);
    const double scale_bits = config.flag("quantization_config.sym") == true ? 16 : 16 + bits;
    return (bits + (scale_bits / static_cast<double>(smaller))) /
           (bits + (scale_bits / static_cast<double>(group)));
}

/// The factor by which padding grows a slice of the experts. Each card has its own kernels.
double experts_padding(const Metadata& config, double gpus, int generation) {
    const double width = first_count(config, {"hidden_size"});
    const double inner = first_count(config, {"moe_intermediate_size", "intermediate_size"}) / gpus;
    if (generation == 0 || width * inner == 0) {
        return 1;
    }
    const auto method = config.text("quantization_config.quant_method");
    if (method == "mxfp4") {
        return generation == 9 ? round_up(inner, 64) / inner
                               : round_up(width, 256) * round_up(inner, 128) / (width * inner);
    }
    if (method == "awq" || method == "gptq") {
        return with_repeated_scales(config, inner);
    }
    const double least = gpus > 1 && config.text("model_type") == "kimi_linear" ? 256 : 0;
    // Those kernels need a router whose shares add up to one.
    const bool is_tiled = !method && (generation != 10 || config.flag("norm_topk_prob") != false);
    return std::max(round_up(inner, is_tiled ? experts_tile(generation) : 1), least) / inner;
}

}  // namespace

bool narrow_to_16_bits(Header& header) {
    if (header.quantization != "F32" || !header.model.metadata.has("model_type")) {
        return false;
    }
    for (Tensor& tensor : header.model.tensors) {
        tensor.bytes /= tensor.type == "F32" ? 2U : 1U;
    }
    return true;
}

void drop_unused_tensors(Weights& weights) {
    const Metadata& config = weights.metadata;
    const bool is_tied = config.flag("tie_word_embeddings") == true &&
                         std::ranges::any_of(weights.tensors, [](const Tensor& tensor) {
                             return tensor.name.ends_with("embed_tokens.weight");
                         });
    const bool has_zeros = config.flag("quantization_config.sym") != true;
    const bool has_order = config.flag("quantization_config.desc_act") != false;
    std::erase_if(weights.tensors, [&](const Tensor& tensor) {
        return (is_tied && tensor.name.ends_with("lm_head.weight")) ||
               (!has_zeros && tensor.name.ends_with(".qzeros")) ||
               (!has_order && tensor.name.ends_with(".g_idx"));
    });
}

double weights_slice(const ModelVariant& variant, double gpus, int generation) {
    const Network& network = variant.network;
    const double padding = experts_padding(variant.header.model.metadata, gpus, generation);
    // Some weights are copied to several GPUs.
    double all = network.weights() + (network.common * (gpus - 1));
    for (const Layer& layer : network.layers) {
        const double kv_copies =
            layer.is_latent() || layer.kv_heads == 0 ? 1 : std::max(gpus / layer.kv_heads, 1.0);
        all += (layer.common_weights * (gpus - 1)) + (layer.kv_weights * (kv_copies - 1)) +
               (layer.experts * (padding - 1));
    }
    return all / gpus;
}

}  // namespace berth::models::vllm
