#include "serve/access.hpp"

#include <berth/error.hpp>

#include "settings/values.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <cstdlib>

namespace berth::app::serve {
namespace {

std::string read_token(const Settings& settings) {
    if (settings.token_file.empty()) {
        const char* value = std::getenv("BERTH_TOKEN");
        const bool counts = !settings.no_auth && value != nullptr && *value != '\0';
        return counts ? berth::settings::parse_token(value, "BERTH_TOKEN") : "";
    }
    if (settings.no_auth) {
        throw Error(ErrorCode::invalid_argument,
                    "--no-auth and --token-file cannot be used together");
    }
    return berth::settings::read_token_file(settings.token_file);
}

/// The port is ignored, because a tunnel changes it.
std::string_view without_port(std::string_view host) {
    const std::size_t colon = host.rfind(':');
    if (colon != std::string_view::npos && text::integer<std::uint16_t>(host.substr(colon + 1))) {
        host = host.substr(0, colon);
    }
    return host.ends_with('.') ? host.substr(0, host.size() - 1) : host;
}

}  // namespace

Access::Access(const Settings& settings, bool on_loopback)
    : token_(read_token(settings)),
      hosts_{"127.0.0.1", "localhost", "[::1]", settings.host, "[" + settings.host + "]"},
      checks_host_(on_loopback || !settings.allowed_hosts.empty()) {
    if (!on_loopback && token_.empty() && !settings.no_auth) {
        throw Error(
            ErrorCode::invalid_argument,
            text::format("other machines can reach {}, so the server needs a token", settings.host),
            "set BERTH_TOKEN or give --token-file; to let anyone read, give --no-auth");
    }
    for (const std::string& host : settings.allowed_hosts) {
        hosts_.emplace_back(without_port(host));
    }
}

bool Access::accepts_host(const Request& request) const {
    // Only HTTP/1.0 may omit the Host header, and no browser omits it.
    if (!checks_host_ || !request.host) {
        return true;
    }
    const std::string_view name = without_port(*request.host);
    return std::ranges::any_of(
        hosts_, [&](const std::string& each) { return text::equals_ignoring_case(each, name); });
}

bool Access::accepts_token(const Request& request) const {
    if (token_.empty()) {
        return true;
    }
    const auto [scheme, rest] = text::cut(request.authorization, ' ');
    const std::string_view given = text::trim(rest);
    // volatile stops the compiler from ending the loop at the first difference.
    volatile std::size_t difference = given.size() ^ token_.size();
    for (std::size_t index = 0; index < given.size(); ++index) {
        const auto bits = static_cast<unsigned char>(given[index] ^ token_[index % token_.size()]);
        difference = difference | bits;
    }
    return difference == 0 && text::equals_ignoring_case(scheme, "Bearer");
}

}  // namespace berth::app::serve
