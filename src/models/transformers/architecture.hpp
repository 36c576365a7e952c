// A model as transformers builds it from its config.
#pragma once

#include "models/header.hpp"

#include <array>

namespace berth::models::torch {

enum class Norm : std::uint8_t {
    rms,
    rms_in_32_bits,  ///< It applies its weight before it casts back.
    layer,
};

/// Where a layer has its norms.
enum class Layout : std::uint8_t {
    before,
    before_and_after,
    after,      ///< On each branch, before it is added.
    after_sum,  ///< As in BERT.
    parallel,   ///< Attention and the feed-forward part both read the layer's input.
    parallel_with_one_norm,
};

enum class QueryNorm : std::uint8_t { none, each_head, all_heads };
enum class Head : std::uint8_t { next_token, masked_token, classifier };

/// The names of a layer's linear modules. An empty name means that the module is absent, or fused
/// into the previous one.
struct Names {
    std::string_view query{};
    std::string_view key{};
    std::string_view value{};
    std::string_view attention_out{};
    std::string_view gate{};
    std::string_view up{};
    std::string_view down{};
};

struct Family {
    std::string_view type{};
    Names names{};
    Norm norm = Norm::rms;
    Layout layout = Layout::before;
    QueryNorm query_norm = QueryNorm::none;
    bool learns_positions = false;
    bool is_verified = true;
};

/// Layers with the same allocation pattern.
struct LayerGroup {
    bool has_window = false;
    bool has_experts = false;
    double count = 0;
};

struct Architecture {
    Family family{};
    Head head{};
    std::vector<LayerGroup> layers{};
    double width = 0;
    double heads = 0;
    double kv_heads = 0;
    double head_length = 0;
    double inner = 0;
    double vocabulary = 0;
    double positions = 0;
    double window = 0;

    double experts = 0;
    double used_experts = 0;
    double expert_inner = 0;
    double shared_expert_inner = 0;

    bool is_tied = false;
    bool has_unfused_gelu = false;
    bool caps_scores = false;
    bool caps_logits = false;
    bool drops_scores = false;
    bool drops_branches = false;
    bool drops_embeddings = false;
    bool is_in_4_bits = false;  ///< Whether bitsandbytes has quantised the checkpoint.

    /// Parameters in the checkpoint that the config's model does not use, such as an image encoder.
    double idle_parameters = 0;
    double adapter_bytes = 0;

    [[nodiscard]] bool is_encoder() const { return family.layout == Layout::after_sum; }
};

/// Empty if the type is unknown and its tensors are not like Llama's, or if the config lacks a
/// size.
std::optional<Architecture> architecture_of(const Weights& weights);

bool is_known_type(std::string_view model_type);

/// The names of the model's linear modules, as used in LoRA targets.
std::vector<std::string_view> linear_names(const Architecture& model);

/// Matches as peft does: the whole name, or a suffix that follows a dot.
bool is_named(std::string_view name, std::string_view target);

}  // namespace berth::models::torch
