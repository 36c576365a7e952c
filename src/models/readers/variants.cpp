#include "models/readers/variants.hpp"

#include "models/readers/assemble.hpp"
#include "models/readers/config.hpp"
#include "models/readers/other_layouts.hpp"
#include "os/files.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::models::readers {
namespace {

/// A projector's output has the model's width. If no tensor has that width, it belongs to another
/// model.
bool can_feed(const Weights& projector, const Metadata& model) {
    const auto width = model.count(
        text::concat(model.text("general.architecture").value_or(""), ".embedding_length"));
    const auto stated = projector.metadata.count("clip.vision.projection_dim");
    if (!width || stated == width) {
        return true;
    }
    bool has_evidence = stated.has_value();
    for (const Tensor& tensor : projector.tensors) {
        // The encoder's own tensors have that length only by chance.
        if (!tensor.name.starts_with("v.") && !tensor.name.starts_with("a.")) {
            if (holds(tensor.shape, *width)) {
                return true;
            }
            has_evidence = true;
        }
    }
    return !has_evidence;
}

void account_for(Store& store, const Header& header) {
    store.account_for(header.model.metadata, header.model.tensors);
    for (const auto* companion : {&header.projector, &header.draft}) {
        if (*companion) {
            store.account_for((*companion)->metadata, (*companion)->tensors);
        }
    }
}

class Reader {
public:
    /// `named` is the file that the caller's messages already name.
    Reader(Store& store, const std::vector<VariantFiles>& plans, std::string named = {})
        : store_(store), named_(std::move(named)) {
        std::vector<std::string> paths;
        for (const auto part :
             {&VariantFiles::shards, &VariantFiles::projector, &VariantFiles::draft}) {
            for (const VariantFiles& plan : plans) {
                want(plan.*part, paths);
            }
        }
        std::vector<HeaderOrError> outcomes = store.read_headers(paths);
        for (std::size_t index = 0; index < paths.size(); ++index) {
            outcomes_.at(paths[index]) = std::move(outcomes[index]);
        }
    }

    Header read(const VariantFiles& plan) {
        Header header = plan.is_pipeline ? read_pipeline(plan.shards) : read_model(plan.shards);
        header.name = plan.name;
        if (plan.is_whole_folder && header.format != Format::gguf) {
            const std::string& shard = plan.shards.front();
            const bool is_nested = text::contains(shard, "/") && !plan.is_pipeline;
            header.model.path = store_.locate(is_nested ? os::folder_of(shard) : "");
        }
        header.quantization = plan.label.empty() ? quantization_of(header.model) : plan.label;
        header.projector = companion(plan.projector, header);
        header.draft = companion(plan.draft, header);
        if (header.projector && !can_feed(*header.projector, header.model.metadata)) {
            header.projector.reset();
            header.notes.push_back(plan.projector.front() +
                                   " is left out: it is for a model with a different hidden size");
        }
        return header;
    }

private:
    Header read_model(const std::vector<std::string>& shards) {
        const std::string& first = shards.front();
        Header header;
        if (const auto format = format_without_header(first)) {
            header = {.format = *format, .model = {.path = store_.locate(first)}};
            // An ONNX model's config is most often one folder up.
            add_configs(header.model.metadata,
                        store_.has(beside(first, "config.json")) ? first : "");
            for (const std::string& path : shards) {
                header.model.tensors.push_back(tensor_of_file(store_, path, header.model.metadata));
            }
            header.notes.emplace_back(
                "berth does not open these weight files, so the parameter count comes from their "
                "sizes and config.json");
        } else {
            header.model = weights(shards, header.notes);
            header.format = std::get<FileHeader>(outcomes_.at(first)).format;
        }
        if (header.model.metadata.text("general.architecture") == "clip") {
            throw_error(
                "this is a projector for images or sound, not a model",
                "name the model's own file; berth then counts a projector in the same folder");
        }
        if (header.format == Format::safetensors) {
            add_configs(header.model.metadata, first);
        }
        if (header.format != Format::gguf) {
            header.adapter = adapter_in(store_, first, header.model);
        }
        return header;
    }

    /// The files of each part must be adjacent in `files`.
    Header read_pipeline(const std::vector<std::string>& files) {
        Header header{.format = Format::safetensors, .is_pipeline = true};
        add_config_file(header.model.metadata, pipeline_index, "");
        std::vector<std::string> sizes;
        for (auto first = files.begin(); first != files.end();) {
            const std::string folder = os::folder_of(*first);
            const auto end = std::find_if(first, files.end(), [&](const std::string& path) {
                return os::folder_of(path) != folder;
            });
            const Header part = read_model({first, end});
            header.model.tensors.insert(header.model.tensors.end(), part.model.tensors.begin(),
                                        part.model.tensors.end());
            for (const std::string& note : part.notes) {
                add_once(header.notes, note);
            }
            sizes.push_back(text::concat(folder, " ", to_string(Bytes{part.model.bytes()})));
            first = end;
        }
        header.notes.push_back("the size is the sum of the pipeline's parts: " +
                               text::join(sizes, ", "));
        return header;
    }

