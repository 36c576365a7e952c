#include "models/transformers/architecture.hpp"

#include "models/kind.hpp"
#include "models/memory/config_defaults.hpp"
#include "models/memory/network.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace berth::models::torch {
namespace {

constexpr Names llama{"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj",
                      "self_attn.o_proj", "mlp.gate_proj",    "mlp.up_proj",
                      "mlp.down_proj"};
constexpr Names phi3{.query = "self_attn.qkv_proj",
                     .attention_out = "self_attn.o_proj",
                     .gate = "mlp.gate_up_proj",
                     .down = "mlp.down_proj"};
constexpr Names phi{
    "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.dense", "",
    "mlp.fc1",          "mlp.fc2"};
constexpr Names gpt2{
    .query = "attn.c_attn", .attention_out = "attn.c_proj", .up = "mlp.c_fc", .down = "mlp.c_proj"};
constexpr Names neox{.query = "attention.query_key_value",
                     .attention_out = "attention.dense",
                     .up = "mlp.dense_h_to_4h",
                     .down = "mlp.dense_4h_to_h"};
constexpr Names bert{"attention.self.query",
                     "attention.self.key",
                     "attention.self.value",
                     "attention.output.dense",
                     "",
                     "intermediate.dense",
                     "output.dense"};
constexpr Names distilbert{
    "attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin", "",
    "ffn.lin1",        "ffn.lin2"};

constexpr auto families = std::to_array<Family>({
    {"llama", llama},
    {"mistral", llama},
    {"mixtral", llama},
    {"granite", llama},
    {"qwen2", llama},
    {"qwen2_moe", llama},
    {"qwen3", llama, Norm::rms, Layout::before, QueryNorm::each_head},
    {"qwen3_moe", llama, Norm::rms, Layout::before, QueryNorm::each_head},
    {"olmoe", llama, Norm::rms, Layout::before, QueryNorm::all_heads},
    {"olmo2", llama, Norm::rms_in_32_bits, Layout::after, QueryNorm::all_heads},
    {"gemma", llama, Norm::rms_in_32_bits},
    {"gemma2", llama, Norm::rms_in_32_bits, Layout::before_and_after},
    {"gemma3_text", llama, Norm::rms_in_32_bits, Layout::before_and_after, QueryNorm::each_head},
    {"phi3", phi3},
    {"phi", phi, Norm::layer, Layout::parallel_with_one_norm},
    {"gpt_neox", neox, Norm::layer, Layout::parallel},
    {"gpt2", gpt2, Norm::layer, Layout::before, QueryNorm::none, true},
    {"bert", bert, Norm::layer, Layout::after_sum, QueryNorm::none, true},
    {"roberta", bert, Norm::layer, Layout::after_sum, QueryNorm::none, true},
    {"xlm-roberta", bert, Norm::layer, Layout::after_sum, QueryNorm::none, true},
    {"distilbert", distilbert, Norm::layer, Layout::after_sum, QueryNorm::none, true},
});

std::vector<std::string_view> names_in(const Names& names) {
    std::vector all{names.query, names.key, names.value, names.attention_out,
                    names.gate,  names.up,  names.down};
    std::erase(all, "");
    return all;
}

/// The family whose layers have exactly the checkpoint's matrices and norms.
std::optional<Family> family_by_tensors(const Weights& weights) {
    std::set<std::string_view> modules;
    for (const models::Tensor& tensor : weights.tensors) {
        const std::string_view name = tensor.name;
        const std::size_t layer = std::min(name.find("layers."), name.find("layer."));
        if (layer != std::string_view::npos && name.ends_with(".weight") && !is_of_tower(name)) {
            const std::string_view inside =
                text::cut(text::cut(name.substr(layer), '.').second, '.').second;
            modules.insert(inside.substr(0, inside.rfind('.')));
        }
    }
    const auto has_exactly = [&](const Names& names, std::set<std::string_view> norms) {
        std::ranges::copy(names_in(names), std::inserter(norms, norms.end()));
        return modules == norms;
    };
    std::string_view type;
    if (has_exactly(llama, {"input_layernorm", "post_attention_layernorm"})) {
        type = "llama";
    } else if (has_exactly(llama, {"input_layernorm", "post_attention_layernorm",
                                   "self_attn.q_norm", "self_attn.k_norm"})) {
        type = "qwen3";
    } else if (has_exactly(bert, {"attention.output.LayerNorm", "output.LayerNorm"})) {
        type = "bert";
    } else {
        return std::nullopt;
    }
    Family family = *std::ranges::find(families, type, &Family::type);
    family.is_verified = false;
    return family;
}

bool has_window(const Metadata& config, std::string_view type,
                const std::vector<std::string>& kinds, std::size_t layer) {
    if (layer < kinds.size()) {
        return kinds[layer] == "sliding_attention";
    }
    if (type == "gemma2" || type == "gemma3_text") {
        const double period =
            first_count(config, {"sliding_window_pattern"}, type == "gemma2" ? 2 : 6);
        return std::fmod(static_cast<double>(layer + 1), period) != 0;
    }
    return config.flag("use_sliding_window") != false;
}

std::vector<LayerGroup> group_layers(const Metadata& config, const Architecture& model,
                                     std::size_t count) {
    const std::vector<std::string> kinds = config.texts("layer_types");
    const std::vector<double> dense = config.numbers("mlp_only_layers");
    const double sparse_step = first_count(config, {"decoder_sparse_step"}, 1);
    std::map<std::pair<bool, bool>, double> counts;
    for (std::size_t layer = 0; layer < count; ++layer) {
        const auto number = static_cast<double>(layer);
        const bool has_experts =
            model.experts > 0 && !holds(dense, number) && std::fmod(number + 1, sparse_step) == 0;
        ++counts[{model.window > 0 && has_window(config, model.family.type, kinds, layer),
                  has_experts}];
    }
    std::vector<LayerGroup> groups;
    groups.reserve(counts.size());
    for (const auto& [kind, layers] : counts) {
        groups.push_back({kind.first, kind.second, layers});
    }
    return groups;
}

Head head_of(const Metadata& config, bool is_encoder) {
    const std::string classes = text::join(config.texts("architectures"), " ");
    if (is_encoder) {
        return text::contains(classes, "MaskedLM") ? Head::masked_token : Head::classifier;
    }
    return gives_no_text(config) ? Head::classifier : Head::next_token;
}

void read_sizes(const Metadata& config, Architecture& model) {
    model.width = first_count(config, {"hidden_size", "n_embd", "dim"});
    model.heads = first_count(config, {"num_attention_heads", "n_head", "n_heads"});
    model.kv_heads = first_count(config, {"num_key_value_heads"}, model.heads);
    model.head_length =
        first_count(config, {"head_dim"}, std::floor(model.width / std::max(model.heads, 1.0)));
    model.inner = first_count(config, {"intermediate_size", "n_inner", "hidden_dim"},
                              model.family.norm == Norm::layer ? 4 * model.width : 0);
    model.vocabulary = first_count(config, {"vocab_size"});
    model.positions = first_count(config, {"max_position_embeddings", "n_positions"});
    model.window = first_count(config, {"sliding_window"});
    model.experts = first_count(config, {"num_local_experts", "num_experts"});
    model.used_experts = first_count(config, {"num_experts_per_tok"}, 1);
    model.expert_inner = first_count(config, {"moe_intermediate_size"}, model.inner);
    model.shared_expert_inner = first_count(config, {"shared_expert_intermediate_size"});
}

void read_switches(const Metadata& config, Architecture& model) {
    const auto is_set = [&](std::initializer_list<std::string_view> keys) {
        return std::ranges::any_of(keys,
                                   [&](std::string_view key) { return config.number(key) > 0; });
    };
    for (const char* key : {"hidden_act", "activation_function", "activation"}) {
        model.has_unfused_gelu |= config.text(key) == "gelu_new" || config.text(key) == "gelu_fast";
    }
    model.caps_scores = is_set({"attn_logit_softcapping"});
    model.caps_logits = is_set({"final_logit_softcapping"});
    model.drops_scores =
        is_set({"attention_dropout", "attn_pdrop", "attention_probs_dropout_prob"});
    model.drops_branches =
        is_set({"resid_pdrop", "hidden_dropout_prob", "hidden_dropout", "dropout"});
    model.drops_embeddings = is_set({"embd_pdrop", "hidden_dropout_prob", "dropout"});
    model.is_in_4_bits = config.flag("quantization_config.load_in_4bit") == true;
    if (config.flag("use_parallel_residual") == false) {
        model.family.layout = Layout::before;
    }
}

}  // namespace

