#include "report.hpp"

#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"
#include "table.hpp"

#include <algorithm>
#include <cmath>

namespace berth::app {
namespace {

constexpr std::size_t memory_bar_width = 10;

std::string gibibytes(std::optional<Bytes> size) {
    if (!size) {
        return "?";
    }
    // Whole numbers are formatted several times as fast, which matters in a large fleet.
    const long long hundredths = std::llrint(static_cast<double>(size->count()) / 0x1p30 * 100);
    return text::format("{}.{:02}", hundredths / 100, hundredths % 100);
}

Cell memory_bar(const Terminal& terminal, const Memory& memory) {
    if (!memory.available_bytes || memory.total_bytes.value_or(Bytes{}) == Bytes{}) {
        return {};
    }
    const double taken = 1 - (static_cast<double>(memory.available_bytes->count()) /
                              static_cast<double>(memory.total_bytes.value_or(Bytes{}).count()));
    const Style warning = taken < 0.9 ? Style::yellow : Style::red;
    return {bar(terminal, taken, memory_bar_width), taken < 0.6 ? Style::green : warning};
}

Cell memory_figures(const Memory& memory) {
    if (!memory.total_bytes && !memory.available_bytes) {
        return {};
    }
    return {text::format("{} of {} GiB", gibibytes(memory.available_bytes),
                         gibibytes(memory.total_bytes))};
}

Cell units_cell(const Device& device) {
    if (!device.compute_units) {
        return {};
    }
    const char* gpu_unit = device.vendor == "nvidia" ? "SM" : "CU";
    return {text::counted(static_cast<std::size_t>(*device.compute_units),
                          device.type == DeviceType::cpu ? "thread" : gpu_unit)};
}

Cell accelerators_cell(const Device& device) {
    std::vector<std::string_view> apis;
    for (const Accelerator accelerator : device.accelerators) {
        if (accelerator != Accelerator::none) {
            apis.push_back(to_string(accelerator));
        }
    }
    return {text::join(apis, ", ")};
}

}  // namespace

void print_json(const Invocation& invocation, const std::string& json) {
    invocation.out.write(json);
    invocation.out.write("\n");
}

void print_problem(const Terminal& terminal, Level level, std::string_view message,
                   std::string_view hint) {
    terminal.paragraph(text::concat(to_string(level), ": "), message,
                       level == Level::error ? Style::red : Style::yellow);
    print_hint(terminal, hint);
}

void print_hint(const Terminal& terminal, std::string_view hint) {
    if (!hint.empty()) {
        terminal.paragraph("  hint: ", hint, Style::dim);
    }
}

void print_rejections(const Terminal& terminal, const Resolution& resolution, bool with_node) {
    constexpr std::size_t max_listed = 16;
    const std::vector<Rejection>& rejected = resolution.rejected;
    const bool one_node = !with_node && std::ranges::all_of(rejected, [&](const Rejection& each) {
        return each.node == rejected.front().node;
    });
    for (const Rejection& each : std::span(rejected).first(std::min(rejected.size(), max_listed))) {
        const std::string& id = each.short_name.empty() ? each.id : each.short_name;
        const std::string name = each.name.empty() ? "" : text::format(" ({})", each.name);
        terminal.paragraph(text::concat("  ", one_node ? "" : each.node + "/", id, name, ": "),
                           text::join(each.reasons, "; "));
    }
    if (rejected.size() > max_listed) {
        terminal.write(text::format("  and {} more\n", rejected.size() - max_listed));
    }
}

void print_diagnostics(const Invocation& invocation, const std::vector<Diagnostic>& diagnostics) {
    for (const Diagnostic& diagnostic : diagnostics) {
        if (diagnostic.level != Level::info) {
            print_problem(invocation.err, diagnostic.level, diagnostic.message, diagnostic.hint);
        }
    }
}

bool has_several_nodes(const Inventory& inventory) {
    return std::ranges::any_of(inventory.devices, [&](const Device& device) {
        return device.node != inventory.devices.front().node;
    });
}

Cell name_cell(const Device& device) {
    constexpr std::array common{"NVIDIA", "GeForce",  "AMD",       "Radeon", "Instinct",
                                "Intel",  "Graphics", "Processor", "CPU",    "Generation"};
    std::vector<std::string_view> kept;
    for (const std::string_view word : text::words(text::cut(device.name, '@').first)) {
        const bool has_mark = word.ends_with("(R)") || text::lower(word).ends_with("(tm)");
        if (const auto plain = has_mark ? text::cut(word, '(').first : word;
            !holds(common, plain)) {
            kept.push_back(plain);
        }
    }
    return {.text = display_name(device), .brief = text::join(kept, " ")};
}

Cell status_cell(std::optional<DeviceStatus> status) {
    const Style trouble = status == DeviceStatus::error ? Style::red : Style::yellow;
    return {std::string(status ? to_string(*status) : "unknown"),
            status == DeviceStatus::available ? Style::green : trouble};
}

Cell number_cell(std::optional<double> value, double scale, std::string_view unit) {
    if (!value) {
        return {};
    }
    const double scaled = *value * scale;
    return {std::abs(scaled) < 1e15 ? text::concat(std::to_string(std::llrint(scaled)), unit)
                                    : text::format("{:.0f}{}", scaled, unit)};
}

std::string rate_text(double rate) {
    if (rate < 10) {
        return text::format("{:.1f}", rate);
    }
    const double step = rate < 100 ? 1 : std::pow(10, std::floor(std::log10(rate)) - 1);
    return text::format("{:.0f}", std::round(rate / step) * step);
}

void print_devices(const Terminal& terminal, const std::vector<Device>& devices, bool with_node) {
    Table table({{.heading = "DEVICE"},
                 {.heading = "NAME", .min_width = 18},
                 {.heading = "STATUS"},
                 {.heading = "TAKEN", .drop_order = 1},
                 {.heading = "AVAILABLE", .align_right = true},
                 {.heading = "UNITS", .align_right = true, .drop_order = 4},
                 {.heading = "LOAD", .align_right = true, .drop_order = 2},
                 {.heading = "TEMP", .align_right = true, .drop_order = 3},
                 {.heading = "POWER", .align_right = true, .drop_order = 7},
                 {.heading = "APIS", .drop_order = 5},
                 {.heading = "RUNTIMES", .drop_order = 6}});
    for (const Device& device : devices) {
        table.add({{short_name(device, with_node)},
                   name_cell(device),
                   status_cell(device.status),
                   memory_bar(terminal, device.memory),
                   memory_figures(device.memory),
                   units_cell(device),
                   number_cell(device.metrics.utilization_ratio, 100, "%"),
                   number_cell(device.metrics.temperature_c, 1, terminal.unicode() ? "°C" : " C"),
                   number_cell(device.metrics.power_w, 1, " W"),
                   accelerators_cell(device),
                   {text::join(device.runtimes, ", ")}});
    }
    table.print(terminal);
}

}  // namespace berth::app
