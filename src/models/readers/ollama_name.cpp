#include "models/readers/ollama_name.hpp"

#include "models/readers/names.hpp"
#include "os/files.hpp"
#include "support/text.hpp"

namespace berth::models::readers {
namespace {

/// The limits and characters are those of Ollama's types/model/name.go.
bool is_name_part(std::string_view part, std::string_view marks, std::size_t longest = 80) {
    constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyz0123456789_";
    const std::string small = text::lower(part);
    return !part.empty() && part.size() <= longest && small.find_first_of(plain) == 0 &&
           small.find_first_not_of(text::concat(plain, marks)) == std::string::npos;
}

bool skip_prefix(std::string_view& written, std::string_view prefix) {
    const bool has_it = text::starts_with_ignoring_case(written, prefix);
    written.remove_prefix(has_it ? prefix.size() : 0);
    return has_it;
}

/// "llama3.1:8b" for https://ollama.com/library/llama3.1:8b, and for the pages below that one.
std::optional<std::string> name_on_page(std::string_view address) {
    for (const std::string_view prefix : {"ollama:", "https://", "http://", "www."}) {
        skip_prefix(address, prefix);
    }
    if (!skip_prefix(address, "ollama.com/")) {
        return std::nullopt;
    }
    const auto [owner, rest] = text::cut(address.substr(0, address.find_first_of("?#")), '/');
    const std::string_view model = text::cut(rest, '/').first;
    if (model.empty()) {
        return std::string(owner);
    }
    return owner == "library" ? std::string(model) : text::concat(owner, "/", model);
}

/// With a slash it would be ORG/REPO:QUANT, and a single letter is a drive on Windows.
bool is_model_and_tag(std::string_view name) {
    const auto [model, tag] = text::cut(name, ':');
    const bool is_scheme =
        text::equals_ignoring_case(model, "hf") || text::equals_ignoring_case(model, "ollama");
    const bool is_file = has_ending(model, ".gguf") || has_ending(tag, ".gguf");
    return model.size() > 1 && !tag.empty() && !is_scheme && !is_file &&
           !text::contains(name, "/") && parse_ollama_name(name);
}

}  // namespace

std::optional<OllamaName> parse_ollama_name(std::string_view written) {
    const std::vector<std::string_view> parts = text::split(written, '/');
    if (parts.empty() || parts.size() > 3) {
        return std::nullopt;
    }
    const auto [model, tag] = text::cut(parts.back(), ':');
    OllamaName name{.model = model};
    if (model.size() < parts.back().size()) {
        name.tag = tag;
    }
    if (parts.size() > 1) {
        name.owner = parts[parts.size() - 2];
    }
    if (parts.size() > 2) {
        name.host = parts.front();
    }
    constexpr std::size_t longest_host = 350;
    const bool is_valid = is_name_part(name.host, "-.:", longest_host) &&
                          is_name_part(name.owner, "-") && is_name_part(name.model, "-.") &&
                          is_name_part(name.tag, "-.");
    return is_valid ? std::optional(name) : std::nullopt;
}

std::optional<std::string> as_ollama_reference(const std::string& written) {
    const std::string_view trimmed = text::trim(written);
    std::optional<std::string> name = name_on_page(trimmed);
    if (!name && is_model_and_tag(trimmed)) {
        name = trimmed;
    }
    if (!name || os::kind_of(written) != os::FileKind::missing || os::read_link(written)) {
        return std::nullopt;
    }
    return "ollama:" + *name;
}

}  // namespace berth::models::readers
