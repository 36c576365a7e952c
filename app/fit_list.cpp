#include "fit_list.hpp"

#include "report.hpp"
#include "support/format.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::app {
namespace {

// Without --all, the table fits on a screen.
constexpr std::size_t most_on_gpus = 12;
constexpr std::size_t most_with_cpu = 5;

std::string listed_range(const Placement& placement) {
    if (!placement.least_tokens_per_second || !placement.most_tokens_per_second) {
        return "";
    }
    return rate_text(*placement.least_tokens_per_second) + "-" +
           rate_text(*placement.most_tokens_per_second);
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
                 {.heading = "NEEDS", .align_right = true, .drop_order = 1},
                 {.heading = "ON"},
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
                   {placement.tokens_per_second ? rate_text(*placement.tokens_per_second) : ""},
                   {listed_range(placement), Style::dim}});
    }
    table.print(out);
    out.write("\n");
}

/// The first few models that fit on the GPUs, and the first few that also need the CPU.
std::vector<Variant> shortlist(std::span<const Variant> variants) {
    const auto with_cpu = std::ranges::find_if(variants, [](const Variant& each) {
        return each.placements.front().strategy > Strategy::split;
    });
    const auto on_gpus = static_cast<std::size_t>(with_cpu - variants.begin());
    const std::size_t first = std::min(on_gpus, most_on_gpus);
    const std::size_t second =
        std::min(variants.size() - on_gpus, most_on_gpus + most_with_cpu - first);
    std::vector<Variant> kept;
    std::ranges::copy(variants.first(first), std::back_inserter(kept));
    std::ranges::copy(variants.subspan(on_gpus, second), std::back_inserter(kept));
    return kept;
}

void print_empty_list(const Invocation& invocation, const Inventory& inventory) {
    const bool is_unread = std::ranges::any_of(inventory.devices, [](const Device& device) {
        return device.type == DeviceType::gpu && device.usable() && !device.memory.available_bytes;
    });
    if (is_unread) {
        invocation.out.paragraph(
            "Unknown: ", "no model is known to fit, since a GPU's available memory is unknown",
            Style::yellow);
        return;
    }
    invocation.out.paragraph(
        "No: ",
        text::concat("no well-known model, and no model on this disk, fits in the memory that is "
                     "available now",
                     invocation.model_options.context ? "; try a shorter --context" : ""),
        Style::red);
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

void print_known_models(const Invocation& invocation, const Inventory& inventory,
                        const Fit& answer) {
    if (answer.variants.empty()) {
        print_empty_list(invocation, inventory);
        return;
    }
    const Terminal& out = invocation.out;
    // Models on this disk come first. Only the well-known models have `quant` set.
    const auto table = std::ranges::find_if(
        answer.variants, [](const Variant& each) { return each.options.quant.has_value(); });
    print_model_table(out, inventory, "ON THIS DISK", {answer.variants.begin(), table});
    const std::span<const Variant> known(table, answer.variants.end());
    const std::vector<Variant> shown =
        invocation.query.all ? std::vector(known.begin(), known.end()) : shortlist(known);
    print_model_table(out, inventory, "WELL-KNOWN MODEL", shown);
    std::string words = "Sorted by size, with the models that fit on the GPUs first";
    if (shown.size() < known.size()) {
        words += text::format("; --all adds {} more", known.size() - shown.size());
    }
    words += ". CONTEXT is the longest context that fits. Speeds are estimates";
    const bool lacks_speed = std::ranges::any_of(
        answer.variants, [](const Variant& each) { return !each.placements[0].tokens_per_second; });
    out.paragraph(
        "", words + (lacks_speed
                         ? ". If a speed is missing, run `berth bench` on that machine to measure "
                           "the memory bandwidth."
                         : "."));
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
    out.write("\n" + out.paint("To see the details of a model", Style::bold) + "\n");
    out.write("  " + out.paint(text::shell_line({}, argv)) + "\n");
}

}  // namespace berth::app
