#include "models/readers/other_layouts.hpp"

#include "models/readers/config.hpp"
#include "models/readers/names.hpp"
#include "os/files.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::models::readers {
namespace {

constexpr std::size_t max_pipeline_parts = 64;
constexpr std::size_t max_onnx_variants = 64;

/// A failed download leaves a Git LFS pointer or an error page of about this size.
constexpr Bytes placeholder_size = 4_KiB;

/// In order of preference. A plain name has none of these suffixes.
constexpr auto precisions =
    std::to_array<std::string_view>({".fp16", ".bf16", ".fp32", ".fp8", ".non_ema", ".ema"});

bool has_no_weights(std::string_view part, std::string_view its_class) {
    const std::string words = text::lower(text::concat(part, its_class));
    return std::ranges::any_of(
        std::array{"tokenizer", "scheduler", "processor", "extractor", "guid"},
        [&](const char* word) { return text::contains(words, word); });
}

Metadata read_json(Store& store, const std::string& path) {
    Metadata values;
    reading(path, [&] { add_config(values, store.read_text(path, max_config_size)); });
    return values;
}

/// Optimum exports pairs, such as "encoder_model_q4.onnx" and "decoder_model_merged_q4.onnx".
void join_encoders_and_decoders(const Store& store, std::vector<VariantFiles>& plans) {
    constexpr std::string_view encoder = "encoder_model";
    bool has_pairs = false;
    for (VariantFiles& plan : plans) {
        for (const char* decoder : {"decoder_model_merged", "decoder_model"}) {
            if (!plan.name.starts_with(encoder)) {
                break;
            }
            const std::string ending = plan.name.substr(encoder.size());
            if (const std::string path = beside(plan.shards.front(), decoder + ending);
                store.has(path)) {
                std::ranges::copy(onnx_files_of(store, path), std::back_inserter(plan.shards));
                plan.name = plan.label = "encoder and decoder" + ending;
                has_pairs = true;
            }
        }
    }
    std::erase_if(plans, [&](const VariantFiles& plan) {
        return has_pairs && plan.name.starts_with("decoder_");
    });
}

}  // namespace

void keep_one_precision(std::vector<std::string>& files) {
    const auto rank_of = [](const std::string& path) {
        const std::string name = os::name_of(path);
        const auto* found = std::ranges::find_if(precisions, [&](std::string_view word) {
            return text::contains(name, text::concat(word, ".")) ||
                   text::contains(name, text::concat(word, "-"));
        });
        return found == precisions.end() ? 0 : found - precisions.begin() + 1;
    };
    if (!files.empty()) {
        const auto best = rank_of(*std::ranges::min_element(files, {}, rank_of));
        std::erase_if(files, [&](const std::string& path) { return rank_of(path) != best; });
    }
}

std::vector<std::string> pickles_beside(const Store& store, const std::string& neighbour) {
    std::vector<std::string> files;
    for (const std::string& path : store.paths()) {
        const std::string name = os::name_of(path);
        if (name.ends_with(".bin") && path == beside(neighbour, name) &&
            (name.starts_with("pytorch_model") || name.starts_with("diffusion_pytorch_model"))) {
            files.push_back(path);
        }
    }
    keep_one_precision(files);
    for (const std::string& shard : files.empty() ? files : shards_of(files.front())) {
        if (!store.has(shard)) {
            throw_error(shard + " is missing", "download all of the model's files into one folder");
        }
    }
    return files;
}

std::vector<std::string> onnx_files_of(const Store& store, const std::string& path) {
    std::vector<std::string> files{path};
    const std::vector<std::string>& paths = store.paths();
    for (auto next = std::ranges::upper_bound(paths, path);
         next != paths.end() && next->starts_with(path); ++next) {
        if (text::contains(next->substr(path.size()), "data")) {
            files.push_back(*next);
        }
    }
    return files;
}

std::optional<VariantFiles> plan_pipeline(Store& store) {
    if (!store.has(pipeline_index)) {
        return std::nullopt;
    }
    VariantFiles plan{.is_whole_folder = true, .is_pipeline = true};
    const Metadata index = read_json(store, pipeline_index);
    std::size_t parts = 0;
    for (const auto& [part, value] : index.values) {
        // Each part is listed as [library, class].
        const std::vector<std::string> names = index.texts(part);
        const std::string config = part + "/config.json";
        if (names.size() != 2 || !stays_inside(part) ||
            (!store.has(config) && has_no_weights(part, names[1]))) {
            continue;
        }
        if (++parts > max_pipeline_parts) {
            throw_error("has more than the limit of " + std::to_string(max_pipeline_parts) +
                        " parts");
        }
        const std::vector<std::string> files = weights_beside(store, config);
        if (files.empty()) {
            throw_error("the pipeline's part " + in_quotes(part) + " has no weights",
                        "download all of its folders");
        }
        plan.shards.insert(plan.shards.end(), files.begin(), files.end());
    }
    return plan.shards.empty() ? std::nullopt : std::optional(plan);
}

