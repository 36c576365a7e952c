// Decides whether a model reference is a file, a folder, a Hub repository or an Ollama name.
#include "models/readers/disk.hpp"
#include "models/readers/hub/reference.hpp"
#include "models/readers/hub/repository.hpp"
#include "models/readers/names.hpp"
#include "models/readers/ollama.hpp"
#include "os/files.hpp"
#include "support/text.hpp"

namespace berth::models {
namespace readers {
namespace {

constexpr std::size_t max_reference_size = 4096;
constexpr std::chrono::minutes longest_read{10};
constexpr const char* forms = "a model is a file, a folder, [hf:]ORG/REPO[:QUANT] or ollama:NAME";

bool is_file_name(std::string_view path) {
    return has_ending(path, ".gguf") || has_ending(path, ".safetensors") ||
           text::contains(path, "\\");
}

[[noreturn]] void refuse_missing(const std::string& path) {
    if (text::contains(path, "://")) {
        throw_error(
            "berth cannot read a model from this URL",
            "give the address of a model's page at huggingface.co or ollama.com, or hf:ORG/REPO");
    }
    if (os::read_link(path)) {
        throw_error("a link to a file that is missing", "download it again");
    }
    std::string hint = forms;
    if (!text::contains(path, "/") && !is_file_name(path)) {
        hint +=
            "; a name on the Hugging Face Hub needs its owner, as in ORG/" + text::excerpt(path);
    }
    throw_error("no such file or folder", hint);
}

/// Converts ORG/REPO or a Hub page URL to "hf:...". A mistyped local path is not sent to the Hub.
std::optional<std::string> as_hub_reference(const std::string& written) {
    const std::string name(text::trim(written));
    const bool names_hub = text::contains_ignoring_case(name, "huggingface.co/") ||
                           text::contains_ignoring_case(name, "hf.co/");
    const bool is_repository =
        std::ranges::count(name, '/') == 1 && !is_file_name(name) && !name.ends_with('/') &&
        os::kind_of(os::folder_of(name)) == os::FileKind::missing && !os::read_link(name);
    return names_hub || is_repository ? hub::corrected_reference(name) : std::nullopt;
}

std::vector<Header> read_any_folder(const std::string& path, const ReadOptions& options) {
    const std::string folder = hub::snapshot_in(path, "main").value_or(path);
    std::vector<Header> headers = read_folder(folder, {}, options);
    for (Header& header : headers) {
        const bool is_whole = os::kind_of(header.model.path) == os::FileKind::folder;
        header.name =
            os::name_of(is_whole ? os::real_path(path).value_or(path) : header.model.path);
    }
    return headers;
}

std::vector<Header> read_any(const std::string& reference, const ReadOptions& options) {
    const auto [scheme, rest] = text::cut(text::trim(reference), ':');
    const bool has_scheme = text::contains(reference, ":");
    if (has_scheme && text::equals_ignoring_case(scheme, "hf")) {
        return hub::read_repository(rest, options);
    }
    if (has_scheme && text::equals_ignoring_case(scheme, "ollama")) {
        return {read_ollama_model(text::trim(rest), options)};
    }
    switch (os::kind_of(reference)) {
        case os::FileKind::file:
            return {read_model_file(reference, options)};
        case os::FileKind::folder:
            return read_any_folder(reference, options);
        case os::FileKind::other:
            throw_error("not a regular file or a folder");
        default:
            break;
    }
    if (const auto on_hub = as_hub_reference(reference)) {
        return hub::read_repository(text::cut(*on_hub, ':').second, options);
    }
    refuse_missing(reference);
}

/// A local adapter never causes a network request, and an adapter on the Hub never opens a local
/// path.
std::vector<Header> read_base_of(const Header& header, ReadOptions options) {
    const Adapter& adapter = *header.adapter;
    const bool is_on_disk = header.repository.empty();
    if (is_on_disk) {
        options.variables["HF_HUB_OFFLINE"] = "1";
    }
    const bool is_folder = is_on_disk && os::kind_of(adapter.base) == os::FileKind::folder;
    const std::string problem = "an adapter for " + in_quotes(adapter.base);
    std::vector<Header> bases;
    try {
        bases = is_folder ? read_any_folder(adapter.base, options)
                          : hub::read_repository(adapter.base, options);
    } catch (const Error& error) {
        throw_error(
            is_on_disk && !is_folder
                ? problem + ", which is not on this disk"
                : text::concat(problem, ", which cannot be read: ", error.what()),
            "an adapter runs only with its base model; size the base model with `berth fit " +
                text::excerpt(adapter.base) + "`");
    }
    std::erase_if(bases,
                  [](const Header& base) { return base.format == Format::gguf || base.adapter; });
    if (bases.empty()) {
        throw_error(problem + ", which has no complete model that transformers can load");
    }
    bases.resize(1);
    bases.front().adapter = adapter;
    if (is_on_disk) {
        bases.front().warnings.clear();
    }
    return bases;
}

std::vector<Header> read_with_base(const std::string& reference, const ReadOptions& options) {
    std::vector<Header> headers = read_any(reference, options);
    if (std::ranges::all_of(headers, [](const Header& each) { return each.adapter.has_value(); })) {
        return read_base_of(headers.front(), options);
    }
    std::erase_if(headers, [](const Header& each) { return each.adapter.has_value(); });
    return headers;
}

}  // namespace
}  // namespace readers

std::vector<Header> read_headers(std::string_view reference, const ReadOptions& options) {
    if (text::trim(reference).empty() || reference.size() > readers::max_reference_size ||
        reference.find('\0') != std::string_view::npos) {
        throw Error(ErrorCode::invalid_argument,
                    readers::in_quotes(reference) + " is not the name of a model", readers::forms);
    }
    ReadOptions bounded = options;
    bounded.deadline =
        std::min<os::Deadline>(options.deadline, os::Clock::now() + readers::longest_read);
    try {
        return readers::read_with_base(std::string(reference), bounded);
    } catch (const Error& error) {
        throw error.code() == ErrorCode::invalid_argument ? error
                                                          : readers::about(reference, error);
    }
}

}  // namespace berth::models
