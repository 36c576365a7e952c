#include "models/known/stored.hpp"

#include "models/readers/hub/reference.hpp"
#include "models/readers/names.hpp"
#include "models/readers/ollama.hpp"
#include "models/readers/store.hpp"
#include "os/files.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

namespace berth::models::known {
namespace {

constexpr std::size_t max_stored_models = 256;  ///< Per store.
constexpr std::size_t max_reading_threads = 8;
constexpr std::chrono::seconds longest_reading{5};

struct StoredModel {
    std::string name;      ///< The name that `berth fit` accepts.
    std::string location;  ///< What to read. For the Hub's cache, this is a folder.
    std::vector<ModelVariant> variants{};
    std::optional<Error> fault{};
};

std::vector<std::string> sorted_names(const std::string& folder) {
    std::vector<std::string> names = os::list_folder(folder);
    std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
    std::ranges::sort(names);
    return names;
}

/// Each path is HOST/NAMESPACE/MODEL/TAG. Returns up to one more than the limit, so that the caller
/// can tell that some were dropped.
std::vector<std::string> manifests_in(const std::string& folder) {
    std::vector<std::string> paths = sorted_names(folder);
    for (int depth = 1; depth < 4; ++depth) {
        std::vector<std::string> deeper;
        for (const std::string& path : paths) {
            for (const std::string& name : sorted_names(text::concat(folder, "/", path))) {
                deeper.push_back(text::concat(path, "/", name));
            }
            if (deeper.size() > max_stored_models) {
                break;
            }
        }
        paths = std::move(deeper);
    }
    return paths;
}

std::vector<StoredModel> in_ollamas_store(const ReadOptions& options) {
    std::vector<StoredModel> found;
    for (const std::string& store : readers::ollama_stores(options)) {
        for (std::string& path : manifests_in(store + "/manifests")) {
            if (os::kind_of(text::concat(store, "/manifests/", path)) != os::FileKind::file) {
                continue;
            }
            path[path.rfind('/')] = ':';
            for (const std::string_view usual :
                 {"registry.ollama.ai/library/", "registry.ollama.ai/"}) {
                path.erase(0, path.starts_with(usual) ? usual.size() : 0);
            }
            const std::string name = "ollama:" + path;
            if (std::ranges::find(found, name, &StoredModel::name) == found.end()) {
                found.push_back({name, name});
            }
        }
    }
    return found;
}

std::vector<StoredModel> in_hubs_cache(const ReadOptions& options) {
    constexpr std::string_view prefix = "models--";
    const std::string cache = readers::hub::hub_cache_folder(options);
    std::vector<StoredModel> found;
    for (const std::string& folder : sorted_names(cache)) {
        if (!folder.starts_with(prefix) || found.size() > max_stored_models) {
            continue;
        }
        std::string repository = folder.substr(prefix.size());
        if (const std::size_t dashes = repository.find("--"); dashes != std::string::npos) {
            repository.replace(dashes, 2, "/");
        }
        if (auto snapshot = readers::hub::snapshot_in(text::concat(cache, "/", folder), "main")) {
            found.push_back({"hf:" + repository, std::move(*snapshot)});
        }
    }
    return found;
}

/// Files in a repository are selected by name, not by what their headers say.
std::string selector_of(const std::string& path) {
    const std::string label = readers::quantization_label(path);
    return label.empty() ? std::string(os::name_of(path)) : label;
}

void read_stored(StoredModel& stored, const ModelOptions& options) {
    try {
        const Model model(stored.location, options, {}, longest_reading);
        stored.fault = Contents::of(model).absence;
        stored.variants = Contents::of(model).variants;
    } catch (const Error& error) {
        stored.fault = error;
    }
    std::erase_if(stored.variants, [](const ModelVariant& each) {
        return each.network.facts.kind != ModelKind::generator || each.header.adapter ||
               each.network.accuracy == Accuracy::unknown;
    });
    for (ModelVariant& variant : stored.variants) {
        const bool needs_selector =
            variant.header.format == Format::gguf && stored.name != stored.location;
        variant.network.facts.reference =
            needs_selector ? stored.name + ":" + selector_of(variant.header.model.path)
                           : stored.name;
    }
}

/// Skipping a GGUF file's vocabulary takes milliseconds, so the files are read in parallel.
void read_all(std::vector<StoredModel>& all, const ModelOptions& options) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t index = next++; index < all.size(); index = next++) {
            read_stored(all[index], options);
        }
    };
    const std::size_t threads = std::min(
        {all.size(), max_reading_threads, std::size_t{std::thread::hardware_concurrency()}});
    std::vector<std::future<void>> others;
    for (std::size_t count = 1; count < threads; ++count) {
        others.push_back(std::async(std::launch::async | std::launch::deferred, work));
    }
    work();
    for (std::future<void>& other : others) {
        other.get();
    }
}

}  // namespace

StoredModels read_stored_models(const ModelOptions& options) {
    StoredModels result;
    std::vector<StoredModel> all;
    const ReadOptions environment;
    for (const auto list : {in_ollamas_store, in_hubs_cache}) {
        std::vector<StoredModel> found = list(environment);
        if (found.size() > max_stored_models) {
            result.diagnostics.push_back(
                {"model", Level::warning, "model_files",
                 text::format("berth reads at most {} models from each store; {} and those after "
                              "it are left out",
                              max_stored_models, found[max_stored_models].name)});
            found.resize(max_stored_models);
        }
        std::ranges::move(found, std::back_inserter(all));
    }
    read_all(all, options);
    for (StoredModel& stored : all) {
        if (stored.fault) {
            // Not a warning: caches often hold repositories from which only a tokenizer was
            // downloaded.
            result.diagnostics.push_back(
                {"model", Level::info, "model_files",
                 text::concat(stored.name, " is left out: ", stored.fault->what())});
        } else if (!stored.variants.empty()) {
            result.models.push_back(std::move(stored.variants));
        }
    }
    return result;
}

}  // namespace berth::models::known
