#include "lease_table.hpp"

#include "report.hpp"
#include "support/format.hpp"
#include "support/times.hpp"

#include <algorithm>

namespace berth::app {
namespace {

Cell lease_state_cell(const LeaseRecord& lease) {
    if (std::ranges::any_of(lease.devices, &LeasedDevice::overdrawn)) {
        return {"overdrawn", Style::red};
    }
    if (lease.state == LeaseState::held) {
        return {lease.parent ? "nested" : "held", Style::green};
    }
    const std::string state(lease.state ? to_string(*lease.state) : "unknown");
    return {lease.place ? text::format("{} #{}", state, *lease.place) : state, Style::yellow,
            state};
}

Cell used_cell(const LeasedDevice& part) {
    return {part.used_bytes ? to_string(*part.used_bytes) : "?",
            part.overdrawn() ? Style::red : Style::plain};
}

Cell device_cell(const Inventory& inventory, const LeaseRecord& lease, const LeasedDevice& part,
                 bool with_node) {
    const auto device = std::ranges::find_if(inventory.devices, [&](const Device& each) {
        return each.id == part.id && each.node == lease.node;
    });
    return {device != inventory.devices.end() ? short_name(*device, with_node) : part.id};
}

}  // namespace

Table lease_table(const Inventory& inventory) {
    Table table({{.heading = "STATE"},
                 {.heading = "USER", .min_width = 8},
                 {.heading = "JOB"},
                 {.heading = "PID", .align_right = true, .drop_order = 5},
                 {.heading = "COMMAND", .min_width = 8, .drop_order = 3},
                 {.heading = "LABEL", .min_width = 10, .drop_order = 2},
                 {.heading = "AGE", .align_right = true, .drop_order = 4},
                 {.heading = "DEVICE OR NEED", .min_width = 14},
                 {.heading = "RESERVED", .align_right = true},
                 {.heading = "USED", .align_right = true, .drop_order = 1}});
    const bool with_node = has_several_nodes(inventory);
    for (const LeaseRecord& lease : inventory.leases) {
        std::vector<Cell> row{lease_state_cell(lease),
                              {lease.user},
                              {lease.job.value_or("")},
                              {lease.pid ? std::to_string(*lease.pid) : ""},
                              {lease.command.value_or("")},
                              {lease.label.value_or("")},
                              {text::duration(lease.age_seconds)}};
        const std::size_t shared_cells = row.size();
        if (lease.devices.empty()) {
            row.insert(row.end(), {{lease.need}, {}, {}});
            table.add(row);
        }
        for (const LeasedDevice& part : lease.devices) {
            row.insert(row.end(), {device_cell(inventory, lease, part, with_node),
                                   {part.exclusive ? "whole" : to_string(part.promised_bytes)},
                                   used_cell(part)});
            table.add(row);
            row.assign(shared_cells, {});
        }
    }
    return table;
}

}  // namespace berth::app
