#include "models/quant/conversion.hpp"

#include "models/engine.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth::models::quant {
namespace {

using Count = std::uint64_t;

/// Keeps any product of three sizes from overflowing.
constexpr Count longest_side = 1U << 20U;

enum class Layout : std::uint8_t { plain, fused, latent, delta_net, gemma4, mamba };

struct Family {
    std::string_view model_type;
    std::string_view architecture;
    Layout layout = Layout::plain;
    bool has_window = false;  ///< Whether llama.cpp uses the config's sliding window.
};

constexpr auto families = std::to_array<Family>({
    {"deepseek_v3", "deepseek2", Layout::latent},
    {"gemma2", "gemma2", Layout::plain, true},
    {"gemma3_text", "gemma3", Layout::plain, true},
    {"gemma4_text", "gemma4", Layout::gemma4, true},
    {"gemma4_unified_text", "gemma4", Layout::gemma4, true},
    {"glm4_moe", "glm4moe"},
    {"glm4_moe_lite", "deepseek2", Layout::latent},
    {"gpt_oss", "gpt-oss", Layout::plain, true},
    {"granite", "granite"},
    {"kimi_k2", "deepseek2", Layout::latent},
    {"llama", "llama"},
    {"llama4_text", "llama4"},
    {"minimax_m2", "minimax-m2"},
    {"ministral3", "mistral3"},
    {"mistral", "llama"},
    {"mixtral", "llama"},
    {"nemotron_h", "nemotron_h_moe", Layout::mamba},
    {"olmo2", "olmo2"},
    {"olmo3", "olmo2", Layout::plain, true},
    {"phi3", "phi3", Layout::fused},
    {"qwen2", "qwen2"},
    {"qwen3", "qwen3"},
    {"qwen3_5_moe_text", "qwen35moe", Layout::delta_net},
    {"qwen3_5_text", "qwen35", Layout::delta_net},
    {"qwen3_moe", "qwen3moe"},
    {"qwen3_next", "qwen3next", Layout::delta_net},
});

class Converter {
public:
    Converter(const Metadata& config, const Family& family)
        : config_(config),
          family_(family),
          layer_types_(config.texts("layer_types")),
          layers_(size({"num_hidden_layers"})),
          width_(size({"hidden_size"})),
          heads_(size({"num_attention_heads"})),
          kv_heads_(size({"num_key_value_heads"}, heads_)),
          head_(size({"head_dim"}, width_ / std::max<Count>(heads_, 1))),
          inner_(size({"intermediate_size_mlp", "intermediate_size"})),
          experts_(size({"num_local_experts", "n_routed_experts", "num_experts"})),
          expert_inner_(size({"moe_intermediate_size", "intermediate_size"})),
          shared_inner_(
              size({"shared_expert_intermediate_size", "moe_shared_expert_intermediate_size"},
                   expert_inner_ * size({"n_shared_experts"}, is("llama4") ? 1 : 0))),
          dense_layers_(size({"first_k_dense_replace"})),
          expert_step_(size({"interleave_moe_layer_step", "decoder_sparse_step"}, 1)) {}

    Weights convert() && {
        const Count vocabulary = size({"vocab_size"});
        if (layers_ == 0 || static_cast<double>(layers_) > max_layers || width_ == 0 ||
            heads_ == 0 || vocabulary == 0) {
            refuse_options("--quant needs the layers, width, heads and vocabulary in config.json");
        }
        set_general_keys();
        file_.tensors.reserve(layers_ * 16);
        matrix("token_embd", {width_, vocabulary});
        if (config_.flag("tie_word_embeddings") != true) {
            matrix("output", {width_, vocabulary});
        }
        if (const Count each = size({"hidden_size_per_layer_input"}); each > 0) {
            set("embedding_length_per_layer_input", each);
            matrix("per_layer_token_embd", {each * layers_, vocabulary});
            matrix("per_layer_model_proj", {width_, each * layers_});
        }
        floats("output_norm", {width_});
        for (Count index = 0; index < layers_; ++index) {
            prefix_ = text::concat("blk.", std::to_string(index), ".");
            add_block(index);
        }
        for (auto& [key, values] : by_layer_) {
            file_.metadata.values[full_key(key)] = std::move(values);
        }
        return std::move(file_);
    }

private:
    [[nodiscard]] bool is(std::string_view architecture) const {
        return family_.architecture == architecture;
    }

