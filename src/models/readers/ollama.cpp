#include "models/readers/ollama.hpp"

#include "core/json_reader.hpp"
#include "models/readers/assemble.hpp"
#include "models/readers/disk.hpp"
#include "models/readers/names.hpp"
#include "os/files.hpp"
#include "support/text.hpp"

namespace berth::models::readers {
namespace {

constexpr Bytes max_manifest_size = 4_MiB;

/// The host, the namespace, the model and the tag.
std::vector<std::string_view> parts_of(std::string_view name) {
    std::vector<std::string_view> parts = text::split(name, '/');
    const auto [model, tag] = text::cut(parts.back(), ':');
    const bool has_tag = model.size() < parts.back().size();
    parts.back() = model;
    parts.push_back(has_tag ? tag : "latest");
    if (parts.size() == 2) {
        parts.insert(parts.begin(), "library");
    }
    if (parts.size() == 3) {
        parts.insert(parts.begin(), "registry.ollama.ai");
    }
    if (parts.size() != 4 || std::ranges::any_of(parts, &std::string_view::empty)) {
        throw Error(ErrorCode::invalid_argument,
                    in_quotes(name) + " is not the name of an Ollama model",
                    "write it as `ollama list` does, such as ollama:llama3.1:8b");
    }
    return parts;
}

std::vector<std::string> stores(const ReadOptions& options) {
    std::string given = variable(options, "OLLAMA_MODELS");
    std::erase_if(given, [](char each) { return each == '"'; });
    if (!given.empty()) {
        return {given};
    }
    std::vector<std::string> folders{home_folder(options) + "/.ollama/models"};
    // Where the Linux service keeps its own.
    if (const std::string service = "/usr/share/ollama/.ollama/models";
        os::is_native_path(service)) {
        folders.push_back(service);
    }
    return folders;
}

/// Ollama ignores letter case. Each part is looked for among a folder's names, so none can lead
/// out.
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

/// The files of the layers, by what stands last in their media type.
std::multimap<std::string, std::string> layers_of(const std::string& manifest) {
    const json::Document document(read_small_file(manifest, max_manifest_size));
    std::multimap<std::string, std::string> layers;
    for (const json::Value layer : document.root()["layers"].items()) {
        const auto [algorithm, hash] = text::cut(layer["digest"].text().value_or(""), ':');
        if (algorithm != "sha256" || hash.size() != 64 || !is_hexadecimal(hash)) {
            layer.throw_error("must have a digest of sha256: and 64 hexadecimal digits");
        }
        const std::string_view type = layer["mediaType"].text().value_or("");
        layers.emplace(type.substr(type.rfind('.') + 1), text::concat("sha256-", hash));
    }
    return layers;
}

Header read_manifest(const std::string& store, const std::string& manifest,
                     const ReadOptions& options) {
    const auto layers = reading(manifest, [&] { return layers_of(manifest); });
    Header header;
    const auto read_layer = [&](const std::string& kind) -> std::optional<Weights> {
        if (!layers.contains(kind)) {
            return std::nullopt;
        }
        const std::string path = text::concat(store, "/blobs/", layers.lower_bound(kind)->second);
        return reading(path, [&] {
            const FileHeader file = read_file_header(path, options.deadline);
            if (file.format != Format::gguf) {
                throw_error("not a GGUF file");
            }
            const Shard whole{.header = &file};
            Weights weights = join_shards({&whole, 1}, header.notes);
            weights.path = os::real_path(path).value_or(path);
            return weights;
        });
    };
    if (layers.contains("tensor") && !layers.contains("model")) {
        throw_error(
            "stored as separate tensors for Ollama's MLX engine, for which berth has no rules",
            "pull one of the model's GGUF tags");
    }
    if (!layers.contains("model")) {
        throw_error("has no weights on this machine, as is so for a model in Ollama's cloud");
    }
    header.model = *read_layer("model");
    header.projector = read_layer("projector");
    header.quantization = quantization_of(header.model);
    if (layers.contains("adapter")) {
        header.notes.emplace_back("the model's LoRA adapter is not counted");
    }
    return header;
}

}  // namespace

Header read_ollama_model(std::string_view name, const ReadOptions& options) {
    const std::vector<std::string_view> parts = parts_of(name);
    const std::vector<std::string> folders = stores(options);
    for (const std::string& store : folders) {
        if (const auto manifest = find_manifest(store, parts)) {
            Header header = read_manifest(store, *manifest, options);
            header.name = name;
            return header;
        }
    }
    const std::vector<std::string_view> untagged(parts.begin(), parts.end() - 1);
    for (const std::string& store : folders) {
        std::vector<std::string> tags =
            os::list_folder(find_manifest(store, untagged).value_or(""));
        std::ranges::sort(tags);
        if (!tags.empty()) {
            throw_error("Ollama's store has no tag " + in_quotes(parts.back()),
                        "it has " + text::excerpt(text::join(tags, ", "), 600));
        }
    }
    throw_error("no such model can be read in " + text::join(folders, " or "),
                "`ollama pull` it, or set OLLAMA_MODELS to the server's folder");
}

}  // namespace berth::models::readers
