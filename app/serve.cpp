// The flags of `berth serve`. The server is in serve/.
#include "flags.hpp"
#include "serve/run.hpp"
#include "settings/values.hpp"
#include "support/format.hpp"
#include "support/text.hpp"
#include "watch_flags.hpp"

#include <algorithm>
#include <utility>

namespace berth::app {
namespace {

using Text = const std::string&;

/// HOST:PORT, [IPV6]:PORT, or either part alone.
void take_address(Invocation& call, Text value) {
    std::string_view host = text::trim(value);
    std::optional<std::string_view> port;
    const std::size_t colon = host.rfind(':');
    if (text::integer<std::uint64_t>(host)) {
        port = std::exchange(host, call.serve.host);
    } else if (colon != std::string_view::npos && !host.ends_with(']')) {
        port = host.substr(colon + 1);
        host = host.substr(0, colon);
    }
    const bool in_brackets = host.starts_with('[') && host.ends_with(']');
    host = in_brackets ? host.substr(1, host.size() - 2) : host;
    const auto number = port ? text::integer<std::uint16_t>(port) : call.serve.port;
    if (!number || host.empty() || (!in_brackets && text::contains(host, ":"))) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("'{}' is not HOST:PORT", text::excerpt(value)),
                    "write 127.0.0.1:7460 or [::1]:7460, or 0.0.0.0:7460 for every address");
    }
    call.serve.host = std::string(host);
    call.serve.port = *number;
}

void take_name(Invocation& call, Text value) {
    if (value.empty() || value.size() > 253 || text::contains(value, "/") ||
        text::printable(value) != value) {
        throw Error(ErrorCode::invalid_argument,
                    "a node's name is 1 to 253 printable characters, without a slash");
    }
    call.serve.name = value;
}

/// An unset shell variable must not turn a safeguard off.
std::string not_empty(Text value) {
    if (value.empty()) {
        throw Error(ErrorCode::invalid_argument, "its value is empty");
    }
    return value;
}

}  // namespace

Command serve_command() {
    std::vector<Flag> flags{
        {"--listen", "HOST:PORT", "127.0.0.1:7460 by default; port 0 takes a free one",
         take_address},
        {"--name", "NAME", "what this node is called; the host's name by default", take_name},
        {"--token-file", "FILE", "the token that clients must send, in place of\nBERTH_TOKEN",
         [](Invocation& call, Text value) { call.serve.token_file = not_empty(value); }},
        {"--no-auth", "", "demand no token, even beyond loopback",
         [](Invocation& call, Text) { call.serve.no_auth = true; }},
        {"--tls-cert", "FILE", "serve HTTPS with this PEM certificate and its chain",
         [](Invocation& call, Text value) { call.serve.certificate_file = not_empty(value); }},
        {"--tls-key", "FILE", "its PEM key, unless that is in the same file",
         [](Invocation& call, Text value) { call.serve.key_file = not_empty(value); }},
        {"--allow-host", "NAME", "a name to accept in the Host header",
         [](Invocation& call, Text value) { call.serve.allowed_hosts.push_back(not_empty(value)); },
         true},
        {"--client-timeout", "SECONDS", "for each request, and for each reply (default 30)",
         [](Invocation& call, Text value) {
             call.serve.client_timeout = settings::parse_seconds(value);
         }},
    };
    std::ranges::move(watch_flags(), std::back_inserter(flags));
    return {"serve", "Be a node: serve an API, metrics and a dashboard",
            "  berth serve                  then open http://127.0.0.1:7460\n"
            "  curl 'http://127.0.0.1:7460/v1/resolve?vram=8GiB'\n"
            "  berth serve --listen 0.0.0.0:7460 --token-file token \\\n"
            "              --tls-cert box.crt --tls-key box.key",
            std::move(flags), serve::run};
}

}  // namespace berth::app