    /// The value of the first of these keys that the config has.
    [[nodiscard]] Count size(std::initializer_list<std::string_view> keys,
                             Count fallback = 0) const {
        for (const std::string_view key : keys) {
            const Count value = config_.count(key).value_or(0);
            if (value > longest_side) {
                refuse_options(text::format("{} in config.json is over {}", key, longest_side));
            }
            if (value > 0) {
                return value;
            }
        }
        return fallback;
    }

    /// Uses the config's list of layers. Without one, the last layer of every `period` has full
    /// attention.
    [[nodiscard]] bool attends_to_all(Count index, Count period) const {
        return index < layer_types_.size() ? layer_types_[index] == "full_attention"
                                           : (index + 1) % period == 0;
    }

    [[nodiscard]] std::string full_key(std::string_view key) const {
        return text::concat(family_.architecture, ".", key);
    }

    void set(std::string_view key, Count value) {
        file_.metadata.values[full_key(key)] = static_cast<double>(value);
    }

    void set_for_layer(std::string_view key, Count value) {
        by_layer_[key].push_back(static_cast<double>(value));
    }

    void add(std::string_view name, std::vector<Count> shape, const char* type, Count size_of_one) {
        Tensor& tensor = file_.tensors.emplace_back(
            Tensor{text::concat(prefix_, name, ".weight"), type, std::move(shape)});
        tensor.bytes = tensor.elements() * size_of_one;
    }

    void matrix(std::string_view name, std::vector<Count> shape) {
        add(name, std::move(shape), "BF16", 2);
    }

    void floats(std::string_view name, std::vector<Count> shape) {
        add(name, std::move(shape), "F32", 4);
    }

    void set_general_keys() {
        file_.metadata.values["general.architecture"] = std::string(family_.architecture);
        set("block_count", layers_);
        set("embedding_length", width_);
        set("context_length", config_.count("max_position_embeddings").value_or(0));
        set("attention.head_count", heads_);
        set("attention.head_count_kv", kv_heads_);
        set("attention.key_length", head_);
        set("attention.value_length", head_);
        set("expert_count", experts_);
        set("expert_used_count", size({"num_experts_per_tok", "top_k_experts"}));
        if (family_.has_window) {
            set("attention.sliding_window", size({"sliding_window"}));
        }
        if (family_.layout == Layout::latent) {
            set("attention.head_count_kv", 1);
            set("attention.key_length", size({"kv_lora_rank"}) + size({"qk_rope_head_dim"}));
            set("attention.key_length_mla",
                size({"qk_nope_head_dim"}) + size({"qk_rope_head_dim"}));
        } else if (family_.layout == Layout::gemma4) {
            set("attention.key_length", size({"global_head_dim"}, head_));
            set("attention.value_length", size({"global_head_dim"}, head_));
            set("attention.key_length_swa", head_);
            set("attention.value_length_swa", head_);
            set("attention.shared_kv_layers", size({"num_kv_shared_layers"}));
        } else if (family_.layout == Layout::delta_net) {
            set("full_attention_interval", size({"full_attention_interval"}, 4));
        }
    }

