#include "serve/metrics.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <cmath>

namespace berth::app::serve {
namespace {

using Figure = std::optional<double>;

std::string label(std::string_view name, std::string_view value) {
    std::string written = text::concat(name, "=\"");
    for (const char letter : text::printable(value)) {
        written += letter == '"' || letter == '\\' ? "\\" : "";
        written += letter;
    }
    return written + '"';
}

/// Gauges, one family after another. An unknown fact has no sample.
class Exposition {
public:
    explicit Exposition(const std::string& node) : node_(label("node", node)) {}

    void family(std::string_view name, std::string_view help) {
        name_ = name;
        heading_ = text::format("# HELP berth_{0} {1}\n# TYPE berth_{0} gauge\n", name, help);
    }

    void sample(Figure value, std::vector<std::string> labels = {}) {
        if (value && std::isfinite(*value)) {
            labels.insert(labels.begin(), node_);
            text_ += text::format("{}berth_{}{{{}}} {}\n", heading_, name_, text::join(labels, ","),
                                  *value);
            heading_.clear();
        }
    }

    [[nodiscard]] const std::string& text() const { return text_; }

private:
    std::string node_;
    std::string_view name_;
    std::string heading_;
    std::string text_;
};

Figure figure(std::optional<Bytes> size) {
    return size ? Figure(static_cast<double>(size->count())) : std::nullopt;
}

Figure figure(std::optional<bool> flag) {
    return flag ? Figure(*flag ? 1 : 0) : std::nullopt;
}

Figure hertz(std::optional<int> megahertz) {
    return megahertz ? Figure(*megahertz * 1e6) : std::nullopt;
}

struct Gauge {
    std::string_view name;
    std::string_view help;
    Figure (*read)(const Device&);
};

constexpr auto device_gauges = std::to_array<Gauge>({
    {"device_memory_total_bytes", "All of the device's memory.",
     [](const Device& each) { return figure(each.memory.total_bytes); }},
    {"device_memory_used_bytes", "Memory in use.",
     [](const Device& each) { return figure(each.memory.used_bytes); }},
    {"device_memory_free_bytes", "Memory that is not in use.",
     [](const Device& each) { return figure(each.memory.free_bytes); }},
    {"device_memory_leased_bytes", "Memory that is promised to leases.",
     [](const Device& each) { return figure(each.memory.leased_bytes); }},
    {"device_memory_available_bytes", "Free memory, less what is promised and not yet used.",
     [](const Device& each) { return figure(each.memory.available_bytes); }},
    {"device_utilization_ratio", "The share of time spent on work.",
     [](const Device& each) { return each.metrics.utilization_ratio; }},
    {"device_memory_utilization_ratio", "The share of time spent on memory traffic.",
     [](const Device& each) { return each.metrics.memory_utilization_ratio; }},
    {"device_temperature_celsius", "The device's temperature.",
     [](const Device& each) { return each.metrics.temperature_c; }},
    {"device_power_watts", "The power that the device draws.",
     [](const Device& each) { return each.metrics.power_w; }},
    {"device_power_limit_watts", "The most power that it may draw.",
     [](const Device& each) { return each.metrics.power_limit_w; }},
    {"device_clock_hertz", "The present clock rate of its cores.",
     [](const Device& each) { return hertz(each.metrics.clock_mhz); }},
    {"device_throttling", "1 while the device is slowed by heat or power.",
     [](const Device& each) { return figure(each.metrics.throttling); }},
    {"device_processes", "The processes on the device.",
     [](const Device& each) {
         return each.processes ? Figure(static_cast<double>(each.processes->size())) : std::nullopt;
     }},
});

void add_devices(Exposition& out, const std::vector<Device>& devices) {
    out.family("device_info", "What the device is. Always 1.");
    for (const Device& device : devices) {
        out.sample(1, {label("device", device.id), label("name", device.name),
                       label("vendor", device.vendor.value_or("")),
                       label("type", device.type ? to_string(*device.type) : ""),
                       label("pci", device.pci.value_or("")),
                       label("driver_version", device.driver_version.value_or(""))});
    }
    out.family("device_status", "1 for the status that the device has, and 0 for the others.");
    for (const Device& device : devices) {
        for (const std::string_view status : names<DeviceStatus>()) {
            out.sample(figure(device.status && to_string(*device.status) == status),
                       {label("device", device.id), label("status", status)});
        }
    }
    for (const Gauge& gauge : device_gauges) {
        out.family(gauge.name, gauge.help);
        for (const Device& device : devices) {
            out.sample(gauge.read(device), {label("device", device.id)});
        }
    }
}

}  // namespace

std::string to_metrics(const Inventory& own, const Health& health) {
    Exposition out(own.nodes.front().name);
    out.family("build_info", "The version of berth. Always 1.");
    out.sample(1, {label("version", version())});
    out.family("healthy", "0 while the last reading failed, was incomplete or is overdue.");
    out.sample(health.problem ? 0 : 1);
    out.family("reading_age_seconds", "The time since the last complete reading.");
    out.sample(health.age_seconds);

    add_devices(out, own.devices);

    out.family("leases", "Holders of leases, and waiters for them.");
    for (const std::string_view state : names<LeaseState>()) {
        const auto count =
            std::ranges::count(own.leases, parse<LeaseState>(state), &LeaseRecord::state);
        out.sample(static_cast<double>(count), {label("state", state)});
    }
    out.family("diagnostics", "What the last reading had to report.");
    for (const Level level : {Level::warning, Level::error}) {
        const auto count = std::ranges::count(own.diagnostics, level, &Diagnostic::level);
        out.sample(static_cast<double>(count), {label("level", to_string(level))});
    }
    return out.text();
}

}  // namespace berth::app::serve
