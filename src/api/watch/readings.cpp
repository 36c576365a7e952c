#include "api/watch/readings.hpp"

#include <berth/error.hpp>

#include "api/options.hpp"
#include "discovery/discovery.hpp"
#include "fleet/config.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth {
namespace {

/// Calls `change` on each list whose items have a node name.
template <class Change>
void for_each_list(Inventory& inventory, const Change& change) {
    change(inventory.devices, &Device::node);
    change(inventory.runtimes, &Runtime::node);
    change(inventory.leases, &LeaseRecord::node);
    change(inventory.nodes, &Node::name);
}

void drop_node(Inventory& inventory, const std::string& name) {
    for_each_list(inventory, [&](auto& items, auto node) {
        std::erase_if(items, [&](const auto& each) { return each.*node == name; });
    });
}

void rename_node(Inventory& inventory, const std::string& from, const std::string& to) {
    for_each_list(inventory, [&](auto& items, auto node) {
        for (auto& item : items) {
            if (item.*node == from || (item.*node).empty()) {
                item.*node = to;
            }
        }
    });
}

/// For an inventory saved from a fleet, keeps only the node on which it was saved.
void keep_own_node(Inventory& inventory, const std::string& name) {
    std::erase_if(inventory.devices,
                  [](const Device& each) { return each.location == Location::network; });
    const std::string old_name = inventory.devices.empty() ? "" : inventory.devices.front().node;
    for (const Device& device : inventory.devices) {
        if (device.node != old_name) {
            throw Error(ErrorCode::invalid_input,
                        text::format("the devices are on several nodes: '{}' and '{}'",
                                     text::excerpt(old_name), text::excerpt(device.node)),
                        "save one node with `berth list --json`");
        }
    }
    rename_node(inventory, old_name, name);
    for_each_list(inventory, [&](auto& items, auto node) {
        std::erase_if(items, [&](const auto& each) { return each.*node != name; });
    });
    if (inventory.nodes.empty()) {
        inventory.nodes.push_back({.name = name, .status = DeviceStatus::available});
    }
    inventory.nodes.resize(1);
    inventory.nodes.front().version = version();
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
    items.insert(items.end(), more.begin(), more.end());
}

}  // namespace

Inventory read_own(Options options, const std::string& name,
                   std::shared_ptr<discovery::Sessions> sessions) {
    options.wake = false;
    discovery::validate(options);
    Inventory inventory = discover_here(options, std::move(sessions));
    if (!name.empty()) {
        keep_own_node(inventory, name);
    }
    return inventory;
}

Inventory read_others(const Options& options, const Node& own, remote::RecentResults& recent) {
    remote::Fleet fleet =
        remote::gather(remote::nodes_to_ask(with_fleet(options)), options.timeout, {}, &recent);
    Inventory others = std::move(fleet.inventory);

    // If several nodes share a name, all but the first have already been renamed to NAME@PLACE.
    for (const Node& node : std::vector(others.nodes)) {
        const bool has_its_name = text::equals_ignoring_case(node.name, own.name);
        if (own.machine && node.machine == own.machine &&
            (has_its_name ||
             text::equals_ignoring_case(fleet.routes[node.name].own_name, own.name))) {
            drop_node(others, node.name);
        } else if (has_its_name) {
            const std::string url = node.url.value_or("");
            rename_node(others, node.name,
                        text::concat(node.name, "@", url.substr(url.rfind('/') + 1)));
        }
    }
    return others;
}

Inventory join(Inventory own, const Inventory& others) {
    own.complete = own.complete && others.complete;
    append(own.devices, others.devices);
    append(own.runtimes, others.runtimes);
    append(own.nodes, others.nodes);
    append(own.leases, others.leases);
    append(own.diagnostics, others.diagnostics);
    return own;
}

Inventory as_stale(Inventory inventory, const std::string& cause) {
    inventory.complete = false;
    for (Device& device : inventory.devices) {
        device.memory.used_bytes = device.memory.free_bytes = std::nullopt;
        device.memory.leased_bytes = device.memory.available_bytes = std::nullopt;
        device.metrics = {};
        device.processes.reset();
    }
    std::erase_if(inventory.diagnostics,
                  [](const Diagnostic& each) { return each.code == "stale"; });
    inventory.diagnostics.push_back(
        {"berth", Level::error, "stale", "this reading could not be refreshed: " + cause, ""});
    return inventory;
}

}  // namespace berth