    void add_block(Count index) {
        floats("attn_norm", {width_ * (family_.architecture.starts_with("gemma") ? 4 : 2)});
        switch (family_.layout) {
            case Layout::fused:
                matrix("attn_qkv", {width_, (heads_ + (2 * kv_heads_)) * head_});
                matrix("attn_output", {heads_ * head_, width_});
                matrix("ffn_up", {width_, 2 * inner_});
                matrix("ffn_down", {inner_, width_});
                return;
            case Layout::gemma4:
                add_gemma4_block(index);
                return;
            case Layout::mamba:
                add_nemotron_block(index);
                return;
            case Layout::latent:
                add_latent_attention();
                break;
            case Layout::delta_net:
                if (attends_to_all(index, size({"full_attention_interval"}, 4))) {
                    add_attention(kv_heads_, head_, 2);
                } else {
                    add_delta_net();
                }
                break;
            default:
                add_attention(kv_heads_, head_, 1);
        }
        if (experts_ > 0 && index >= dense_layers_ && (index + 1) % expert_step_ == 0) {
            add_experts();
        } else {
            add_feed_forward("", inner_);
        }
    }

    /// A gate on the output doubles the matrix of the queries.
    void add_attention(Count kv_heads, Count head, Count query_parts) {
        matrix("attn_q", {width_, heads_ * head * query_parts});
        matrix("attn_k", {width_, kv_heads * head});
        matrix("attn_v", {width_, kv_heads * head});
        matrix("attn_output", {heads_ * head, width_});
    }

    void add_latent_attention() {
        const Count rank = size({"kv_lora_rank"});
        const Count query_rank = size({"q_lora_rank"});
        const Count rotated = size({"qk_rope_head_dim"});
        const Count unrotated = size({"qk_nope_head_dim"});
        const Count values = size({"v_head_dim"});
        if (query_rank > 0) {
            matrix("attn_q_a", {width_, query_rank});
        }
        matrix("attn_q_b", {query_rank > 0 ? query_rank : width_, heads_ * (unrotated + rotated)});
        matrix("attn_kv_a_mqa", {width_, rank + rotated});
        matrix("attn_k_b", {unrotated, rank, heads_});
        matrix("attn_v_b", {rank, values, heads_});
        matrix("attn_output", {heads_ * values, width_});
    }

    /// Returns the channels of the convolution.
    Count add_state(Count inner, Count groups, Count state, Count kernel) {
        if (!file_.metadata.has(full_key("ssm.inner_size"))) {
            set("ssm.inner_size", inner);
            set("ssm.group_count", groups);
            set("ssm.state_size", state);
            set("ssm.conv_kernel", kernel);
        }
        const Count channels = inner + (2 * groups * state);
        floats("ssm_conv1d", {kernel, channels});
        matrix("ssm_out", {inner, width_});
        return channels;
    }

    void add_delta_net() {
        const Count heads = size({"linear_num_value_heads"});
        const Count inner = heads * size({"linear_value_head_dim"});
        const Count channels =
            add_state(inner, size({"linear_num_key_heads"}), size({"linear_key_head_dim"}),
                      size({"linear_conv_kernel_dim"}));
        matrix("attn_qkv", {width_, channels});
        matrix("attn_gate", {width_, inner});
        matrix("ssm_ba", {width_, 2 * heads});
    }

    void add_feed_forward(std::string_view suffix, Count inner) {
        if (family_.layout != Layout::mamba) {
            matrix(text::concat("ffn_gate", suffix), {width_, inner});
        }
        matrix(text::concat("ffn_up", suffix), {width_, inner});
        matrix(text::concat("ffn_down", suffix), {inner, width_});
    }

    void add_experts() {
        floats("ffn_gate_inp", {width_, experts_});
        const std::size_t first = file_.tensors.size();
        if (is("gemma4")) {
            matrix("ffn_gate_up_exps", {width_, 2 * expert_inner_});
            matrix("ffn_down_exps", {expert_inner_, width_});
        } else {
            add_feed_forward("_exps", expert_inner_);
        }
        const bool is_packed = config_.text("quantization_config.quant_method") == "mxfp4";
        for (Tensor& tensor : std::span(file_.tensors).subspan(first)) {
            tensor.shape.push_back(experts_);
            tensor.type = is_packed ? "MXFP4" : "BF16";
            tensor.bytes = is_packed ? tensor.elements() / 32 * 17 : tensor.elements() * 2;
        }
        if (is("gpt-oss")) {
            floats("biases_exps", {((2 * expert_inner_) + width_) * experts_});
        }
        if (shared_inner_ > 0) {
            add_feed_forward("_shexp", shared_inner_);
        }
    }

