// A node that runs `berth serve`.
#include <berth/json.hpp>

#include "fleet/answer.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::remote {
namespace {

/// A parsed record takes far more memory than its JSON, so the size limit alone is not enough.
constexpr std::size_t max_objects = 50'000;
constexpr std::ptrdiff_t max_values = 1'000'000;

void check_size(std::string_view json) {
    if (std::ssize(json) > max_values && std::ranges::count(json, ',') > max_values) {
        throw Error(ErrorCode::invalid_input,
                    text::format("it contains more than {} values", max_values));
    }
    std::size_t objects = 0;
    for (std::size_t at = json.find('{'); at != std::string_view::npos;
         at = json.find('{', at + 1)) {
        if (++objects > max_objects) {
            throw Error(ErrorCode::invalid_input,
                        text::format("it contains more than {} objects", max_objects));
        }
    }
}

void check_claims(const std::vector<Device>& devices) {
    if (devices.size() > max_devices_per_node) {
        throw Error(ErrorCode::invalid_input,
                    text::format("it reports more than {} devices", max_devices_per_node));
    }
    for (const Device& device : devices) {
        const Memory& memory = device.memory;
        if (memory.total_bytes &&
            std::max(memory.free_bytes, memory.available_bytes) > memory.total_bytes) {
            throw Error(ErrorCode::invalid_input,
                        text::format("it reports more free memory than total memory for {}",
                                     text::excerpt(device.id)));
        }
    }
}

std::string own_name(const Inventory& inventory) {
    const auto own = std::ranges::find_if(
        inventory.devices, [](const Device& each) { return each.location != Location::network; });
    if (own != inventory.devices.end() && !own->node.empty()) {
        return own->node;
    }
    return inventory.nodes.empty() ? "" : inventory.nodes.front().name;
}

Member own_part_of(Inventory inventory) {
    Member member{.node = {.name = own_name(inventory)}};
    const std::string& name = member.node.name;
    if (const auto node = std::ranges::find(inventory.nodes, name, &Node::name);
        node != inventory.nodes.end()) {
        member.node.version = node->version;
        member.node.machine = node->machine;
    }
    const auto is_anothers = [&](const auto& each) {
        return each.node != name && !each.node.empty();
    };
    // Ids are unique only within a node. So if any device has this node's name, drop the devices
    // that have no node name.
    const bool named = std::ranges::count(inventory.devices, name, &Device::node) != 0;
    std::erase_if(inventory.devices, [&](const Device& each) {
        return named ? each.node != name : is_anothers(each);
    });
    std::erase_if(inventory.runtimes, is_anothers);
    std::erase_if(inventory.leases, is_anothers);
    // Free the spare capacity, because every node's devices stay in memory until the last node
    // answers.
    inventory.devices.shrink_to_fit();
    member.inventory = std::move(inventory);
    return member;
}

/// A hint for a server that accepts the connection but sends no reply.
std::string hint_for_no_reply(const Address& address, const os::HttpReply& reply) {
    if (text::contains(reply.problem, "cert")) {
        return "the certificate must name this host; set `ca` in berth/config.toml to the file of "
               "its certificate authority, or to the certificate itself if it is self-signed";
    }
    if (address.target.starts_with("https://")) {
        return text::contains(reply.problem, "SSL")
                   ? "if the server does not use TLS, write http:// instead of https://"
                   : "";
    }
    const bool hung_up = text::contains(reply.problem, "returned nothing") ||
                         text::contains(reply.problem, "when receiving") ||
                         text::contains(reply.problem, "Unsupported protocol");
    return hung_up && reply.body.empty() ? "if the server uses TLS, write https://" : "";
}

std::string hint_for_status(const Address& address, long status) {
    if (status == 404) {
        return address.kind == Kind::ollama
                   ? "if it is `berth serve`, write http://" + address.place
                   : "if it is Ollama, write ollama://" + address.place;
    }
    return status / 100 == 3 ? "berth does not follow redirects; give the final URL" : "";
}

}  // namespace

Member read_inventory(std::string_view json) {
    try {
        check_size(json);
        Member member = own_part_of(inventory_from_json(json));
        check_lengths(json);
        check_claims(member.inventory.devices);
        return member;
    } catch (const Error& error) {
        throw Error(ErrorCode::invalid_input, text::concat("its reply is invalid: ", error.what()),
                    "check that the node runs a compatible version of berth");
    }
}

os::HttpRequest request_to(const Address& address, std::string_view route) {
    // Bypass the proxy, because without TLS it could read the token.
    const bool shows_token = !address.token.empty() && address.target.starts_with("http://");
    os::HttpRequest request{.url = text::concat(address.target, route),
                            .max_reply_bytes = max_reply_size.count(),
                            .direct = address.loopback || shows_token,
                            .ca_file = address.ca_file};
    if (!address.token.empty()) {
        request.headers.push_back("Authorization: Bearer " + address.token);
    }
    return request;
}

void check_reply(const Address& address, const os::HttpReply& reply) {
    if (reply.timed_out || reply.unreachable) {
        const char* lead = reply.body.empty() ? "" : "its reply was cut off: ";
        throw Error(reply.timed_out ? ErrorCode::timed_out : ErrorCode::network,
                    lead + reply.problem, hint_for_no_reply(address, reply));
    }
    if (reply.status == 0) {
        // Replace curl's message for this error, which confusingly mentions SSH too.
        const bool untrusted = text::contains(reply.problem, "peer certificate");
        throw Error(ErrorCode::invalid_input,
                    untrusted ? "its TLS certificate is not trusted" : reply.problem,
                    hint_for_no_reply(address, reply));
    }
    if (reply.status == 403 && text::contains(reply.body, "--allow-host")) {
        throw Error(ErrorCode::invalid_input, "it does not accept that host name (HTTP status 403)",
                    "start `berth serve` there with --allow-host " + address.place);
    }
    if (reply.status == 401 || reply.status == 403) {
        throw Error(
            ErrorCode::invalid_input,
            text::format("{} (HTTP status {})",
                         address.token.empty() ? "it requires a token" : "it refused the token",
                         reply.status),
            "set BERTH_TOKEN for a node given with --node, or `token` in berth/config.toml for a "
            "configured node");
    }
    if (reply.status != 200) {
        throw Error(ErrorCode::invalid_input, text::format("HTTP status {}", reply.status),
                    hint_for_status(address, reply.status));
    }
}

Answer read_http_reply(const Address& address, const os::HttpReply& reply) {
    check_reply(address, reply);
    Answer answer;
    answer.push_back(read_inventory(reply.body));
    return answer;
}

}  // namespace berth::remote
