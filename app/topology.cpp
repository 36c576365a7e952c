#include "flags.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"
#include "table.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace berth::app {
namespace {

using Gpus = std::vector<const Device*>;

/// A matrix of more is of no use to a reader.
constexpr std::size_t max_columns = 64;

struct Symbol {
    std::string_view text;
    std::string_view meaning;
};

/// In the order of LinkKind, then for an unknown link.
constexpr auto symbols = std::to_array<Symbol>({
    {"NV", "NVLink, with the number of links"},
    {"XGMI", "AMD's Infinity Fabric"},
    {"PCIE", "through a PCIe switch"},
    {"HOST", "through one host bridge"},
    {"NUMA", "between host bridges of one NUMA node"},
    {"SYS", "between sockets or NUMA nodes"},
    {"?", "unknown"},
});

Cell link_cell(const Device& from, const Device& to, std::vector<std::size_t>& used) {
    if (&from == &to) {
        return {"-", Style::dim};
    }
    const std::vector<Link> links = from.links.value_or(std::vector<Link>{});
    const auto link = std::ranges::find(links, to.id, &Link::to);
    if (link == links.end()) {
        add_once(used, symbols.size() - 1);
        return {std::string(symbols.back().text), Style::dim};
    }
    const auto kind = static_cast<std::size_t>(link->kind);
    add_once(used, kind);
    const bool is_counted = link->count && (link->kind == LinkKind::nvlink || link->count > 1);
    return {text::concat(symbols.at(kind).text, is_counted ? std::to_string(*link->count) : ""),
            link->kind <= LinkKind::xgmi ? Style::green : Style::plain};
}

void print_matrix(const Terminal& out, const Gpus& gpus, std::vector<std::size_t>& used) {
    const auto peers = std::span(gpus).first(std::min(gpus.size(), max_columns));
    std::vector<Column> columns{{"GPU"}};
    for (const Device* peer : peers) {
        columns.push_back({short_name(*peer)});
    }
    columns.push_back({.heading = "NUMA", .align_right = true});
    columns.push_back({.heading = "CPUS", .min_width = 8});
    columns.push_back({.heading = "NAME", .min_width = 12, .drop_order = 1});
    Table table(std::move(columns));
    for (const Device* gpu : peers) {
        std::vector<Cell> row{{short_name(*gpu), Style::bold}};
        for (const Device* peer : peers) {
            row.push_back(link_cell(*gpu, *peer, used));
        }
        row.push_back({gpu->numa_node ? std::to_string(*gpu->numa_node) : "?"});
        row.push_back({gpu->local_cpus.value_or("?")});
        row.push_back({display_name(*gpu)});
        table.add(std::move(row));
    }
    table.print(out);
    if (peers.size() < gpus.size()) {
        out.write(text::format("and {} more; --json has all\n", gpus.size() - peers.size()));
    }
}

/// A server's display adapter is left out where a compute API reaches another GPU.
std::map<std::string, Gpus> gpus_by_node(const Inventory& inventory) {
    std::map<std::string, Gpus> by_node;
    for (const Device& device : inventory.devices) {
        if (device.type == DeviceType::gpu) {
            by_node[device.node].push_back(&device);
        }
    }
    const auto is_unreached = [](const Device* gpu) { return gpu->accelerators.empty(); };
    for (auto& [node, gpus] : by_node) {
        if (!std::ranges::all_of(gpus, is_unreached)) {
            std::erase_if(gpus, is_unreached);
        }
    }
    return by_node;
}

void print_topology(const Terminal& out, const Inventory& inventory) {
    const auto by_node = gpus_by_node(inventory);
    if (by_node.empty()) {
        out.write(inventory.complete ? "No GPUs.\n" : "No GPUs are known.\n");
    }
    std::vector<std::size_t> used;
    std::string_view gap;
    for (const auto& [node, gpus] : by_node) {
        if (by_node.size() > 1) {
            out.write(text::concat(std::exchange(gap, "\n"), out.paint(node, Style::bold), "\n"));
        }
        print_matrix(out, gpus, used);
    }
    std::ranges::sort(used);
    out.write(used.empty() ? "" : "\n");
    for (const std::size_t index : used) {
        const Symbol& symbol = symbols.at(index);
        out.paragraph(text::format("{:<6}", symbol.text), symbol.meaning, Style::dim);
    }
}

Exit run_topology(const Invocation& invocation) {
    const Inventory inventory = discover(invocation.options);
    if (invocation.json) {
        print_json(invocation, topology_to_json(inventory));
    } else {
        print_topology(invocation.out, inventory);
        print_diagnostics(invocation, inventory.diagnostics);
    }
    return Exit::yes;
}

}  // namespace

Command topology_command() {
    return {"topology", "Show how the GPUs are joined, and their CPUs",
            "  berth topology\n"
            "  berth topology --node ssh://gpu-box",
            source_flags(), run_topology};
}

}  // namespace berth::app
