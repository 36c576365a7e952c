#include "fleet/address.hpp"

#include <berth/error.hpp>

#include "probes/runtimes/ollama_host.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::remote {
namespace {

constexpr std::size_t max_url_size = 2048;
constexpr std::size_t max_token_size = 4096;

[[noreturn]] void throw_error(std::string_view url, std::string_view problem) {
    // A password can contain any character, so hide everything before the last @.
    const std::size_t at = url.rfind('@');
    const std::string shown =
        at == std::string_view::npos ? std::string(url) : text::concat("...", url.substr(at));
    throw Error(ErrorCode::invalid_argument,
                text::format("the node '{}' {}", text::excerpt(shown), problem),
                "write https://HOST:PORT, http://HOST:PORT, ssh://[USER@]HOST, ollama://HOST, "
                "slurm:[PARTITION] or kubernetes:[CONTEXT]");
}

struct Parts {
    std::string user;
    std::string host;  ///< An IPv6 address keeps its brackets.
    std::string port;
    std::string path;

    [[nodiscard]] std::string authority() const { return port.empty() ? host : host + ":" + port; }
};

/// `rest` is what follows the scheme's colon.
Parts split_url(std::string_view url, std::string_view rest, bool takes_user) {
    if (!rest.starts_with("//")) {
        throw_error(url, "needs // before its host");
    }
    auto [authority, path] = text::cut(rest.substr(2), '/');
    if (text::contains(path, "@") && text::contains(authority, ":")) {
        throw_error(url, "has a user or password, or a path that is not valid");
    }
    Parts parts;
    if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
        parts.user = authority.substr(0, at);
        authority.remove_prefix(at + 1);
        if (!takes_user || !is_plain(parts.user, "._-@")) {
            throw_error(url, takes_user ? "has a password, or a user name that is not valid"
                                        : "has a user or password; use a token instead");
        }
    }
    const bool bracketed = authority.starts_with('[') && text::contains(authority, "]");
    const std::size_t colon = authority.find(':', bracketed ? authority.find(']') : 0);
    parts.host = authority.substr(0, colon);
    const std::string_view host = parts.host;
    if (bracketed ? !is_plain(host.substr(1, host.size() - 2), ":.%") : !is_plain(host, "._-")) {
        throw_error(url, "has no valid host");
    }
    if (colon != std::string_view::npos) {
        const auto port = text::integer<std::uint16_t>(authority.substr(colon + 1));
        if (port.value_or(0) == 0) {
            throw_error(url, "has no valid port");
        }
        parts.port = std::to_string(*port);
    }
    path = path.substr(0, path.find_last_not_of('/') + 1);
    parts.path = path.empty() ? "" : text::concat("/", path);
    if (!path.empty() && !is_plain(parts.path, "/._-~%+")) {
        throw_error(url, "has a path that is not valid");
    }
    return parts;
}

Address web_address(Kind kind, const std::string& scheme, Parts parts) {
    parts.host = text::lower(parts.host);
    if (constexpr std::string_view route = "/v1/inventory"; parts.path.ends_with(route)) {
        parts.path.resize(parts.path.size() - route.size());
    }
    Address address{.kind = kind,
                    .url = text::concat(scheme, "://", parts.authority(), parts.path),
                    .place = parts.authority()};
    if (scheme == "ollama" && parts.port.empty()) {
        parts.port = std::to_string(probes::runtimes::OllamaAddress().port);
    }
    address.target = text::concat(scheme.ends_with("https") ? "https://" : "http://",
                                  parts.authority(), parts.path);
    address.loopback = probes::runtimes::parse_ollama_host(parts.host).is_loopback();
    return address;
}

Address ssh_address(const Parts& parts) {
    const std::string user = parts.user.empty() ? "" : parts.user + "@";
    const bool bracketed = parts.host.starts_with('[');
    return {.kind = Kind::ssh,
            .url = text::concat("ssh://", user, parts.authority(), parts.path),
            .place = parts.authority(),
            .target = user + (bracketed ? parts.host.substr(1, parts.host.size() - 2) : parts.host),
            .ssh_port = parts.port,
            // A remote command starts in the home folder.
            .program = parts.path.starts_with("/~/") ? "." + parts.path.substr(2) : parts.path};
}

Address cluster_address(Kind kind, std::string_view url, std::string_view rest) {
    const bool slurm = kind == Kind::slurm;
    rest.remove_prefix(rest.starts_with("//") ? 2 : 0);
    if (!rest.empty() && !is_plain(rest, slurm ? "._-," : "._-:/@+")) {
        throw_error(url, slurm ? "has no valid partition" : "has no valid context");
    }
    const std::string scheme = slurm ? "slurm" : "kubernetes";
    const std::string whole = text::concat(scheme, ":", rest);
    Address address{.kind = kind,
                    .url = whole,
                    .place = rest.empty() ? scheme : whole,
                    .target = std::string(rest)};
    std::ranges::replace(address.place, '/', '-');
    return address;
}

}  // namespace

bool is_plain(std::string_view text, std::string_view others) {
    const auto allowed = [&](char letter) {
        return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
               (letter >= '0' && letter <= '9') || others.find(letter) != std::string_view::npos;
    };
    return !text.empty() && !text.starts_with('-') && std::ranges::all_of(text, allowed);
}

std::string checked_token(std::string_view written, std::string_view place) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    written.remove_prefix(written.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    const std::string_view token = text::trim(written);
    const auto is_visible = [](char letter) { return letter > ' ' && letter <= '~'; };
    if (token.empty() || token.size() > max_token_size || !std::ranges::all_of(token, is_visible)) {
        throw Error(
            ErrorCode::invalid_input,
            text::format("{} must contain one word of 1 to {} ASCII characters, saved as UTF-8",
                         place, max_token_size),
            "make a token with `openssl rand -hex 32`");
    }
    return std::string(token);
}

Address parse_address(std::string_view url) {
    url = text::trim(url);
    if (url.size() > max_url_size) {
        throw_error(url.substr(0, 8), text::format("is longer than {} characters", max_url_size));
    }
    const auto [written, rest] = text::cut(url, ':');
    const std::string scheme = text::lower(written);
    if (scheme == "http" || scheme == "https") {
        return web_address(Kind::http, scheme, split_url(url, rest, false));
    }
    if (scheme == "ollama" || scheme == "ollama+https") {
        return web_address(Kind::ollama, scheme, split_url(url, rest, false));
    }
    if (scheme == "ssh") {
        return ssh_address(split_url(url, rest, true));
    }
    if (scheme == "slurm") {
        return cluster_address(Kind::slurm, url, rest);
    }
    if (scheme == "kubernetes" || scheme == "k8s") {
        return cluster_address(Kind::kubernetes, url, rest);
    }
    throw_error(text::contains(rest, "@") ? written : url, "has an unknown URL scheme");
}

}  // namespace berth::remote
