#include "fit_list.hpp"

#include "report.hpp"
#include "support/format.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::app {
namespace {

std::string listed_speed(double rate) {
    return rate < 10 ? text::format("{:.1f}", rate) : text::format("{:.0f}", rate);
}

std::string listed_range(const Placement& placement) {
    if (!placement.least_tokens_per_second || !placement.most_tokens_per_second) {
        return "";
    }
    return listed_speed(*placement.least_tokens_per_second) + "-" +
           listed_speed(*placement.most_tokens_per_second);
}

/// In the units that --context takes, rounded down.
std::string listed_context(std::uint64_t tokens) {
    return tokens < 1024 ? std::to_string(tokens) : text::format("{}k", tokens / 1024);
}

Cell devices_cell(const Inventory& inventory, const Placement& placement, bool with_node) {
    const bool uses_cpu = placement.strategy > Strategy::split;
    const std::size_t gpus = placement.devices.size() - (uses_cpu ? 1 : 0);
    const auto first = std::ranges::find_if(inventory.devices, [&](const Device& each) {
        return each.id == placement.devices.front().id && each.node == placement.node;
    });
    std::string words =
        gpus > 1 ? text::concat(with_node ? placement.node + ": " : "", text::counted(gpus, "GPU"))
                 : short_name(*first, with_node);
    if (uses_cpu && gpus > 0) {
        words += placement.strategy == Strategy::experts_on_cpu ? " + cpu (experts)" : " + cpu";
    }
    return {words, uses_cpu ? Style::yellow : Style::green};
}

void print_model_table(const Terminal& out, const Inventory& inventory, const char* heading,
                       std::span<const Variant> variants) {
    if (variants.empty()) {
        return;
    }
    Table table({{.heading = heading, .min_width = 28},
                 {.heading = "QUANT"},
                 {.heading = "NEEDS", .align_right = true, .drop_order = 3},
                 {.heading = "ON", .drop_order = 1},
                 {.heading = "CONTEXT", .align_right = true},
                 {.heading = "TOKENS/S", .align_right = true},
                 {.heading = "RANGE", .align_right = true, .drop_order = 2}});
    const bool with_node = has_several_nodes(inventory);
    for (const Variant& variant : variants) {
        const Placement& placement = variant.placements.front();
        const std::string& name = variant.model.reference;
        table.add({{name, Style::plain, name.substr(name.rfind('/') + 1)},
                   {variant.model.quantization.value_or("")},
                   {to_string(variant.memory.total_bytes.value_or(variant.memory.weights_bytes))},
                   devices_cell(inventory, placement, with_node),
                   {placement.max_context ? listed_context(*placement.max_context) : ""},
                   {placement.tokens_per_second ? listed_speed(*placement.tokens_per_second) : ""},
                   {listed_range(placement), Style::dim}});
    }
    table.print(out);
    out.write("\n");
}

void add_sources(std::vector<std::string>& argv, const Options& options) {
    for (const auto& [flag, path] :
         {std::pair{"--root", &options.root}, {"--from", &options.from}}) {
        if (*path) {
            argv.insert(argv.end(), {flag, **path});
        }
    }
    for (const std::string& name : options.assume) {
        argv.insert(argv.end(), {"--assume", name});
    }
    if (options.assume_ram) {
        const std::uint64_t bytes = options.assume_ram->count();
        const std::uint64_t gibibyte = (1_GiB).count();
        argv.insert(argv.end(),
                    {"--assume-ram", bytes % gibibyte == 0 ? text::format("{}GiB", bytes / gibibyte)
                                                           : text::format("{}B", bytes)});
    }
    for (const std::string& node : options.nodes) {
        argv.insert(argv.end(), {"--node", node});
    }
}

void add_model_options(std::vector<std::string>& argv, const ModelOptions& options) {
    const ModelOptions usual;
    if (options.context) {
        argv.insert(argv.end(), {"--context", std::to_string(*options.context)});
    }
    if (options.parallel != usual.parallel) {
        argv.insert(argv.end(), {"--parallel", std::to_string(options.parallel)});
    }
    if (options.kv_type != usual.kv_type) {
        argv.insert(argv.end(), {"--kv-type", options.kv_type});
    }
    if (!options.flash_attention) {
        argv.insert(argv.end(), {"--flash-attention", "off"});
    }
}

}  // namespace

void print_known_models(const Terminal& out, const Inventory& inventory, const Fit& answer) {
    if (answer.variants.empty()) {
        out.paragraph("No: ",
                      "no well-known model fits in the memory that is available now, and none on "
                      "this disk does",
                      Style::red);
        return;
    }
    // Only those from the table are yet to be quantised.
    const auto table = std::ranges::find_if(
        answer.variants, [](const Variant& each) { return each.options.quant.has_value(); });
    print_model_table(out, inventory, "ON THIS DISK", {answer.variants.begin(), table});
    print_model_table(out, inventory, "WELL-KNOWN MODEL", {table, answer.variants.end()});
    const bool lacks_speed = std::ranges::any_of(
        answer.variants, [](const Variant& each) { return !each.placements[0].tokens_per_second; });
    out.paragraph("", text::concat("Those that the GPUs hold come first, and then the largest. The "
                                   "context is the most that fits. Speeds are estimates",
                                   lacks_speed ? "; `berth bench` measures what they lack." : "."));
}

void print_details_line(const Invocation& invocation, const Fit& answer) {
    if (!answer.best) {
        return;
    }
    const Variant& first = answer.variants[*answer.best];
    std::vector<std::string> argv{"berth", "fit", first.model.reference};
    if (first.options.quant) {
        argv.insert(argv.end(), {"--quant", *first.options.quant});
    }
    add_model_options(argv, invocation.model_options);
    add_sources(argv, invocation.options);
    if (invocation.need.location != Location::any) {
        argv.insert(argv.end(), {"--location", std::string(to_string(invocation.need.location))});
    }
    const Terminal& out = invocation.out;
    out.write("\n" + out.paint("For the details of one", Style::bold) + "\n");
    out.write("  " + out.paint(text::shell_line({}, argv)) + "\n");
}

}  // namespace berth::app
