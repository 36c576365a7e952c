// The settings that vLLM refuses to start with:
// - A sequence longer than the least of the config's limits, times the factor of a linear or
//   dynamic `rope_scaling`. YaRN adds nothing. An embedder's sentence_bert_config.json overrides
//   the config.
// - A number of GPUs that does not divide the heads, the feed-forward width and the vocabulary. The
//   number must also divide the KV heads, or be a multiple of them.
// - A slice that cuts a group of weights that share a scale, except under GPTQ. If only an expert's
//   group would be cut, berth's command gives each GPU whole experts instead.
// - A GPU below compute capability 7.5. MXFP4 needs 8.0, and sparse attention needs 9.0. An FP8
//   cache needs 8.0, or 8.9 for latent attention, gpt-oss, Gemma 4 and unusual head sizes.
//
// Below 8.0, Gemma 2, Gemma 3 and GLM-4 run in 32 bits. berth never combines GPUs that have
// bfloat16 with GPUs that lack it.
#include "models/vllm/support.hpp"

#include "models/memory/config_defaults.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace berth::models::vllm {
namespace {

using Name = std::string_view;

constexpr ComputeCapability turing{7, 5};
constexpr ComputeCapability ampere{8, 0};
constexpr ComputeCapability ada{8, 9};
constexpr ComputeCapability hopper{9, 0};

/// For these types, max_position_embeddings already includes `factor`.
constexpr auto unstretched_ropes =
    std::to_array<Name>({"su", "longrope", "llama3", "yarn", "deepseek_yarn",
                         "deepseek_llama_scaling", "proportional"});

constexpr auto overflowing_types =
    std::to_array<Name>({"gemma2", "gemma3", "gemma3_text", "glm4", "shieldgemma2"});

constexpr auto methods_from_ampere =
    std::to_array<Name>({"mxfp4", "fbgemm_fp8", "experts_int8", "modelopt"});

Name type_of(const Metadata& config) {
    return config.text("model_type").value_or("");
}

Name method_of(const Metadata& config) {
    return config.text("quantization_config.quant_method").value_or("");
}

double rope_factor(const Metadata& config) {
    for (const Name prefix : {"rope_scaling.", "rope_parameters."}) {
        const auto key = [&](Name name) { return text::concat(prefix, name); };
        const Name type =
            config.text(key("rope_type")).value_or(config.text(key("type")).value_or(""));
        if (config.has(key("factor")) && !holds(unstretched_ropes, type) &&
            !type_of(config).starts_with("gemma3")) {
            return config.number(key("factor")).value_or(1);
        }
    }
    return 1;
}

bool is_multiple(double whole, double part) {
    return std::fmod(whole, part) == 0;
}

/// How many weights of a row share a scale. A slice must hold whole groups, except under GPTQ,
/// whose kernels pad them.
double scale_group(const Metadata& config) {
    const std::string compressed = "quantization_config.config_groups.group_0.weights.";
    for (const std::string& key :
         {std::string("quantization_config.weight_block_size"), compressed + "block_structure"}) {
        if (const std::vector<double> block = config.numbers(key); !block.empty()) {
            return std::max(block.back(), 1.0);
        }
    }
    if (method_of(config) == "awq") {
        return first_count(
            config, {"quantization_config.group_size", "quantization_config.q_group_size"}, 1);
    }
    return first_count(config, {compressed + "group_size"}, 1);
}

bool heads_divide(const Layer& layer, double gpus) {
    const double fewer = std::max(std::min(layer.kv_heads, gpus), 1.0);
    return is_multiple(layer.heads, gpus) && is_multiple(std::max(layer.kv_heads, gpus), fewer);
}

/// On Ampere, only FlashInfer reads an 8-bit cache. It supports four head sizes, one size per
/// model, and no attention sinks.
bool suits_flashinfer(const ModelVariant& variant) {
    constexpr std::array head_sizes{64.0, 128.0, 256.0, 512.0};
    const Name type = type_of(variant.header.model.metadata);
    return type != "gpt_oss" && !type.starts_with("gemma4") &&
           std::ranges::all_of(variant.network.layers, [&](const Layer& layer) {
               return !layer.has_cache ||
                      (!layer.is_latent() && holds(head_sizes, layer.key_length));
           });
}

std::pair<int, int> major_and_minor(Name version) {
    const auto [major, rest] = text::cut(version, '.');
    return {text::integer<int>(major).value_or(0),
            text::integer<int>(text::cut(rest, '.').first).value_or(0)};
}

}  // namespace

