#include "lease_table.hpp"

#include "report.hpp"
#include "support/format.hpp"

#include <algorithm>

namespace berth::app {
namespace {

Cell lease_state_cell(const LeaseRecord& lease) {
    if (std::ranges::any_of(lease.devices, &LeasedDevice::overdrawn)) {
        return {"OVER", Style::red};
    }
    if (lease.state == LeaseState::held) {
        return {lease.parent ? "nested" : "held", Style::green};
    }
    return {std::string(lease.state ? to_string(*lease.state) : "unknown"), Style::yellow};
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

std::string describe_age(std::optional<double> age_seconds) {
    if (!age_seconds) {
        return {};
    }
    const auto seconds = static_cast<long long>(std::clamp(*age_seconds, 0.0, 1e12));
    if (seconds < 60) {
        return text::format("{}s", seconds);
    }
    if (seconds < 3600) {
        return text::format("{}m{:02}s", seconds / 60, seconds % 60);
    }
    if (seconds < 86400) {
        return text::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
    }
    return text::format("{}d{:02}h", seconds / 86400, seconds / 3600 % 24);
}

Table lease_table(const Inventory& inventory) {
    Table table({{.heading = "STATE"},
                 {.heading = "USER", .min_width = 8},
                 {.heading = "PID", .align_right = true, .drop_order = 5},
                 {.heading = "COMMAND", .min_width = 8, .drop_order = 3},
                 {.heading = "LABEL", .min_width = 10, .drop_order = 2},
                 {.heading = "AGE", .align_right = true, .drop_order = 4},
                 {.heading = "DEVICE OR NEED", .min_width = 14},
                 {.heading = "PROMISED", .align_right = true},
                 {.heading = "USED", .align_right = true, .drop_order = 1}});
    const bool with_node = has_several_nodes(inventory);
    for (const LeaseRecord& lease : inventory.leases) {
        std::vector<Cell> row{lease_state_cell(lease),
                              {lease.user},
                              {lease.pid ? std::to_string(*lease.pid) : ""},
                              {lease.command.value_or("")},
                              {lease.label.value_or("")},
                              {describe_age(lease.age_seconds)}};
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