    [[nodiscard]] auto first_missing(const std::vector<std::string>& shards) const {
        return std::ranges::find_if(shards,
                                    [&](const std::string& path) { return !store_.has(path); });
    }

    void want(const std::vector<std::string>& shards, std::vector<std::string>& paths) {
        if (first_missing(shards) != shards.end()) {
            return;
        }
        for (const std::string& path : shards) {
            if (!format_without_header(path) && outcomes_.try_emplace(path).second) {
                paths.push_back(path);
            }
        }
    }

    Weights weights(const std::vector<std::string>& paths, std::vector<std::string>& notes) const {
        if (const auto missing = first_missing(paths); missing != paths.end()) {
            throw_error(paths.size() == 1
                            ? *missing + " is missing"
                            : text::format("shard {} of {} is missing: {}",
                                           missing - paths.begin() + 1, paths.size(), *missing),
                        "download all of the model's files into one folder");
        }
        std::vector<Shard> shards;
        for (const std::string& path : paths) {
            const HeaderOrError& outcome = outcomes_.at(path);
            if (const Error* error = std::get_if<Error>(&outcome)) {
                throw path == named_ ? *error : about(path, *error);
            }
            shards.push_back({path == named_ ? "" : path, &std::get<FileHeader>(outcome)});
        }
        Weights joined = join_shards(shards, notes);
        joined.path = store_.locate(paths.front());
        return joined;
    }

    /// A broken companion is only a warning, because the model runs without it.
    std::optional<Weights> companion(const std::vector<std::string>& paths, Header& header) const {
        try {
            return paths.empty() ? std::nullopt : std::optional(weights(paths, header.notes));
        } catch (const Error& error) {
            header.warnings.push_back(
                text::concat("a projector or draft is left out: ", error.what()));
            return std::nullopt;
        }
    }

    bool add_config_file(Metadata& metadata, const std::string& path, const std::string& prefix) {
        if (!store_.has(path)) {
            return false;
        }
        reading(path,
                [&] { add_config(metadata, store_.read_text(path, max_config_size), prefix); });
        return true;
    }

    void add_configs(Metadata& metadata, const std::string& shard) {
        const std::string params = beside(shard, "params.json");
        if (!add_config_file(metadata, beside(shard, "config.json"), "") && store_.has(params)) {
            reading(params, [&] {
                add_mistral_params(metadata, store_.read_text(params, max_config_size));
            });
        }
        lift_text_config(metadata);
        // An embedding model's input limit may appear only in these files.
        add_config_file(metadata, beside(shard, "sentence_bert_config.json"), "sentence_bert.");
        if (metadata.text("position_embedding_type") == "absolute") {
            add_config_file(metadata, beside(shard, "tokenizer_config.json"), "tokenizer.");
        }
        // Before transformers supported them, quantisation methods kept their settings in separate
        // files.
        constexpr std::array<std::pair<std::string_view, std::string_view>, 3> older = {
            {{"quantize_config.json", "gptq"},
             {"quant_config.json", "awq"},
             {"hf_quant_config.json", "modelopt"}}};
        const std::string method_key = "quantization_config.quant_method";
        for (const auto& [name, method] : older) {
            if (!metadata.has(method_key) &&
                add_config_file(metadata, beside(shard, name), "quantization_config.")) {
                metadata.values.emplace(method_key, std::string(method));
            }
        }
    }

    Store& store_;
    std::string named_;
    std::map<std::string, HeaderOrError> outcomes_;
};

}  // namespace

std::vector<Header> read_variants(Store& store, std::string_view selector) {
    const std::vector<VariantFiles> plans = plan_variants(store, selector);
    Reader reader(store, plans);
    std::vector<Header> headers;
    std::vector<std::string> faults;
    std::optional<Error> first_fault;
    for (const VariantFiles& plan : plans) {
        try {
            headers.push_back(reader.read(plan));
        } catch (const Error& error) {
            if (error.code() != ErrorCode::invalid_input) {
                throw;
            }
            first_fault = first_fault.value_or(error);
            faults.push_back(text::format(
                "{} is left out: {}", plan.name.empty() ? "safetensors" : plan.name, error.what()));
            continue;
        }
        account_for(store, headers.back());
    }
    if (headers.empty()) {
        throw Error(*first_fault);
    }
    std::ranges::stable_sort(headers, {},
                             [](const Header& header) { return header.model.bytes(); });
    std::ranges::move(faults, std::back_inserter(headers.front().warnings));
    return headers;
}

Header read_variant_of(Store& store, const std::string& path) {
    const VariantFiles plan = plan_variant_of(store, path);
    return Reader(store, {plan}, path).read(plan);
}

}  // namespace berth::models::readers
