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

/// A wider matrix would be unreadable.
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
    {"SYS", "through the link between sockets or NUMA nodes"},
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

std::vector<Column> place_columns() {
    return {{.heading = "NUMA", .align_right = true},
            {.heading = "CPUS"},
            {.heading = "NAME", .min_width = 12, .drop_order = 1}};
}

std::vector<Cell> place_cells(const Device& gpu) {
    return {{gpu.numa_node ? std::to_string(*gpu.numa_node) : "?"},
            {gpu.local_cpus.value_or("?")},
            name_cell(gpu)};
}

Table matrix_of(std::span<const Device* const> gpus, bool is_brief,
                std::vector<std::size_t>& used) {
    std::vector<Column> columns{{"GPU"}};
    for (const Device* peer : gpus) {
        // "cuda:3" becomes "3".
        const std::string name = short_name(*peer);
        columns.push_back(
            {is_brief && !peer->ordinals.empty() ? name.substr(name.find(':') + 1) : name});
    }
    if (!is_brief) {
        std::ranges::copy(place_columns(), std::back_inserter(columns));
    }
    Table table(std::move(columns));
    for (const Device* gpu : gpus) {
        std::vector<Cell> row{{short_name(*gpu), Style::bold}};
        for (const Device* peer : gpus) {
            row.push_back(link_cell(*gpu, *peer, used));
        }
        if (!is_brief) {
            std::ranges::copy(place_cells(*gpu), std::back_inserter(row));
        }
        table.add(std::move(row));
    }
    return table;
}

/// Never shortens a cell. If the matrix is too wide, the CPUs move to a separate table.
void print_matrix(const Terminal& out, const Gpus& all, std::vector<std::size_t>& used) {
    const auto gpus = std::span(all).first(std::min(all.size(), max_columns));
    const Terminal wide = out.with_columns(UINT16_MAX);
    const Table whole = matrix_of(gpus, false, used);
    if (whole.render(wide) == whole.render(out)) {
        whole.print(wide);
    } else {
        matrix_of(gpus, true, used).print(wide);
        std::vector<Column> columns = place_columns();
        columns.insert(columns.begin(), {"GPU"});
        Table places(std::move(columns));
        for (const Device* gpu : gpus) {
            std::vector<Cell> row = place_cells(*gpu);
            row.insert(row.begin(), {short_name(*gpu), Style::bold});
            places.add(std::move(row));
        }
        out.write("\n" + places.render(out));
    }
    if (gpus.size() < all.size()) {
        out.write(text::format("and {} more; --json lists every GPU\n", all.size() - gpus.size()));
    }
}

/// Leaves out GPUs with no compute API, such as a server's display chip, unless there are no
/// others.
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
        out.write(inventory.diagnostics.empty() ? "No GPUs.\n" : "No GPUs are known.\n");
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
    return {.name = "topology",
            .summary = "Show the links between GPUs, and the CPUs nearest to each GPU",
            .examples =
                "berth topology\n"
                "berth topology --node ssh://box",
            .flags = source_flags(),
            .run = run_topology};
}

}  // namespace berth::app
