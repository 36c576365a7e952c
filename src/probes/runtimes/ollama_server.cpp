#include "probes/runtimes/ollama_server.hpp"

#include <berth/error.hpp>

#include "core/json_reader.hpp"
#include "probes/runtimes/ollama_host.hpp"
#include "probes/runtimes/runtimes.hpp"
#include "support/format.hpp"

#include <set>

namespace berth::probes::runtimes {
namespace {

constexpr long http_ok = 200;

OllamaAddress address_of(const os::Machine& machine) {
    return parse_ollama_host(machine.variable("OLLAMA_HOST").value_or(""));
}

/// The URL without its user name and password, which must never be printed.
std::string shown(OllamaAddress address) {
    address.host.erase(0, address.host.rfind('@') + 1);
    return address.url();
}

std::vector<RuntimeModel> parse_models(const std::string& body) {
    std::vector<RuntimeModel> models;
    const json::Document document(body);
    for (const json::Value model : document.root()["models"].items()) {
        models.push_back({.name = std::string(model["name"].text().value_or("")),
                          .size_bytes = as_bytes(model["size"].as_uint())});
    }
    return models;
}

std::string problem_of(const os::HttpReply& reply) {
    return reply.status == 0 ? reply.problem : text::format("HTTP status {}", reply.status);
}

}  // namespace

std::vector<RuntimeModel> read_ollama_models(const os::HttpReply& held,
                                             const os::HttpReply& loaded) {
    std::vector<RuntimeModel> models = parse_models(held.body);
    if (loaded.status == http_ok) {
        std::set<std::string> in_memory;
        for (const RuntimeModel& model : parse_models(loaded.body)) {
            in_memory.insert(model.name);
        }
        for (RuntimeModel& model : models) {
            model.loaded = in_memory.contains(model.name);
        }
    }
    return models;
}

ProbePlan plan_ollama_server(const ProbeContext& context) {
    const OllamaAddress address = address_of(context.machine);
    if (!address.is_loopback()) {
        return {.wanted = true};
    }
    // A refused connection is far cheaper to see here than in a child that loads libcurl.
    const auto refuses = [&](const std::string& host) {
        return os::refuses_connections(host, address.port, context.deadline);
    };
    const bool absent = address.host == "localhost" ? refuses("127.0.0.1") && refuses("::1")
                                                    : refuses(address.host);
    return {.wanted = !absent};
}

void read_ollama_server(const ProbeContext& context) {
    const OllamaAddress address = address_of(context.machine);
    const auto report_problem = [&](const std::string& problem) {
        context.diagnose(Level::warning, "bad_reply",
                         text::format("Ollama at {} cannot be read: {}", shown(address), problem),
                         "start Ollama there, or correct OLLAMA_HOST");
    };
    if (address.scheme != "http" && address.scheme != "https") {
        report_problem("its scheme is neither http nor https");
        return;
    }
    std::vector<os::HttpRequest> requests;
    for (const char* route : {"/api/version", "/api/tags", "/api/ps"}) {
        requests.push_back({.url = address.url() + route, .direct = address.is_loopback()});
    }
    const std::vector<os::HttpReply> replies = os::http_get(requests, context.deadline);
    if (replies[0].timed_out) {
        context.fail("timed_out", text::format("Ollama at {} timed out", shown(address)),
                     "restart Ollama, or correct OLLAMA_HOST");
        return;
    }
    if (replies[0].status != http_ok) {
        report_problem(problem_of(replies[0]));
        return;
    }

    Runtime ollama{.name = "ollama", .running = true, .url = shown(address)};
    if (address.is_loopback()) {
        ollama.accelerators = {Accelerator::none};
    }
    try {
        ollama.version = non_empty(json::Document(replies[0].body).root()["version"].text());
        if (!ollama.version) {
            report_problem("its reply has no version");
        } else if (replies[1].status == http_ok) {
            ollama.models = read_ollama_models(replies[1], replies[2]);
        } else {
            report_problem("listing its models failed: " + problem_of(replies[1]));
        }
    } catch (const Error& error) {
        report_problem(error.what());
    }
    if (ollama.version) {
        context.report(std::move(ollama));
    }
}

}  // namespace berth::probes::runtimes