std::optional<std::uint64_t> longest_sequence(const Metadata& config) {
    double longest = HUGE_VAL;
    for (const Name key :
         {"max_position_embeddings", "n_positions", "max_seq_len", "seq_length",
          "max_target_positions", "max_sequence_length", "max_seq_length", "seq_len"}) {
        longest = std::min(longest, first_count(config, {key}, HUGE_VAL));
    }
    const double stated = first_count(config, {"model_max_length"});
    longest = stated > 0 ? stated : longest;
    longest = std::min(longest, first_count(config, {"tokenizer.model_max_length"}, HUGE_VAL));
    longest = first_count(config, {"sentence_bert.max_seq_length"}, longest * rope_factor(config));
    if (!std::isfinite(longest)) {
        return std::nullopt;
    }
    return to_bytes(std::floor(std::max({longest, stated, 1.0}))).count();
}

std::string missing_feature(const ModelVariant& variant, const ModelOptions& options,
                            const Device& gpu) {
    if (!gpu.reachable_by(Accelerator::cuda) || !gpu.compute_capability) {
        return {};
    }
    const Metadata& config = variant.header.model.metadata;
    if (gpu.compute_capability < turing) {
        const bool is_volta = gpu.compute_capability >= ComputeCapability{7, 0};
        return text::format("vLLM {} needs compute capability 7.5{}", release,
                            is_volta ? ", though older releases ran on 7.0" : "");
    }
    if (gpu.compute_capability < ampere && holds(methods_from_ampere, method_of(config)) &&
        config.text("quantization_config.quant_algo") != "NVFP4") {
        return text::format("{} needs compute capability 8.0", method_of(config));
    }
    const bool is_sparse = std::ranges::any_of(
        variant.network.layers, [](const Layer& layer) { return layer.index_bytes > 0; });
    if (gpu.compute_capability < hopper && is_sparse) {
        return "sparse attention needs compute capability 9.0";
    }
    const ComputeCapability for_8_bits = suits_flashinfer(variant) ? ampere : ada;
    if (gpu.compute_capability < for_8_bits && options.kv_type.starts_with("fp8")) {
        return text::format("--kv-type {} needs compute capability {}.{} for this model",
                            options.kv_type, for_8_bits.major, for_8_bits.minor);
    }
    return {};
}

bool needs_32_bits(const Metadata& config, const Device& gpu) {
    return gpu.compute_capability && gpu.compute_capability < ampere &&
           holds(overflowing_types, type_of(config));
}

bool divides_among(const ModelVariant& variant, double gpus) {
    if (gpus < 2) {
        return true;
    }
    const Metadata& config = variant.header.model.metadata;
    const double inner = first_count(config, {"intermediate_size", "n_inner", "ffn_dim"});
    const double experts_inner = first_count(config, {"moe_intermediate_size"});
    const double recurrent_heads =
        first_count(config, {"linear_num_key_heads", "linear_attn_config.num_heads",
                             "mamba_num_heads", "mamba_n_heads"});
    return is_multiple(inner, gpus * scale_group(config)) && is_multiple(experts_inner, gpus) &&
           is_multiple(recurrent_heads, gpus) &&
           is_multiple(round_up(variant.network.vocabulary, 64), gpus) &&
           std::ranges::all_of(variant.network.layers,
                               [&](const Layer& layer) { return heads_divide(layer, gpus); });
}

bool needs_whole_experts(const Metadata& config, double gpus) {
    return gpus > 1 && scale_group(config) > 1 && method_of(config) != "awq" &&
           !is_multiple(first_count(config, {"moe_intermediate_size"}), gpus * scale_group(config));
}

bool share_a_type(std::span<const Device* const> gpus) {
    const auto lacks_bfloat16 = [](const Device* gpu) {
        return gpu->compute_capability && gpu->compute_capability < ampere;
    };
    return std::ranges::all_of(gpus, lacks_bfloat16) || std::ranges::none_of(gpus, lacks_bfloat16);
}

bool is_before(std::string_view version, std::string_view other) {
    return major_and_minor(version) < major_and_minor(other);
}

}  // namespace berth::models::vllm