bool is_known_type(std::string_view model_type) {
    return std::ranges::count(families, model_type, &Family::type) != 0;
}

std::optional<Architecture> architecture_of(const Weights& weights) {
    const Metadata config = completed_config(weights);
    const auto* known = std::ranges::find(families, config.text("model_type"), &Family::type);
    const auto family =
        known != families.end() ? std::optional(*known) : family_by_tensors(weights);
    if (!family) {
        return std::nullopt;
    }
    Architecture model{.family = *family};
    read_sizes(config, model);
    read_switches(config, model);
    const double count = first_count(config, {"num_hidden_layers", "n_layer", "n_layers"});
    if (count > max_layers || std::min({count, model.width, model.head_length, model.heads,
                                        model.inner, model.vocabulary}) == 0) {
        return std::nullopt;
    }
    model.layers = group_layers(config, model, static_cast<std::size_t>(count));
    model.head = head_of(config, model.is_encoder());
    model.is_tied = config.flag("tie_word_embeddings")
                        .value_or(family->learns_positions || family->type.starts_with("gemma"));
    return model;
}

std::vector<std::string_view> linear_names(const Architecture& model) {
    std::vector<std::string_view> names = names_in(model.family.names);
    if (model.experts > 0) {
        names.insert(names.end(), {"mlp.gate", "w1", "w2", "w3"});
    }
    if (model.head == Head::next_token) {
        names.emplace_back("lm_head");
    }
    return names;
}

bool is_named(std::string_view name, std::string_view target) {
    return name == target ||
           (name.ends_with(target) && name[name.size() - target.size() - 1] == '.');
}

}  // namespace berth::models::torch
