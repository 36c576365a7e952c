// Tells what kind of place a model's name stands for.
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
constexpr const char* forms = "a model is a file, a folder, hf:ORG/REPO[:QUANT] or ollama:NAME";

[[noreturn]] void refuse_missing(const std::string& path) {
    const std::optional<std::string> on_hub = hub::corrected_reference(path);
    const bool names_hub = text::contains_ignoring_case(path, "huggingface.co/") ||
                           text::contains_ignoring_case(path, "hf.co/");
    if (text::contains(path, "://") || (names_hub && on_hub)) {
        throw_error("berth reads no web address",
                    "for a model on the Hub, write " + on_hub.value_or("hf:ORG/REPO[:QUANT]"));
    }
    if (os::read_link(path)) {
        throw_error("a link to a file that is missing", "download it again");
    }
    const auto slashes = std::ranges::count(path, '/');
    const bool is_file_name =
        has_ending(path, ".gguf") || has_ending(path, ".safetensors") || text::contains(path, "\\");
    std::string hint = forms;
    if (!is_file_name && slashes == 1 && on_hub) {
        hint = "for a model on the Hub, write " + *on_hub;
    } else if (!is_file_name && slashes == 0 && text::contains(path, ":")) {
        hint = "for a model of Ollama's, write ollama:" + text::excerpt(path);
    }
    throw_error("no such file or folder", hint);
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
            refuse_missing(reference);
    }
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
    return readers::reading(reference,
                            [&] { return readers::read_any(std::string(reference), bounded); });
}

}  // namespace berth::models
