#include "models/readers/ollama.hpp"

#include "core/json_reader.hpp"
#include "models/readers/assemble.hpp"
#include "models/readers/disk.hpp"
#include "models/readers/names.hpp"
#include "models/readers/ollama_registry.hpp"
#include "os/files.hpp"
#include "support/text.hpp"

namespace berth::models::readers {
namespace {

constexpr Bytes max_parameters_size = 1_MiB;
constexpr std::uint64_t longest_own_context = 1U << 30U;

class StoredBlobs final : public BlobSource {
public:
    StoredBlobs(const std::string& store, os::Deadline deadline)
        : store_(store == service_store ? store : os::real_path(store).value_or(store)),
          deadline_(deadline) {}

    [[nodiscard]] std::string path_of(const Blob& blob) const override {
        return text::concat(store_, "/blobs/sha256-", blob.hash);
    }

    [[nodiscard]] FileHeader read_header(const Blob& blob) const override {
        return read_file_header(path_of(blob), deadline_);
    }

    [[nodiscard]] std::string read_text(const Blob& blob, Bytes limit) const override {
        return read_small_file(path_of(blob), limit);
    }

private:
    std::string store_;
    os::Deadline deadline_;
};

/// Ollama ignores case. Each part is matched against a folder's listing, so it cannot escape the
/// store.
std::optional<std::string> find_manifest(const std::string& store,
                                         const std::vector<std::string_view>& parts) {
    std::string path = store + "/manifests";
    for (const std::string_view part : parts) {
        const std::vector<std::string> names = os::list_folder(path);
        auto found = std::ranges::find(names, part);
        if (found == names.end()) {
            found = std::ranges::find_if(names, [&](const std::string& name) {
                return text::equals_ignoring_case(name, part);
            });
        }
        if (found == names.end()) {
            return std::nullopt;
        }
        path += "/" + *found;
    }
    return path;
}

/// Keyed by the last part of the media type.
using Blobs = std::multimap<std::string, Blob>;

Blobs layers_of(std::string_view manifest) {
    const json::Document document(manifest);
    Blobs layers;
    for (const json::Value layer : document.root()["layers"].items()) {
        const auto [algorithm, hash] = text::cut(layer["digest"].text().value_or(""), ':');
        if (algorithm != "sha256" || hash.size() != 64 || !is_hexadecimal(hash)) {
            layer.throw_error("must have a digest of sha256: and 64 hexadecimal digits");
        }
        const std::string_view type = layer["mediaType"].text().value_or("");
        layers.emplace(type.substr(type.rfind('.') + 1),
                       Blob{std::string(hash), layer["size"].as_uint().value_or(0)});
    }
    return layers;
}

Weights read_weights(const BlobSource& source, const Blob& blob, std::vector<std::string>& notes) {
    const std::string path = source.path_of(blob);
    return reading(path.empty() ? "the layer sha256:" + blob.hash : path, [&] {
        const FileHeader file = source.read_header(blob);
        if (file.format != Format::gguf) {
            throw_error("not a GGUF file");
        }
        const Shard whole{.header = &file};
        Weights weights = join_shards({&whole, 1}, notes);
        weights.path = path;
        return weights;
    });
}

void read_own_context(const BlobSource& source, const Blob& parameters, Metadata& metadata) {
    const auto context = reading("its parameters", [&] {
        const std::string content = source.read_text(parameters, max_parameters_size);
        return json::Document(content).root()["num_ctx"].as_uint();
    });
    if (context > 0U) {
        metadata.values.emplace(own_context_key,
                                static_cast<double>(std::min(*context, longest_own_context)));
    }
}

Header read_layers(std::string_view name, const Blobs& layers, const BlobSource& source) {
    if (layers.contains("tensor") && !layers.contains("model")) {
        throw_error(
            "stored as separate tensors for Ollama's MLX engine, for which berth has no rules",
            "pull one of the model's GGUF tags");
    }
    if (!layers.contains("model")) {
        throw_error("has no local weights; it may be a model that runs in Ollama's cloud");
    }
    const auto first = [&](const std::string& kind) { return layers.lower_bound(kind)->second; };
    Header header{.name = std::string(name)};
    header.model = read_weights(source, first("model"), header.notes);
    if (layers.contains("projector")) {
        header.projector = read_weights(source, first("projector"), header.notes);
    }
    header.model.metadata.values.erase(std::string(own_context_key));
    if (layers.contains("params")) {
        read_own_context(source, first("params"), header.model.metadata);
    }
    header.quantization = quantization_of(header.model);
    if (layers.contains("adapter")) {
        header.notes.emplace_back("the model's LoRA adapter is not counted");
    }
    return header;
}

/// Empty where the registry has no such model.
std::optional<Header> read_from_registry(std::string_view written, const OllamaName& name,
                                         const ReadOptions& options) {
    try {
        const OllamaRegistry registry(name, options);
        const std::optional<std::string> manifest = registry.read_manifest();
        if (!manifest) {
            return std::nullopt;
        }
        const Blobs layers =
            reading("the registry's manifest", [&] { return layers_of(*manifest); });
        return read_layers(written, layers, registry);
    } catch (const Error& error) {
        const bool is_unread =
            error.code() == ErrorCode::network || error.code() == ErrorCode::timed_out;
        throw is_unread
            ? Error(error.code(), text::concat("not in the local Ollama store, and ", error.what()),
                    error.hint())
            : error;
    }
}

[[noreturn]] void refuse_absent(const OllamaName& name, const std::vector<std::string>& folders,
                                bool asked_registry) {
    const std::string also = asked_registry ? text::concat(", and neither has ", name.host) : "";
    for (const std::string& store : folders) {
        const auto folder = find_manifest(store, {name.host, name.owner, name.model});
        std::vector<std::string> tags = os::list_folder(folder.value_or(""));
        std::ranges::sort(tags);
        if (!tags.empty()) {
            throw_error("Ollama's store has no tag " + in_quotes(name.tag) + also,
                        "its tags are " + text::excerpt(text::join(tags, ", "), 600));
        }
    }
    const std::string problem = "no such model can be read in " + text::join(folders, " or ");
    if (asked_registry) {
        throw_error(text::concat(problem, ", and ", name.host, " does not have it"),
                    "check the name and the tag, or set OLLAMA_MODELS to the server's folder");
    }
    throw_error(problem, "`ollama pull` it, or set OLLAMA_MODELS to the server's folder");
}

}  // namespace

std::vector<std::string> ollama_stores(const ReadOptions& options) {
    std::string given = variable(options, "OLLAMA_MODELS");
    std::erase_if(given, [](char each) { return each == '"'; });
    if (!given.empty()) {
        return {given};
    }
    std::vector<std::string> folders{home_folder(options) + "/.ollama/models"};
    // The Linux service has its own store.
    if (const std::string service(service_store); os::is_native_path(service)) {
        folders.push_back(service);
    }
    return folders;
}

Header read_ollama_model(std::string_view name, const ReadOptions& options) {
    const std::optional<OllamaName> parts = parse_ollama_name(name);
    if (!parts) {
        throw Error(ErrorCode::invalid_argument,
                    in_quotes(name) + " is not the name of an Ollama model",
                    "write it as `ollama list` does, such as ollama:llama3.1:8b");
    }
    const std::vector<std::string> folders = ollama_stores(options);
    for (const std::string& store : folders) {
        if (const auto manifest =
                find_manifest(store, {parts->host, parts->owner, parts->model, parts->tag})) {
            const Blobs layers = reading(*manifest, [&] {
                return layers_of(read_small_file(*manifest, max_manifest_size));
            });
            return read_layers(name, layers, StoredBlobs(store, options.deadline));
        }
    }
    const bool may_ask = may_ask_registry(options);
    if (auto header = may_ask ? read_from_registry(name, *parts, options) : std::nullopt) {
        return std::move(*header);
    }
    refuse_absent(*parts, folders, may_ask);
}

}  // namespace berth::models::readers