    void add_gemma4_block(Count index) {
        const bool is_global = attends_to_all(index, size({"sliding_window_pattern"}, 6));
        const bool keys_are_values = is_global && config_.flag("attention_k_eq_v") == true;
        const bool shares_cache = index + size({"num_kv_shared_layers"}) >= layers_;
        const Count head = is_global ? size({"global_head_dim"}, head_) : head_;
        const Count kv_heads =
            is_global ? size({"num_global_key_value_heads"}, kv_heads_) : kv_heads_;
        set_for_layer("attention.head_count_kv", kv_heads);
        set_for_layer("attention.sliding_window_pattern", is_global ? 0 : 1);
        matrix("attn_q", {width_, heads_ * head});
        matrix("attn_output", {heads_ * head, width_});
        if (!shares_cache || config_.flag(stores_unused_keys) == true) {
            matrix("attn_k", {width_, kv_heads * head});
            if (!keys_are_values) {
                matrix("attn_v", {width_, kv_heads * head});
            }
        }
        const bool is_wide = shares_cache && config_.flag("use_double_wide_mlp") == true;
        add_feed_forward("", inner_ * (is_wide ? 2 : 1));
        if (experts_ > 0) {
            add_experts();
        }
        if (const Count each = size({"hidden_size_per_layer_input"}); each > 0) {
            matrix("inp_gate", {width_, each});
            matrix("proj", {each, width_});
        }
    }

    /// Each layer is exactly one of: Mamba, attention, experts or feed-forward.
    void add_nemotron_block(Count index) {
        const std::string_view pattern = config_.text("hybrid_override_pattern").value_or("");
        const char kind = index < pattern.size() ? pattern[index] : '-';
        set_for_layer("attention.head_count_kv", kind == '*' ? kv_heads_ : 0);
        set_for_layer("feed_forward_length", kind == 'M' || kind == '*' ? 0 : inner_);
        if (kind == 'M') {
            const Count heads = size({"mamba_num_heads"});
            const Count inner = heads * size({"mamba_head_dim"});
            const Count channels = add_state(inner, size({"n_groups"}), size({"ssm_state_size"}),
                                             size({"conv_kernel"}));
            matrix("ssm_in", {width_, inner + channels + heads});
        } else if (kind == '*') {
            add_attention(kv_heads_, head_, 1);
        } else if (kind == 'E') {
            add_experts();
        } else {
            add_feed_forward("", inner_);
        }
    }

    const Metadata& config_;
    const Family& family_;
    std::vector<std::string> layer_types_;
    Count layers_;
    Count width_;
    Count heads_;
    Count kv_heads_;
    Count head_;
    Count inner_;
    Count experts_;
    Count expert_inner_;
    Count shared_inner_;
    Count dense_layers_;
    Count expert_step_;

    Weights file_;
    std::string prefix_;
    std::map<std::string_view, std::vector<double>> by_layer_;
};

}  // namespace

Weights converted(const Metadata& config) {
    const std::string_view type = config.text("model_type").value_or("");
    const auto family = std::ranges::find(families, type, &Family::model_type);
    if (family == families.end()) {
        refuse_options(text::format("berth has no rule for how llama.cpp converts the type '{}'",
                                    text::excerpt(type)),
                       "name a GGUF conversion of it, or leave out --quant");
    }
    return Converter(config, *family).convert();
}

bool is_converted_to(std::string_view architecture) {
    return std::ranges::find(families, architecture, &Family::architecture) != families.end();
}

}  // namespace berth::models::quant
