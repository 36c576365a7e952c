#include "serve/run.hpp"

#include "report.hpp"
#include "serve/linux/server.hpp"
#include "serve/routes.hpp"
#include "settings/json.hpp"
#include "settings/values.hpp"
#include "support/format.hpp"
#include "watch_flags.hpp"

namespace berth::app::serve {

Exit run(const Invocation& invocation) {
    const Settings& settings = invocation.serve;
    if (settings.certificate_file.empty() && !settings.key_file.empty()) {
        throw Error(ErrorCode::invalid_argument, "--tls-key needs --tls-cert");
    }
    const Address address = find_address(settings.host);
    const Access access(settings, address.is_loopback);
    std::optional<Tls> tls;
    if (!settings.certificate_file.empty()) {
        tls.emplace(settings.certificate_file,
                    settings.key_file.empty() ? settings.certificate_file : settings.key_file);
    }

    const std::string name = berth::settings::node_name(settings.name);
    Watcher watcher(invocation.options, name, invocation.interval);
    Routes routes(watcher, access);

    const auto announce = [&](const std::string& url) {
        // Start only after the server listens, because the config file may list this node itself.
        watcher.start();
        if (access.demands_token() && !tls && !address.is_loopback) {
            print_problem(invocation.err, Level::warning,
                          "the token crosses the network unencrypted",
                          "add --tls-cert and --tls-key");
        }
        print_diagnostics(invocation, watcher.own()->diagnostics);
        if (invocation.json) {
            print_json(invocation, berth::settings::listening_to_json(name, url));
        } else {
            invocation.out.paragraph("", text::format("Serving {} at {}", name, url));
        }
    };
    serve_until_signal({.address = address.numeric,
                        .port = settings.port,
                        .tls = tls ? &*tls : nullptr,
                        .client_timeout = settings.client_timeout,
                        .handler = [&](const Request& request) { return routes.answer(request); },
                        .on_listening = announce});
    stop_or_exit(watcher);
    return Exit::yes;
}

}  // namespace berth::app::serve
