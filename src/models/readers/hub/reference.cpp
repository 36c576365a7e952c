#include "models/readers/hub/reference.hpp"

#include "models/readers/names.hpp"
#include "models/readers/store.hpp"
#include "os/files.hpp"
#include "support/text.hpp"

#include <tuple>

namespace berth::models::readers::hub {
namespace {

bool is_repository(std::string_view name) {
    constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_./";
    constexpr std::size_t max_size = 200;
    return name.size() <= max_size && stays_inside(name) && std::ranges::count(name, '/') <= 1 &&
           text::lower(name).find_first_not_of(allowed) == std::string::npos;
}

/// Expands `$NAME`, `${NAME}` and a leading `~`, as Hugging Face's own client does.
std::string expanded(std::string_view path, const ReadOptions& options) {
    constexpr std::string_view letters =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    std::string result;
    if (path == "~" || path.starts_with("~/") || path.starts_with("~\\")) {
        result = home_folder(options);
        path.remove_prefix(1);
    }
    while (text::contains(path, "$")) {
        const auto [before, after] = text::cut(path, '$');
        const bool has_braces = after.starts_with('{') && text::contains(after, "}");
        const std::string_view name = has_braces
                                          ? text::cut(after.substr(1), '}').first
                                          : after.substr(0, after.find_first_not_of(letters));
        const bool is_set = options.variables.contains(name);
        result += text::concat(before, is_set ? variable(options, name) : "$");
        path = is_set ? after.substr(name.size() + (has_braces ? 2 : 0)) : after;
    }
    return result.append(path);
}

/// Empty unless the text is in berth's own format.
std::optional<Reference> parse_plain_reference(std::string_view written) {
    const auto [place, selector] =
        text::cut(written.substr(written.starts_with("//") ? 2 : 0), ':');
    const auto [name, revision] = text::cut(place, '@');
    Reference reference{.repository = std::string(name.substr(0, name.find_last_not_of('/') + 1)),
                        .selector = std::string(selector)};
    if (name.size() < place.size()) {
        reference.revision = revision;
    }
    const bool is_misplaced = selector.starts_with("//") || text::contains(selector, "@");
    if (is_misplaced || !is_repository(reference.repository) || !stays_inside(reference.revision)) {
        return std::nullopt;
    }
    return reference;
}

/// Whether the text is a page URL, a file path, or has its revision at the end.
bool is_in_another_form(std::string_view written) {
    for (const std::string_view part :
         {"huggingface.co/", "hf.co/", "/tree/", "/blob/", "/resolve/"}) {
        if (text::contains_ignoring_case(written, part)) {
            return true;
        }
    }
    return has_ending(written, ".gguf") || text::contains(text::cut(written, ':').second, "@");
}

/// In a URL, a pull request's revision is written refs%2Fpr%2F1.
std::string with_slashes(std::string_view revision) {
    std::string plain(revision);
    for (std::size_t at = 0; (at = text::lower(plain).find("%2f")) != std::string::npos;) {
        plain.replace(at, 3, "/");
    }
    return plain;
}

}  // namespace

std::optional<std::string> corrected_reference(std::string_view written) {
    for (const std::string_view prefix :
         {"https://", "http://", "www.", "huggingface.co/", "hf.co/"}) {
        written.remove_prefix(text::starts_with_ignoring_case(written, prefix) ? prefix.size() : 0);
    }
    const auto [place, after_colon] =
        text::cut(written.substr(0, written.find_first_of("?#")), ':');
    const auto [path, first_revision] = text::cut(place, '@');
    const auto [quantization, last_revision] = text::cut(after_colon, '@');
    std::string_view revision = first_revision.empty() ? last_revision : first_revision;

    const auto [owner, after_owner] = text::cut(path, '/');
    auto [name, inner] = text::cut(after_owner, '/');
    if (const auto [view, rest] = text::cut(inner, '/');
        view == "tree" || view == "blob" || view == "resolve") {
        std::tie(revision, inner) = text::cut(rest, '/');
    }
    if (owner == "datasets" || owner == "spaces" || owner == "collections") {
        throw Error(ErrorCode::invalid_argument,
                    text::concat("that page is one of the Hub's ", owner, ", not a model"));
    }
    std::string corrected = text::concat(owner, "/", name);
    if (!is_repository(corrected) || text::contains(owner, ".")) {
        return std::nullopt;
    }
    if (!revision.empty() && revision != "main") {
        corrected += text::concat("@", with_slashes(revision));
    }
    std::string selector(quantization);
    if (selector.empty()) {
        selector = has_ending(inner, ".gguf") ? std::string(inner)
                                              : quantization_label(text::concat(inner, "/"));
    }
    return text::concat("hf:", corrected, selector.empty() ? "" : ":", selector);
}

Reference parse_reference(std::string_view written) {
    written = text::trim(written);
    std::optional<Reference> reference = parse_plain_reference(written);
    const auto corrected = reference ? std::nullopt : corrected_reference(written);
    if (corrected && is_in_another_form(written)) {
        reference = parse_plain_reference(text::cut(*corrected, ':').second);
    }
    if (!reference) {
        const bool helps = corrected && *corrected != text::concat("hf:", written);
        throw Error(ErrorCode::invalid_argument,
                    in_quotes(written) + " is not the name of a repository on the Hub",
                    "write " + (helps ? *corrected : "hf:ORG/REPO[@REVISION][:QUANT]"));
    }
    return *reference;
}

std::string path_variable(const ReadOptions& options, std::string_view name) {
    return expanded(variable(options, name), options);
}

std::string hugging_face_home(const ReadOptions& options) {
    if (std::string given = path_variable(options, "HF_HOME"); !given.empty()) {
        return given;
    }
    const std::string cache = path_variable(options, "XDG_CACHE_HOME");
    return (cache.empty() ? home_folder(options) + "/.cache" : cache) + "/huggingface";
}

std::string hub_cache_folder(const ReadOptions& options) {
    for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
        if (std::string given = path_variable(options, name); !given.empty()) {
            return given;
        }
    }
    return hugging_face_home(options) + "/hub";
}

std::string cached_repository(const Reference& reference, const ReadOptions& options) {
    return text::concat(hub_cache_folder(options), "/models--",
                        text::join(text::split(reference.repository, '/'), "--"));
}

std::optional<std::string> snapshot_in(const std::string& folder, const std::string& revision) {
    constexpr std::size_t max_ref_size = 128;
    const std::string commit(
        text::trim(os::read_file(folder + "/refs/" + revision, max_ref_size).value_or(revision)));
    std::string snapshot = folder + "/snapshots/" + commit;
    if (!is_hexadecimal(commit) || os::kind_of(snapshot) != os::FileKind::folder) {
        return std::nullopt;
    }
    return snapshot;
}

}  // namespace berth::models::readers::hub
