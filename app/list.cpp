#include "flags.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/text.hpp"
#include "table.hpp"

#include <algorithm>
#include <utility>

namespace berth::app {
namespace {

std::string built_for(const Runtime& runtime) {
    std::vector<std::string_view> parts;
    for (const Accelerator accelerator : runtime.accelerators) {
        const std::string_view name =
            accelerator == Accelerator::none ? "cpu" : to_string(accelerator);
        parts.push_back(runtime.build && runtime.build->starts_with(name) ? *runtime.build : name);
    }
    return text::join(parts, ", ");
}

std::string models_of(const Runtime& runtime) {
    if (!runtime.models) {
        return {};
    }
    std::vector<std::string> names;
    for (const RuntimeModel& model : *runtime.models) {
        names.push_back(model.name + (model.loaded == true ? " (loaded)" : ""));
    }
    return names.empty() ? "none" : text::join(names, ", ");
}

void print_runtimes(const Terminal& out, const std::vector<Runtime>& runtimes, bool with_node) {
    Table table({{.heading = "RUNTIME"},
                 {.heading = "VERSION", .min_width = 12},
                 {.heading = "STATE"},
                 {.heading = "BUILT FOR", .drop_order = 1},
                 {.heading = "MODELS", .min_width = 16, .drop_order = 2},
                 {.heading = "WHERE", .min_width = 24, .drop_order = 3}});
    for (const Runtime& runtime : runtimes) {
        table.add({{with_node ? runtime.node + "/" + runtime.name : runtime.name},
                   {runtime.version.value_or("?")},
                   runtime.running == true ? Cell{"running", Style::green} : Cell{"installed"},
                   {built_for(runtime)},
                   {models_of(runtime)},
                   {runtime.url.value_or(runtime.path.value_or("")), Style::dim}});
    }
    table.print(out);
}

void print_obstacles(const Terminal& out, const Inventory& inventory, bool with_node) {
    std::string_view separator = "\n";
    for (const Device& device : inventory.devices) {
        const auto is_reported = [&](const Diagnostic& each) {
            return each.level != Level::info &&
                   each.message.ends_with(device.status_reason.value_or("")) &&
                   each.message.starts_with(short_name(device, false));
        };
        if (device.status_reason && std::ranges::none_of(inventory.diagnostics, is_reported)) {
            out.write(std::exchange(separator, ""));
            out.paragraph(short_name(device, with_node) + ": ", *device.status_reason,
                          Style::yellow);
        }
    }
}

Exit run_list(const Invocation& invocation) {
    const Inventory inventory = discover(invocation.options);
    if (invocation.json) {
        print_json(invocation, to_json(inventory));
        return Exit::yes;
    }
    const bool with_node = has_several_nodes(inventory);
    if (inventory.devices.empty()) {
        invocation.out.write("No devices.\n");
    } else {
        print_devices(invocation.out, inventory.devices, with_node);
    }
    print_obstacles(invocation.out, inventory, with_node);
    if (!inventory.runtimes.empty()) {
        invocation.out.write("\n");
        print_runtimes(invocation.out, inventory.runtimes, with_node);
    }
    print_diagnostics(invocation, inventory.diagnostics);
    if (std::ranges::count(inventory.devices, DeviceStatus::error, &Device::status) != 0) {
        invocation.err.write("Run `berth doctor` to find the cause and a fix.\n");
    }
    return Exit::yes;
}

}  // namespace

Command list_command() {
    return {.name = "list",
            .summary = "List this machine's devices and AI runtimes (the default)",
            .examples =
                "berth list\n"
                "berth list --json > machine.json\n"
                "berth list --from machine.json",
            .flags = source_flags(),
            .run = run_list};
}

}  // namespace berth::app
