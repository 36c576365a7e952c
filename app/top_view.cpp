#include "top_view.hpp"

#include "process_table.hpp"
#include "report.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"
#include "support/times.hpp"
#include "table.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>

namespace berth::app {
namespace {

constexpr std::size_t split_bar_width = 12;
constexpr std::size_t plot_width = 12;

double gibibytes(Bytes size) {
    return static_cast<double>(size.count()) / 0x1p30;
}

Cell size_cell(std::optional<Bytes> size) {
    return {size ? text::format("{:.1f}G", gibibytes(*size)) : ""};
}

Cell memory_bar(const Terminal& terminal, const MemorySplit& parts) {
    const double total = gibibytes(parts.used + parts.leased + parts.free);
    if (total == 0) {
        return {};
    }
    const std::array marks =
        terminal.unicode() ? std::array{"█", "▒", "·"} : std::array{"#", "+", "."};
    std::string drawn;
    for (std::size_t cell = 0; cell < split_bar_width; ++cell) {
        const double middle = total * (static_cast<double>(cell) + 0.5) / split_bar_width;
        const std::size_t beyond_used = middle < gibibytes(parts.used + parts.leased) ? 1 : 2;
        drawn += marks[middle < gibibytes(parts.used) ? 0 : beyond_used];
    }
    const double free = gibibytes(parts.free) / total;
    const Style warning = free > 0.1 ? Style::yellow : Style::red;
    return {drawn, free > 0.4 ? Style::green : warning};
}

/// The last readings of one figure, from 0 to `top`. An unknown reading leaves a gap.
Cell plot(const Terminal& terminal, std::span<const Sample> samples,
          std::optional<float> Sample::* figure, float top) {
    constexpr std::array blocks{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    constexpr std::array letters{"_", ".", ",", "-", "=", "*", "%", "#"};
    samples = samples.last(std::min(samples.size(), plot_width));
    std::string drawn(plot_width - samples.size(), ' ');
    for (const Sample& sample : samples) {
        const float share = std::clamp((sample.*figure).value_or(0) / top, 0.0F, 1.0F);
        const auto level = static_cast<std::size_t>(std::lround(share * 7));
        drawn += sample.*figure ? (terminal.unicode() ? blocks : letters)[level] : " ";
    }
    return {text::trim(drawn).empty() ? "" : drawn};
}

Cell state_cell(std::string_view state) {
    const bool is_healthy = state == "available" || state == "held";
    const Style trouble = state == "error" || state == "offline" ? Style::red : Style::yellow;
    return {std::string(state), is_healthy ? Style::green : trouble};
}

/// Without a watcher there is only one snapshot, so the idle time is unknown.
Cell idle_cell(const Device& device, const Watcher* watcher) {
    const Bytes held = idle_memory(device);
    const auto seconds = watcher != nullptr ? watcher->idle_seconds(device) : std::nullopt;
    if (held == Bytes{} || (watcher != nullptr && !seconds)) {
        return {};
    }
    const std::string length = seconds ? " for " + text::duration(seconds) : "";
    return {size_cell(held).text + length, Style::yellow};
}

bool shows_several_nodes(const Inventory& fleet) {
    return fleet.nodes.size() > 1 ||
           (!fleet.devices.empty() && fleet.devices.front().node != fleet.devices.back().node);
}

std::string handle_in(const Inventory& fleet, const Device& device) {
    return short_name(device, shows_several_nodes(fleet) && !device.node.empty());
}

/// Includes the hints, because `berth doctor` cannot see the Xid errors that `top` has collected.
std::string problems(const Terminal& terminal, const Inventory& fleet) {
    constexpr std::size_t most = 5;
    constexpr std::size_t max_message_bytes = 400;
    std::string lines;
    std::size_t count = 0;
    for (const Diagnostic& each : fleet.diagnostics) {
        if (each.level != Level::info && ++count <= most) {
            const Cell level = state_cell(to_string(each.level));
            const std::string whole = each.message + (each.hint.empty() ? "" : "; " + each.hint);
            lines += terminal.paint(level.text + ": ", level.style);
            lines += terminal.wrap(text::excerpt(whole, max_message_bytes), level.text.size() + 2);
        }
    }
    if (count > most) {
        lines += terminal.paint(text::format("and {} more", count - most), Style::dim) + "\n";
    }
    return lines;
}

using HoldersByDevice = std::unordered_map<DeviceKey, std::vector<std::string>>;

HoldersByDevice holders_of_devices(const Inventory& fleet) {
    HoldersByDevice holders;
    for (const LeaseRecord& lease : fleet.leases) {
        for (const LeasedDevice& part : lease.devices) {
            add_once(holders[{lease.node, part.id}], lease.user);
        }
    }
    return holders;
}

/// The users with a lease on the device, followed by the users who compute on it without a lease.
Cell users_cell(const Device& device, std::vector<std::string> users, const UserNames& names) {
    for (const Process& process : device.processes.value_or(std::vector<Process>{})) {
        if (process.compute) {
            add_once(users, names.of(process, device));
        }
    }
    return {.text = text::join(users, ", "),
            .brief = users.size() > 1 ? text::counted(users.size(), "user") : ""};
}

std::string devices(const Terminal& terminal, const Inventory& fleet, const Watcher* watcher) {
    Table table({{.heading = "DEVICE"},
                 {.heading = "NAME", .min_width = 14, .drop_order = 4},
                 {.heading = "STATUS"},
                 {.heading = "MEMORY", .drop_order = 6},
                 {.heading = "USED", .align_right = true, .drop_order = 9},
                 {.heading = "LEASED", .align_right = true, .drop_order = 7},
                 {.heading = "FREE", .align_right = true},
                 {.heading = "LOAD", .align_right = true, .drop_order = 3},
                 {.heading = "", .drop_order = 8},
                 {.heading = "TEMP", .align_right = true, .drop_order = 5},
                 {.heading = "", .drop_order = 11},
                 {.heading = "POWER", .align_right = true, .drop_order = 10},
                 {.heading = "USERS", .min_width = 10, .drop_order = 1},
                 {.heading = "IDLE", .drop_order = 2}});
    HoldersByDevice holders = holders_of_devices(fleet);
    const UserNames names(fleet.leases);
    for (const Device& device : fleet.devices) {
        const auto parts = split_memory(device.memory);
        const auto history =
            watcher != nullptr ? watcher->history(device.key()) : std::vector<Sample>{};
        Cell heat = number_cell(device.metrics.temperature_c, 1, terminal.unicode() ? "°C" : " C");
        heat.style = device.metrics.near_thermal_limit == true ? Style::red : Style::plain;
        table.add({{handle_in(fleet, device)},
                   name_cell(device),
                   state_cell(device.status ? to_string(*device.status) : "unknown"),
                   parts ? memory_bar(terminal, *parts) : Cell{},
                   parts ? size_cell(parts->used) : Cell{},
                   parts && parts->leased > Bytes{} ? size_cell(parts->leased) : Cell{},
                   parts ? size_cell(parts->free) : Cell{},
                   number_cell(device.metrics.utilization_ratio, 100, "%"),
                   plot(terminal, history, &Sample::utilization_ratio, 1),
                   heat,
                   plot(terminal, history, &Sample::temperature_c, 100),
                   number_cell(device.metrics.power_w, 1, " W"),
                   users_cell(device, holders[device.key()], names),
                   idle_cell(device, watcher)});
    }
    return fleet.devices.empty() ? "No devices.\n" : table.render(terminal);
}

std::string leases(const Terminal& terminal, const Inventory& fleet) {
    if (fleet.leases.empty()) {
        return {};
    }
    std::unordered_map<DeviceKey, std::string> handles;
    for (const Device& device : fleet.devices) {
        handles[device.key()] = handle_in(fleet, device);
    }
    Table table({{.heading = "LEASE", .min_width = 10},
                 {.heading = "JOB"},
                 {.heading = "STATE"},
                 {.heading = "USER", .min_width = 8, .drop_order = 1},
                 {.heading = "PID", .align_right = true, .drop_order = 3},
                 {.heading = "FOR", .align_right = true, .drop_order = 2},
                 {.heading = "HAS OR WANTS", .min_width = 16}});
    for (const LeaseRecord& lease : fleet.leases) {
        std::vector<std::string> parts;
        for (const LeasedDevice& part : lease.devices) {
            const std::string& device =
                handles.try_emplace({lease.node, part.id}, part.id).first->second;
            const std::string excess =
                part.overdrawn() ? ", uses " + to_string(part.used_bytes.value_or(Bytes{})) : "";
            parts.push_back(text::concat(part.exclusive ? "all" : to_string(part.promised_bytes),
                                         " of ", device, excess));
        }
        Cell state = state_cell(lease.state ? to_string(*lease.state) : "unknown");
        state.text += lease.place ? text::format(" #{}", *lease.place) : "";
        if (std::ranges::any_of(lease.devices, &LeasedDevice::overdrawn)) {
            state = {"overdrawn", Style::red};
        }
        table.add({{lease_title(lease)},
                   {lease.job.value_or("")},
                   std::move(state),
                   {lease.user},
                   {lease.pid ? std::to_string(*lease.pid) : ""},
                   {text::duration(lease.age_seconds)},
                   {parts.empty() ? lease.need : text::join(parts, ", ")}});
    }
    return table.render(terminal);
}

}  // namespace

std::string top_heading(const Terminal& terminal, const Inventory& fleet, const Health& health) {
    Cell state;
    if (health.problem) {
        state = {"STALE", Style::red};
    } else if (!health.resting.empty()) {
        state = {"paused, to let a GPU sleep", Style::yellow};
    }
    const std::string counts =
        text::concat(text::counted(std::max<std::size_t>(fleet.nodes.size(), 1), "node"), ", ",
                     text::counted(fleet.devices.size(), "device"), ", ",
                     text::counted(fleet.leases.size(), "lease"));
    Table line({{}, {}, {.drop_order = 1}, {.drop_order = 2}});
    line.add({{"berth top", Style::bold},
              state,
              {counts},
              {fleet.observed_at.value_or(""), Style::dim}});
    return std::string(text::cut(line.render(terminal), '\n').first);
}

std::string top_tables(const Terminal& terminal, const Inventory& fleet, const Watcher* watcher) {
    std::string whole;
    for (const std::string& table :
         {problems(terminal, fleet), devices(terminal, fleet, watcher),
          process_table(terminal, fleet, shows_several_nodes(fleet)), leases(terminal, fleet)}) {
        whole += table.empty() ? "" : "\n" + table;
    }
    return whole;
}

}  // namespace berth::app
