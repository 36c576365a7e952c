// Reads an Ollama server, which reports its models but nothing about its hardware.
#include "core/json_reader.hpp"
#include "fleet/answer.hpp"
#include "probes/runtimes/ollama_server.hpp"

namespace berth::remote {

Answer ask_ollama(const Address& address, os::Deadline deadline) {
    const std::vector<os::HttpReply> replies =
        os::http_get({request_to(address, "/api/version"), request_to(address, "/api/tags"),
                      request_to(address, "/api/ps")},
                     deadline);
    check_reply(address, replies[0]);
    check_reply(address, replies[1]);
    const json::Document document(replies[0].body);
    const auto version = document.root()["version"].text();
    if (!version) {
        throw Error(ErrorCode::invalid_input, "its reply has no version");
    }
    Member member{.node = {.version = std::string(*version)}};
    member.inventory.devices = {{.id = "ollama",
                                 .name = "Ollama server",
                                 .status = DeviceStatus::available,
                                 .runtimes = {"ollama"},
                                 .capabilities = {Capability::inference}}};
    member.inventory.runtimes = {
        {.name = "ollama",
         .version = member.node.version,
         .running = true,
         .url = address.target,
         .models = probes::runtimes::read_ollama_models(replies[1], replies[2])}};
    check_length(*version);
    for (const RuntimeModel& model :
         member.inventory.runtimes.front().models.value_or(std::vector<RuntimeModel>{})) {
        check_length(model.name);
    }
    return {member};
}

}  // namespace berth::remote
