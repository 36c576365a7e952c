#include "flags.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/text.hpp"
#include "table.hpp"

#include <algorithm>

namespace berth::app {
namespace {

std::optional<double> catalog_figure(std::optional<std::uint64_t> rate) {
    return rate ? std::optional(static_cast<double>(*rate)) : std::nullopt;
}

/// Shows the id, because it distinguishes a product's variants and the name does not.
Cell catalog_name(const Terminal& out, const Device& device) {
    // Drop the vendor from all names or from none, because a mixed column is hard to read.
    constexpr std::size_t room_for_vendors = 128;
    const bool is_narrow = out.columns().value_or(room_for_vendors) < room_for_vendors;
    return {is_narrow ? name_cell({.name = device.id}).brief : device.id};
}

Cell catalog_memory(const Memory& memory) {
    if (!memory.total_bytes) {
        return {"shared", Style::dim};
    }
    return {text::format("{:.1f} GiB", static_cast<double>(memory.total_bytes->count()) / 0x1p30)};
}

std::string catalog_target(const Device& device) {
    return device.compute_capability ? to_string(*device.compute_capability)
                                     : device.gfx_target.value_or("");
}

void print_catalog(const Terminal& out, const std::vector<Device>& devices) {
    constexpr std::size_t bar_width = 10;
    double widest = 0;
    for (const Device& device : devices) {
        widest =
            std::max(widest, catalog_figure(device.memory.bandwidth_bytes_per_second).value_or(0));
    }
    Table table({{.heading = "NAME", .min_width = 48},
                 {.heading = "MEMORY", .align_right = true},
                 {.heading = "BANDWIDTH", .align_right = true},
                 {.drop_order = 3},
                 {.heading = "UNITS", .align_right = true, .drop_order = 4},
                 {.heading = "FP32", .align_right = true, .drop_order = 5},
                 {.heading = "ARCHITECTURE", .drop_order = 1},
                 {.heading = "TARGET", .drop_order = 2}});
    for (const Device& device : devices) {
        const auto bandwidth = catalog_figure(device.memory.bandwidth_bytes_per_second);
        const bool has_bar = bandwidth && devices.size() > 1;
        table.add({catalog_name(out, device),
                   catalog_memory(device.memory),
                   number_cell(bandwidth, 1e-9, " GB/s"),
                   {has_bar ? bar(out, *bandwidth / widest, bar_width) : "", Style::green},
                   number_cell(device.compute_units, 1, ""),
                   number_cell(catalog_figure(device.fp32_flops), 1e-12, " TFLOPS"),
                   {device.architecture.value_or("")},
                   {catalog_target(device), Style::dim}});
    }
    table.print(out);
}

Exit run_catalog(const Invocation& invocation) {
    const std::string wanted = text::join(invocation.catalog_words, " ");
    const Inventory found = catalog_devices(wanted);
    if (invocation.json) {
        print_json(invocation, to_json(found));
    } else if (found.devices.empty()) {
        invocation.out.paragraph("", text::format("No device in the catalog has '{}' in its name.",
                                                  text::excerpt(wanted)));
    } else {
        print_catalog(invocation.out, found.devices);
    }
    return found.devices.empty() ? Exit::no : Exit::yes;
}

}  // namespace

Command catalog_command() {
    const auto take = [](Invocation& call, const std::string& word) {
        call.catalog_words.push_back(word);
    };
    // A whole name can only be the first word.
    const auto suggest = [](const Invocation& earlier, std::string_view typed) {
        return earlier.catalog_words.empty() ? settings::suggest_catalog_names(typed)
                                             : settings::Suggestions{};
    };
    const Flag words{.name = "TEXT",
                     .value_name = "TEXT",
                     .help =
                         "List only the devices whose name or vendor contains this text. "
                         "Default: all devices.",
                     .take = take,
                     .repeats = true,
                     .suggest = suggest};
    return {.name = "catalog",
            .summary = "List the devices that --assume can simulate",
            .details = "Exits with 1 if no device matches.",
            .examples =
                "berth catalog\n"
                "berth catalog rtx 50\n"
                "berth catalog apple --json",
            .flags = {words, json_flag()},
            .run = run_catalog};
}

}  // namespace berth::app
