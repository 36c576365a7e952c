#include "flags.hpp"
#include "lease_table.hpp"
#include "process_table.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth::app {
namespace {

constexpr std::size_t source_width = 11;

void print_group(const Terminal& out, std::span<const Fact> group) {
    std::size_t label_width = 14;
    for (const Fact& fact : group) {
        label_width = std::max(label_width, fact.value ? fact.label.size() : 0);
    }
    const std::string heading = text::format("{:<{}}", group.front().group, label_width + 4);
    out.write("\n" + out.paint(heading, Style::bold) + out.paint("source", Style::dim) + "\n");
    const auto print = [&](std::string_view label, std::string_view source,
                           std::string_view value) {
        const std::string lead = text::format("  {:<{}}  ", label, label_width);
        const std::string origin = text::format("{:<{}}", source, source_width);
        out.write(lead + out.paint(origin, Style::dim) +
                  out.wrap(value, lead.size() + origin.size()));
    };
    std::vector<std::string_view> unknown;
    for (const Fact& fact : group) {
        if (fact.value) {
            print(fact.label, fact.source ? to_string(*fact.source) : "", *fact.value);
        } else {
            unknown.push_back(fact.label);
        }
    }
    if (!unknown.empty()) {
        out.paragraph("  unknown: ", text::join(unknown, ", "), Style::dim);
    }
}

/// Keeps only this device and its leases, and drops the faults of the other cards.
Inventory narrowed_to(const Device& device, Inventory inventory) {
    for (const Device& other : inventory.devices) {
        if (other.node == device.node && other.id != device.id && other.id != device.parent) {
            const std::string lead = short_name(other) + ": ";
            std::erase_if(inventory.diagnostics, [&](const Diagnostic& each) {
                return each.source == "health" && each.message.starts_with(lead);
            });
        }
    }
    for (LeaseRecord& lease : inventory.leases) {
        std::erase_if(lease.devices, [&](const LeasedDevice& part) {
            return lease.node != device.node || part.id != device.id;
        });
    }
    std::erase_if(inventory.leases, [](const LeaseRecord& each) { return each.devices.empty(); });
    inventory.devices = {device};
    return inventory;
}

Exit run_show(const Invocation& invocation) {
    const Inventory inventory = settings::discover_for_device(invocation);
    const Device device = find_device(inventory, invocation.device);
    if (invocation.json) {
        print_json(invocation, to_json(device));
        return Exit::yes;
    }
    const std::vector<Fact> all = facts(device);
    invocation.out.paragraph("", device.description());
    for (auto first = all.begin(); first != all.end();) {
        const auto end = std::find_if(first, all.end(),
                                      [&](const Fact& each) { return each.group != first->group; });
        print_group(invocation.out, {first, end});
        first = end;
    }
    // Leases and processes are printed last, so that they do not scroll off the screen.
    const Inventory own = narrowed_to(device, inventory);
    if (!own.leases.empty()) {
        invocation.out.write("\n" + lease_table(own).render(invocation.out));
    }
    const std::string processes = process_table(invocation.out, own, false);
    invocation.out.write(processes.empty() ? "" : "\n" + processes);
    print_diagnostics(invocation, own.diagnostics);
    return Exit::yes;
}

}  // namespace

Command show_command() {
    return {.name = "show",
            .summary = "Show every fact about one device, with its source",
            .examples =
                "berth show\n"
                "berth show cuda:1\n"
                "berth show --assume \"RTX 4090\"",
            .flags = joined_flags({{device_argument()}, source_flags()}),
            .run = run_show};
}

}  // namespace berth::app
