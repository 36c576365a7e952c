// In a folder, each GGUF quantisation is a variant, also in a subfolder such as Q4_K_M/. Its label
// is the publisher's, such as UD-Q4_K_XL. A checkpoint is the files that the index lists, or else
// model.safetensors, or else all .safetensors files except adapters and a `consolidated` copy.
// X.safetensors is preferred to X.fp16.safetensors. ONNX files count only if there is nothing else.
#include "models/readers/plan.hpp"

#include "models/readers/config.hpp"
#include "models/readers/names.hpp"
#include "models/readers/other_layouts.hpp"
#include "os/files.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace berth::models::readers {
namespace {

constexpr std::size_t max_variants = 256;
constexpr std::string_view index_name = "model.safetensors.index.json";
constexpr std::string_view single_name = "model.safetensors";

void add_companions(VariantFiles& plan, const Companions& companions) {
    const auto shards_for = [&](Role role) {
        const std::string path = companions.of(plan.shards.front(), role);
        return path.empty() ? std::vector<std::string>{} : shards_of(path);
    };
    plan.projector = shards_for(Role::projector);
    plan.draft = shards_for(Role::draft);
}

/// One plan per set of shards. Each plan names any one shard of its set.
std::vector<VariantFiles> gguf_plans(const Store& store) {
    std::vector<VariantFiles> plans;
    std::set<std::string> stems;
    std::map<std::string, int> uses_of_label;
    for (const std::string& path : store.paths()) {
        if (role_of_gguf(path) == Role::model && stems.insert(stem_of(path)).second) {
            plans.push_back({.label = quantization_label(path), .shards = {path}});
            ++uses_of_label[plans.back().label];
        }
    }
    for (VariantFiles& plan : plans) {
        const bool is_telling = !plan.label.empty() && uses_of_label[plan.label] == 1;
        plan.name = is_telling ? plan.label : stem_of(plan.shards.front());
    }
    return plans;
}

std::vector<VariantFiles> select(std::vector<VariantFiles> plans, std::string_view selector) {
    std::vector<VariantFiles> exact;
    std::vector<VariantFiles> dynamic;
    for (VariantFiles& plan : plans) {
        const std::string& path = plan.shards.front();
        const auto is_it = [&](const std::string& name) {
            return text::equals_ignoring_case(name, selector);
        };
        if (is_it(plan.label) || is_it(path) || is_it(stem_of(path)) || is_it(os::name_of(path))) {
            exact.push_back(std::move(plan));
        } else if (plan.label == upper(text::concat("ud-", selector))) {
            dynamic.push_back(std::move(plan));
        }
    }
    return exact.empty() ? dynamic : exact;
}

/// Like shards_of(), but includes shard 0, which some publishers use.
std::vector<std::string> safetensors_shards(const Store& store, const std::string& path) {
    const std::string first = with_shard_number(path, 1);
    std::vector<std::string> shards = shards_of(first);
    if (const std::string zeroth = with_shard_number(path, 0);
        zeroth != first && store.has(zeroth)) {
        shards.insert(shards.begin(), zeroth);
    }
    return shards;
}

/// The weights that vLLM would load from the folder that holds `neighbour`.
std::vector<std::string> safetensors_beside(Store& store, const std::string& neighbour) {
    const std::string index = beside(neighbour, index_name);
    const std::string single = beside(neighbour, single_name);
    std::vector<std::string> files;
    if (store.has(index)) {
        files =
            reading(index, [&] { return files_of_index(store.read_text(index, max_index_size)); });
        std::ranges::transform(files, files.begin(),
                               [&](const std::string& name) { return beside(index, name); });
    }
    // A converter that merges the shards often copies their old index too.
    const auto is_there = [&](const std::string& path) { return store.has(path); };
    if (store.has(single) && std::ranges::none_of(files, is_there)) {
        return {single};
    }
    if (!files.empty()) {
        return files;
    }
    for (const std::string& path : store.paths()) {
        const std::string name = os::name_of(path);
        if (has_ending(name, ".safetensors") && path == beside(neighbour, name) &&
            !name.starts_with("._") && !name.starts_with("adapter_")) {
            files.push_back(path);
        }
    }
    if (store.has(beside(neighbour, "config.json"))) {
        keep_one_precision(files);
    }
    // Mistral publishes the same weights twice.
    const auto is_copy = [](const std::string& path) {
        return os::name_of(path).starts_with("consolidated");
    };
    if (!std::ranges::all_of(files, is_copy)) {
        std::erase_if(files, is_copy);
    }
    return files;
}

/// Like safetensors_beside(), but includes missing shards that the file names imply.
std::vector<std::string> checkpoint_beside(Store& store, const std::string& neighbour) {
    std::vector<std::string> files = safetensors_beside(store, neighbour);
    if (store.has(beside(neighbour, index_name))) {
        return files;
    }
    std::set<std::string> all;
    for (const std::string& path : files) {
        if (all.size() <= max_shards && !all.contains(path)) {
            const std::vector<std::string> shards = safetensors_shards(store, path);
            all.insert(shards.begin(), shards.end());
            all.insert(path);
        }
    }
    if (all.size() > max_shards) {
        throw_error(text::format("more than the limit of {} shards", max_shards));
    }
    return {all.begin(), all.end()};
}

/// Without a config or an index, files form one model only if their names show that they are
/// shards.
std::vector<VariantFiles> safetensors_plans(Store& store) {
    const std::vector<std::string> files = checkpoint_beside(store, "");
    if (!files.empty() && (store.has(std::string(index_name)) || store.has("config.json") ||
                           store.has("params.json"))) {
        return {{.shards = files, .is_whole_folder = true}};
    }
    std::vector<VariantFiles> plans;
    for (const std::string& path : files) {
        if (plans.empty() || plans.back().name != stem_of(path)) {
            plans.push_back({.name = stem_of(path)});
        }
        plans.back().shards.push_back(path);
    }
    return plans;
}

[[noreturn]] void refuse_empty(const Store& store) {
    const auto pickle = std::ranges::find_if(store.paths(), is_pickle_name);
    if (pickle != store.paths().end()) {
        reading(*pickle, refuse_pickle);
    }
    for (const std::string& path : store.paths()) {
        for (const std::string_view ending : {".crdownload", ".part", ".download", ".incomplete"}) {
            if (has_ending(path, ending)) {
                throw_error("holds only an unfinished download: " + in_quotes(path),
                            "finish the download");
            }
        }
    }
    if (store.has("config.json")) {
        throw_error("holds a config.json but no GGUF or safetensors weights",
                    "download them, or size the model on the Hub with hf:ORG/REPO");
    }
    const auto is_gguf = [](const std::string& path) { return has_ending(path, ".gguf"); };
    const auto gguf = std::ranges::find_if(store.paths(), is_gguf);
    throw_error("holds no GGUF or safetensors model",
                gguf == store.paths().end() ? ""
                                            : "judging by its name, " + in_quotes(*gguf) +
                                                  " is a companion file, not a model");
}

[[noreturn]] void refuse_selector(const std::vector<VariantFiles>& plans,
                                  std::string_view selector) {
    std::vector<std::string_view> names;
    names.reserve(plans.size());
    for (const VariantFiles& plan : plans) {
        names.emplace_back(plan.name);
    }
    throw_error("has no GGUF quantisation " + in_quotes(selector),
                names.empty()
                    ? "leave out the colon and what follows it"
                    : "its quantisations are " + text::excerpt(text::join(names, ", "), 600));
}

}  // namespace

