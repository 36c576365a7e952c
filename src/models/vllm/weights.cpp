#include "models/vllm/weights.hpp"

#include "models/memory/config_defaults.hpp"

#include <algorithm>

namespace berth::models::vllm {
namespace {

/// The factor by which the MXFP4 kernels' padding grows a slice of the experts.
double experts_padding(const Metadata& config, double gpus, const Device* gpu) {
    const double width = first_count(config, {"hidden_size"});
    const double inner = first_count(config, {"moe_intermediate_size", "intermediate_size"}) / gpus;
    if (config.text("quantization_config.quant_method") != "mxfp4" || gpu == nullptr ||
        width * inner == 0) {
        return 1;
    }
    const bool is_hopper = gpu->compute_capability == ComputeCapability{9, 0};
    const double padded =
        is_hopper ? width * round_up(inner, 64) : round_up(width, 256) * round_up(inner, 128);
    return padded / (width * inner);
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

double weights_slice(const ModelVariant& variant, double gpus, const Device* first) {
    const Network& network = variant.network;
    const double padding = experts_padding(variant.header.model.metadata, gpus, first);
    // All GPUs together hold some weights several times.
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
