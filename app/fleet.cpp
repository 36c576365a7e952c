#include "flags.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/text.hpp"
#include "table.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace berth::app {
namespace {

struct Tally {
    std::size_t gpus = 0;
    std::size_t usable_gpus = 0;
    std::size_t leases = 0;
    std::vector<std::string> models;
};

std::map<std::string_view, Tally> tally_by_node(const Inventory& inventory) {
    std::map<std::string_view, Tally> tallies;
    for (const Device& device : inventory.devices) {
        if (device.type == DeviceType::gpu) {
            Tally& tally = tallies[device.node];
            ++tally.gpus;
            tally.usable_gpus += device.usable() ? 1U : 0U;
        }
    }
    for (const LeaseRecord& lease : inventory.leases) {
        tallies[lease.node].leases += lease.state == LeaseState::held ? 1U : 0U;
    }
    for (const Runtime& runtime : inventory.runtimes) {
        for (const RuntimeModel& model : runtime.models.value_or(std::vector<RuntimeModel>{})) {
            tallies[runtime.node].models.push_back(model.name);
        }
    }
    return tallies;
}

void print_nodes(const Terminal& out, const Inventory& inventory) {
    Table table({{.heading = "NODE", .min_width = 16},
                 {.heading = "STATUS"},
                 {.heading = "USABLE GPUS", .align_right = true},
                 {.heading = "LEASES", .align_right = true, .drop_order = 2},
                 {.heading = "VERSION", .min_width = 8, .drop_order = 3},
                 {.heading = "URL", .min_width = 22},
                 {.heading = "MODELS", .min_width = 16, .drop_order = 1}});
    auto tallies = tally_by_node(inventory);
    for (const Node& node : inventory.nodes) {
        const Tally& tally = tallies[node.name];
        table.add({{node.name},
                   status_cell(node.status),
                   {tally.gpus > 0 ? text::format("{} of {}", tally.usable_gpus, tally.gpus) : ""},
                   {tally.leases > 0 ? std::to_string(tally.leases) : ""},
                   {node.version.value_or("")},
                   {node.url.value_or(""), Style::dim},
                   {text::join(tally.models, ", ")}});
    }
    table.print(out);
}

void print_causes(const Terminal& out, const Inventory& inventory) {
    std::string_view separator = "\n";
    for (const Node& node : inventory.nodes) {
        if (node.status_reason) {
            out.write(std::exchange(separator, ""));
            out.paragraph(text::printable(node.name) + ": ", *node.status_reason,
                          status_cell(node.status).style);
        }
    }
}

/// print_causes() has shown why each node failed, so this prints only the hints, each hint once.
void print_advice(const Invocation& invocation, const std::vector<Diagnostic>& diagnostics) {
    constexpr std::size_t max_hints = 5;
    std::vector<Diagnostic> others;
    std::vector<std::pair<std::string_view, std::vector<std::string_view>>> hints;
    for (const Diagnostic& each : diagnostics) {
        if (each.source != "node") {
            others.push_back(each);
            continue;
        }
        const std::string_view message = each.message;
        const std::string_view node = message.substr(
            0, message.find(each.code == "node_offline" ? " is offline" : " cannot be read"));
        const auto known = std::ranges::find_if(
            hints, [&](const auto& entry) { return entry.first == each.hint; });
        if (known != hints.end()) {
            known->second.push_back(node);
        } else if (!each.hint.empty() && hints.size() < max_hints) {
            hints.emplace_back(each.hint, std::vector{node});
        }
    }
    for (const auto& [hint, nodes] : hints) {
        const std::string who = nodes.size() > 3
                                    ? text::format("{} and {} more", nodes[0], nodes.size() - 1)
                                    : text::join(nodes, ", ");
        invocation.err.paragraph("hint: ", text::concat("for ", who, ": ", hint), Style::dim);
    }
    print_diagnostics(invocation, others);
}

Exit run_fleet(const Invocation& invocation) {
    // Never destroyed: the program exits next, which is faster than freeing thousands of devices.
    static const auto& inventory = *new Inventory(settings::discover_fleet(invocation));
    if (invocation.json) {
        print_json(invocation, to_json(inventory));
        return Exit::yes;
    }
    if (!inventory.devices.empty()) {
        print_devices(invocation.out, inventory.devices, true);
        invocation.out.write("\n");
    }
    print_nodes(invocation.out, inventory);
    print_causes(invocation.out, inventory);
    print_advice(invocation, inventory.diagnostics);
    if (inventory.nodes.size() == 1) {
        invocation.err.paragraph("hint: ",
                                 settings::asks_configured_nodes(invocation)
                                     ? "add nodes with --node URL, or in berth/config.toml"
                                     : "with --assume, --from or --root, the configured nodes are "
                                       "skipped; add nodes with --node URL",
                                 Style::dim);
    }
    return Exit::yes;
}

}  // namespace

Command fleet_command() {
    return {.name = "fleet",
            .summary = "List the devices of this machine, other nodes and clusters",
            .details = "Asks the nodes in ~/.config/berth/config.toml, and each --node.",
            .examples =
                "berth fleet\n"
                "berth fleet --node ssh://box --node ollama://laptop\n"
                "berth fleet --node slurm:gpu --node kubernetes: --timeout 10\n"
                "BERTH_TOKEN=secret berth fleet --node https://box:7460 --json",
            .flags = source_flags(),
            .run = run_fleet};
}

}  // namespace berth::app
