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
                    "a node's name must have 1 to 253 printable characters, and no slash");
    }
    call.serve.name = value;
}

/// An unset shell variable must not turn a safeguard off.
std::string not_empty(Text value) {
    if (value.empty()) {
        throw Error(ErrorCode::invalid_argument, "the value is empty");
    }
    return value;
}

}  // namespace

Command serve_command() {
    const std::vector<Flag> own = in_group(
        "The server",
        {
            {"--listen", "HOST:PORT",
             "Address to listen on, such as 0.0.0.0:7460 or [::1]:7460. The host or the port alone "
             "also works. Port 0 picks a free port. Default: 127.0.0.1:7460.",
             take_address},
            {"--name", "NAME", "Name of this node. Default: the host name.", take_name},
            {"--token-file", "FILE",
             "File with the token that clients must send. Default: the token in BERTH_TOKEN, if "
             "set.",
             [](Invocation& call, Text value) { call.serve.token_file = not_empty(value); }},
            {"--no-auth", "", "Require no token, even if other machines can reach the server.",
             [](Invocation& call, Text) { call.serve.no_auth = true; }},
            {"--tls-cert", "FILE",
             "Serve HTTPS with the PEM certificate and chain in this file. Default: plain HTTP.",
             [](Invocation& call, Text value) { call.serve.certificate_file = not_empty(value); }},
            {"--tls-key", "FILE",
             "The certificate's PEM key, without a passphrase. Default: the --tls-cert file.",
             [](Invocation& call, Text value) { call.serve.key_file = not_empty(value); }},
            {"--allow-host", "NAME",
             "Accept this name in the Host header, as well as localhost and the --listen host. "
             "Without "
             "this flag, only a server on a loopback address checks the header.",
             [](Invocation& call, Text value) {
                 call.serve.allowed_hosts.push_back(not_empty(value));
             },
             true},
            {"--client-timeout", "SECONDS",
             "How long a client may take to send a request, or to receive a reply. Default: 30.",
             [](Invocation& call, Text value) {
                 call.serve.client_timeout = settings::parse_seconds(value);
             }},
        });
    return {.name = "serve",
            .summary = "Serve a dashboard, an HTTP API and Prometheus metrics",
            .details =
                "The server only reports: it reserves nothing and runs no commands. Its "
                "routes are described at /openapi.yaml. On any address other than loopback, "
                "it requires a token or --no-auth.",
            .examples =
                "berth serve    # then open http://127.0.0.1:7460\n"
                "berth serve --listen 0.0.0.0:7460 --token-file token \\\n"
                "    --tls-cert box.crt --tls-key box.key",
            .flags = joined_flags({own, watch_flags()}),
            .run = serve::run};
}

}  // namespace berth::app
