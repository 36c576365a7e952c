#include "serve/routes.hpp"

#include <berth/json.hpp>

#include "serve/metrics.hpp"
#include "serve/need.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth::embedded {
extern const std::string_view index_html;
extern const std::string_view dashboard_css;
extern const std::string_view dashboard_js;
extern const std::string_view cards_js;
extern const std::string_view elements_js;
extern const std::string_view icon_svg;
extern const std::string_view openapi_yaml;
}  // namespace berth::embedded

namespace berth::app::serve {
namespace {

/// Even if a device's name reached the page as markup, it could not run scripts or load anything.
constexpr std::string_view page_headers =
    "Content-Security-Policy: default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n"
    "Referrer-Policy: no-referrer\r\n";

struct File {
    std::string_view path;
    std::string_view content_type;
    const std::string_view* content;
};

/// These files reveal nothing about the machine, so they need no token.
constexpr std::array files{
    File{"/", "text/html; charset=utf-8", &embedded::index_html},
    File{"/dashboard.css", "text/css; charset=utf-8", &embedded::dashboard_css},
    File{"/dashboard.js", "text/javascript; charset=utf-8", &embedded::dashboard_js},
    File{"/cards.js", "text/javascript; charset=utf-8", &embedded::cards_js},
    File{"/elements.js", "text/javascript; charset=utf-8", &embedded::elements_js},
    File{"/icon.svg", "image/svg+xml", &embedded::icon_svg},
    File{"/openapi.yaml", "application/yaml", &embedded::openapi_yaml},
};

std::shared_ptr<const std::string> shared(std::string text) {
    return std::make_shared<const std::string>(std::move(text));
}

Reply json_reply(std::string json, Status status = Status::ok) {
    json += '\n';
    return {.status = status, .body = shared(std::move(json))};
}

Reply with_headers(Reply reply, std::string_view headers) {
    reply.headers = headers;
    return reply;
}

std::string filter_of(const Request& request) {
    for (const auto& [key, values] : read_query(request.query)) {
        if (key == "filter") {
            return std::string(text::trim(values->front()));
        }
    }
    return {};
}

}  // namespace

Reply refusal(Status status, const std::string& message, const std::string& hint) {
    const bool is_ours = status == Status::internal_error;
    const Error error(is_ours ? ErrorCode::system : ErrorCode::invalid_argument, message, hint);
    return json_reply(to_json(error), status);
}

Reply Routes::answer(const Request& request) {
    if (!access_.accepts_host(request)) {
        return refusal(Status::forbidden, "this server does not accept that Host header",
                       "use localhost, or start the server with --allow-host NAME");
    }
    const bool takes_post = request.path == "/v1/resolve";
    if (request.method != "GET" && request.method != "HEAD" &&
        (request.method != "POST" || !takes_post)) {
        return with_headers(refusal(Status::method_not_allowed, "that method is not allowed here"),
                            takes_post ? "Allow: GET, HEAD, POST\r\n" : "Allow: GET, HEAD\r\n");
    }
    try {
        return route(request);
    } catch (const Error& error) {
        return json_reply(to_json(error), Status::bad_request);
    } catch (const std::exception& error) {
        return refusal(Status::internal_error, error.what());
    }
}

Reply Routes::route(const Request& request) {
    if (const auto file = std::ranges::find(files, request.path, &File::path);
        file != files.end()) {
        return {Status::ok, file->content_type, page_headers, shared(std::string(*file->content))};
    }
    const bool trusted = access_.accepts_token(request);
    if (request.path == "/healthz") {
        Health health = watcher_.health();
        // The cause and the ids are only for a client that may read the inventory.
        if (!trusted) {
            health.problem = health.problem ? std::optional("") : std::nullopt;
            health.resting.clear();
        }
        return json_reply(to_json(health), health.problem ? Status::unavailable : Status::ok);
    }
    if (!trusted) {
        const char* problem =
            request.authorization.empty() ? "this node needs a token" : "the token is wrong";
        return with_headers(
            refusal(Status::unauthorized, problem, "send `Authorization: Bearer TOKEN`"),
            "WWW-Authenticate: Bearer realm=\"berth\"\r\n");
    }
    if (request.path == "/v1/inventory") {
        return inventory();
    }
    if (request.path == "/v1/resolve") {
        const Requirement need = read_need(request);
        const auto devices = need.location == Location::local ? watcher_.own() : watcher_.fleet();
        return json_reply(to_json(resolve(*devices, need)));
    }
    if (request.path == "/metrics") {
        return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
                .body = shared(to_metrics(watcher_))};
    }
    if (request.path == "/dashboard.json") {
        return json_reply(to_json(watcher_, filter_of(request)));
    }
    return refusal(Status::not_found, "there is no such route",
                   "the routes are /v1/inventory, /v1/resolve, /metrics, /healthz, "
                   "/openapi.yaml and /");
}

Reply Routes::inventory() {
    if (auto latest = watcher_.own(); latest != written_) {
        inventory_json_ = json_reply(to_json(*latest)).body;
        written_ = std::move(latest);
    }
    return {.body = inventory_json_};
}

}  // namespace berth::app::serve
