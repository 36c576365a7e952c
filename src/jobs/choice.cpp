#include "jobs/choice.hpp"

#include "core/device.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace berth::jobs {
namespace {

/// In Slurm, a request for plain "gpu" can get a GPU of any type.
bool could_be_given(const Resource& resource, const std::string& asked) {
    return resource.name == asked || (asked == "gpu" && resource.name.starts_with("gpu:"));
}

struct Supply {
    bool suffices = true;  ///< Whether enough devices meet the need.
    bool is_offered = true;
};

/// `wanted` counts devices by their resource.
Supply supply_on(const Choice& choice, const std::string& node,
                 const std::map<std::string, int>& wanted) {
    const auto found = choice.suitable.find(node);
    const auto& resources = choice.fleet.route_through(choice.route().address, node)->resources;
    Supply supply{.suffices = found != choice.suitable.end()};
    for (const auto& entry : wanted) {
        const auto offered = std::ranges::count_if(
            resources, [&](const auto& each) { return could_be_given(each.second, entry.first); });
        const auto is_it = [&](const Device* device) {
            const Resource* resource = choice.resource_of(*device);
            return resource != nullptr && could_be_given(*resource, entry.first);
        };
        const auto good = supply.suffices ? std::ranges::count_if(found->second, is_it) : 0;
        // A DRA claim can select specific devices, but a plain count cannot.
        const bool selects = good > 0 && !resources.begin()->second.driver.empty();
        supply.suffices = good >= entry.second && (good == offered || selects);
        supply.is_offered = supply.is_offered && offered > 0;
    }
    return supply;
}

void find_nodes(const Choice& choice, const std::map<std::string, int>& wanted, Request& request) {
    for (const Node& node : choice.fleet.inventory.nodes) {
        const Route* route = choice.fleet.route_through(choice.route().address, node.name);
        if (route == nullptr) {
            continue;
        }
        const Supply supply = supply_on(choice, node.name, wanted);
        if (supply.is_offered) {
            (supply.suffices ? request.nodes : request.other_nodes)
                .push_back(checked(route->own_name, "._-"));
        }
    }
    std::ranges::sort(request.nodes);
    std::ranges::sort(request.other_nodes);
}

}  // namespace

const Resource* Choice::resource_of(const Device& device) const {
    const auto& resources = fleet.route_through(route().address, device.node)->resources;
    const auto found = resources.find(device.id);
    return found == resources.end() ? nullptr : &found->second;
}

bool schedules_host_memory(const Inventory& inventory, const Device& device) {
    return std::ranges::any_of(inventory.devices, [&](const Device& each) {
        return is_cpu(each) && each.node == device.node && each.memory.total_bytes;
    });
}

std::string checked(const std::string& text, std::string_view others) {
    if (text.size() > 253 || !is_plain(text, others)) {
        throw Error(
            ErrorCode::invalid_input,
            text::format("the node reported the name '{}', which is not safe to use in a command",
                         text::excerpt(text)));
    }
    return text;
}

Request request_for(const Choice& choice) {
    Request request;
    std::map<std::string, int> wanted;
    for (const Device& device : choice.resolution.devices) {
        if (const Resource* resource = choice.resource_of(device)) {
            ++wanted[resource->name];
            request.counts[checked(resource->name, "._-:/+")] += resource->units;
            request.scheduler = resource->scheduler;
        }
    }
    find_nodes(choice, wanted, request);
    if (request.nodes.empty()) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("{} decides which of a node's identical GPUs a job gets",
                                 choice.address.url),
                    "give --only and --exclude whole nodes (NODE/) or GPU types");
    }
    return request;
}

Request widest_request_for(const Choice& choice) {
    Request typed = request_for(choice);
    if (typed.counts.size() != 1 || !typed.counts.begin()->first.starts_with("gpu:")) {
        return typed;
    }
    Request untyped{.counts = {{"gpu", typed.counts.begin()->second}}};
    find_nodes(choice, untyped.counts, untyped);
    return std::ranges::includes(untyped.nodes, typed.nodes) ? untyped : typed;
}

}  // namespace berth::jobs