std::vector<VariantFiles> plan_other_layouts(Store& store) {
    for (const char* name : {"adapter_model.safetensors", "adapter_model.bin"}) {
        if (store.has(name)) {
            return {{.shards = {name}, .is_whole_folder = true}};
        }
    }
    if (const auto pickles = pickles_beside(store, "");
        !pickles.empty() && store.has("config.json")) {
        return {{.shards = pickles, .is_whole_folder = true}};
    }
    std::vector<VariantFiles> plans;
    for (const std::string& path : store.paths()) {
        if (has_ending(path, ".onnx") && plans.size() < max_onnx_variants) {
            const std::string name = os::name_of(path);
            plans.push_back({.name = name, .label = name, .shards = onnx_files_of(store, path)});
        }
    }
    join_encoders_and_decoders(store, plans);
    return plans;
}

std::optional<Format> format_without_header(std::string_view path) {
    const std::string name = os::name_of(path);
    if (text::contains_ignoring_case(name, ".onnx") && !has_ending(name, ".gguf") &&
        !has_ending(name, ".safetensors")) {
        return Format::onnx;
    }
    const bool is_pickle = name.ends_with(".bin") && (text::contains(name, "pytorch_model") ||
                                                      name.starts_with("adapter_model"));
    return is_pickle ? std::optional(Format::pytorch) : std::nullopt;
}

Tensor tensor_of_file(Store& store, const std::string& path, const Metadata& config) {
    const std::uint64_t size = store.size_of(path);
    if (Bytes{size} < placeholder_size) {
        reading(path, [&] { refuse_if_placeholder(store.read_text(path, placeholder_size)); });
    }
    const std::string_view type =
        config.text("dtype").value_or(config.text("torch_dtype").value_or(""));
    if (type == "float16" || type == "bfloat16") {
        return {path, type == "float16" ? "F16" : "BF16", {size / 2}, size};
    }
    return {path, "F32", {size / 4}, size};
}

std::optional<Adapter> adapter_in(Store& store, const std::string& path, const Weights& weights) {
    const auto is_lora = [](const Tensor& tensor) {
        return text::contains(tensor.name, "lora_") || text::contains(tensor.name, ".lora.");
    };
    const auto in_adapters =
        static_cast<std::size_t>(std::ranges::count_if(weights.tensors, is_lora));
    const bool has_base_too = std::ranges::any_of(weights.tensors, [](const Tensor& tensor) {
        return text::contains(tensor.name, ".base_layer.weight");
    });
    if (!os::name_of(path).starts_with("adapter_model") &&
        (in_adapters * 2 <= weights.tensors.size() || has_base_too)) {
        return std::nullopt;
    }
    const std::string config_path = beside(path, adapter_config);
    const Metadata config = store.has(config_path) ? read_json(store, config_path) : Metadata{};
    Adapter adapter{
        .base = std::string(text::trim(config.text("base_model_name_or_path").value_or(""))),
        .location = store.locate(text::contains(path, "/") ? os::folder_of(path) : ""),
        .rank = config.count("r").value_or(0),
        .targets = config.texts("target_modules")};
    if (adapter.base.empty()) {
        throw_error(
            "this is an adapter, which needs a base model, but no adapter_config.json names one",
            "size the base model instead; the adapter adds " + to_string(Bytes{weights.bytes()}));
    }
    for (const Tensor& tensor : weights.tensors) {
        adapter.parameters += tensor.elements();
    }
    return adapter;
}

void add_mistral_params(Metadata& metadata, std::string json) {
    constexpr auto names = std::to_array<std::pair<const char*, const char*>>(
        {{"dim", "hidden_size"},
         {"n_layers", "num_hidden_layers"},
         {"n_heads", "num_attention_heads"},
         {"n_kv_heads", "num_key_value_heads"},
         {"hidden_dim", "intermediate_size"},
         {"max_seq_len", "max_position_embeddings"},
         {"moe.num_experts", "num_local_experts"},
         {"moe.num_experts_per_tok", "num_experts_per_tok"},
         {"moe.expert_hidden_dim", "moe_intermediate_size"}});
    add_config(metadata, std::move(json));
    for (const auto& [theirs, usual] : names) {
        if (const auto value = metadata.number(theirs)) {
            metadata.values.emplace(usual, *value);
        }
    }
    if (metadata.has("dim") && metadata.has("n_layers")) {
        metadata.values.emplace(
            "model_type", std::string(metadata.has("moe.num_experts") ? "mixtral" : "mistral"));
    }
}

}  // namespace berth::models::readers