std::vector<std::string> weights_beside(Store& store, const std::string& neighbour) {
    std::vector<std::string> files = checkpoint_beside(store, neighbour);
    return files.empty() ? pickles_beside(store, neighbour) : files;
}

std::vector<VariantFiles> plan_variants(Store& store, std::string_view selector) {
    // A pipeline often also has a single-file copy of its weights, so check for a pipeline first.
    if (auto pipeline = selector.empty() ? plan_pipeline(store) : std::nullopt) {
        return {std::move(*pipeline)};
    }
    const std::vector<VariantFiles> all = gguf_plans(store);
    std::vector<VariantFiles> plans = selector.empty() ? all : select(all, selector);
    if (plans.empty() && !selector.empty()) {
        refuse_selector(all, selector);
    }
    const std::vector<VariantFiles> others =
        selector.empty() ? safetensors_plans(store) : std::vector<VariantFiles>{};
    if (plans.size() + others.size() > max_variants) {
        throw_error(text::format("holds more than the limit of {} models", max_variants),
                    "name one file or quantisation");
    }
    const Companions companions(store.paths());
    for (VariantFiles& plan : plans) {
        plan.shards = shards_of(plan.shards.front());
        add_companions(plan, companions);
    }
    plans.insert(plans.end(), others.begin(), others.end());
    if (plans.empty()) {
        plans = plan_other_layouts(store);
    }
    if (plans.empty()) {
        refuse_empty(store);
    }
    return plans;
}

VariantFiles plan_variant_of(Store& store, const std::string& path) {
    const std::string name = os::name_of(path);
    VariantFiles plan{.name = name, .shards = shards_of(path)};
    const bool describes_folder =
        name == "config.json" || name == "params.json" || name == index_name;
    if (name == adapter_config) {
        const std::string pickle = beside(path, "adapter_model.bin");
        const std::string usual = beside(path, "adapter_model.safetensors");
        plan.shards = {!store.has(usual) && store.has(pickle) ? pickle : usual};
    } else if (has_ending(name, ".onnx")) {
        plan.shards = onnx_files_of(store, path);
    } else if (describes_folder || has_ending(name, ".safetensors")) {
        const std::vector<std::string> files = weights_beside(store, path);
        const bool has_config =
            store.has(beside(path, "config.json")) || store.has(beside(path, "params.json"));
        const bool is_one_model = has_config || store.has(beside(path, index_name));
        if (describes_folder && files.empty()) {
            throw_error(
                "has no safetensors weights in its folder, and berth needs the tensors to size a "
                "model");
        }
        const bool is_checkpoint = describes_folder || (is_one_model && holds(files, path));
        plan.shards = is_checkpoint ? files : safetensors_shards(store, path);
        plan.is_whole_folder = is_checkpoint && has_config;
    } else if (role_of_gguf(path) == Role::model) {
        add_companions(plan, Companions(store.paths()));
    }
    return plan;
}

}  // namespace berth::models::readers
