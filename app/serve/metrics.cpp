#include "serve/metrics.hpp"

#include <berth/facts.hpp>

#include "serve/exposition.hpp"
#include "serve/user_metrics.hpp"

#include <algorithm>
#include <map>

namespace berth::app::serve {
namespace {

Figure hertz(std::optional<int> megahertz) {
    return megahertz ? Figure(*megahertz * 1e6) : std::nullopt;
}

struct DeviceMetric {
    std::string_view name;
    std::string_view help;
    Figure (*read)(const Device&);
};

constexpr auto device_metrics = std::to_array<DeviceMetric>({
    {"device_memory_total_bytes", "All of the device's memory.",
     [](const Device& each) { return figure(each.memory.total_bytes); }},
    {"device_memory_used_bytes", "Memory in use.",
     [](const Device& each) { return figure(each.memory.used_bytes); }},
    {"device_memory_free_bytes", "Memory that is not in use.",
     [](const Device& each) { return figure(each.memory.free_bytes); }},
    {"device_memory_leased_bytes", "Memory that leases have reserved.",
     [](const Device& each) { return figure(each.memory.leased_bytes); }},
    {"device_memory_available_bytes",
     "Free memory, minus memory that is reserved but not yet used.",
     [](const Device& each) { return figure(each.memory.available_bytes); }},
    {"device_utilization_ratio", "The fraction of time that the device was busy.",
     [](const Device& each) { return each.metrics.utilization_ratio; }},
    {"device_memory_utilization_ratio", "The fraction of time that memory was read or written.",
     [](const Device& each) { return each.metrics.memory_utilization_ratio; }},
    {"device_temperature_celsius", "The device's temperature.",
     [](const Device& each) { return each.metrics.temperature_c; }},
    {"device_power_watts", "The power that the device draws.",
     [](const Device& each) { return each.metrics.power_w; }},
    {"device_power_limit_watts", "The device's power limit.",
     [](const Device& each) { return each.metrics.power_limit_w; }},
    {"device_clock_hertz", "The current clock rate of the device's cores.",
     [](const Device& each) { return hertz(each.metrics.clock_mhz); }},
    {"device_throttling", "1 while the device is slowed by heat or power.",
     [](const Device& each) { return figure(each.metrics.throttling); }},
    {"device_energy_joules_total", "Energy used since the driver was loaded.",
     [](const Device& each) { return each.metrics.energy_j; }},
    {"device_uncorrected_ecc_errors_total", "Uncorrected ECC errors since the driver was loaded.",
     [](const Device& each) { return figure(each.errors.uncorrected_ecc); }},
    {"device_lifetime_uncorrected_ecc_errors_total",
     "Uncorrected ECC errors over the device's lifetime.",
     [](const Device& each) { return figure(each.errors.lifetime_uncorrected_ecc); }},
    {"device_row_remap_pending", "1 if the device needs a reset to replace faulty memory.",
     [](const Device& each) { return figure(each.errors.row_remap_pending); }},
    {"device_row_remap_failed", "1 if faulty memory could not be replaced.",
     [](const Device& each) { return figure(each.errors.row_remap_failed); }},
    {"device_processes", "The number of processes on the device.",
     [](const Device& each) {
         return each.processes ? Figure(static_cast<double>(each.processes->size())) : std::nullopt;
     }},
});

void add_devices(Exposition& out, const std::vector<Device>& devices) {
    out.family("device_info", "The device's identity, in labels. Always 1.");
    for (const Device& device : devices) {
        out.sample(1, {label("device", device.id), label("name", device.name),
                       label("vendor", device.vendor.value_or("")),
                       label("type", device.type ? to_string(*device.type) : ""),
                       label("pci", device.pci.value_or("")),
                       label("driver_version", device.driver_version.value_or("")),
                       label("driver", device.driver.value_or("")),
                       label("short_name", short_name(device))});
    }
    out.family("device_status", "1 for the status that the device has, and 0 for the others.");
    for (const Device& device : devices) {
        for (const std::string_view status : names<DeviceStatus>()) {
            out.sample(device.status && to_string(*device.status) == status ? 1 : 0,
                       {label("device", device.id), label("status", status)});
        }
    }
    for (const DeviceMetric& metric : device_metrics) {
        out.family(metric.name, metric.help);
        for (const Device& device : devices) {
            out.sample(metric.read(device), {label("device", device.id)});
        }
    }
}

void add_xids(Exposition& out, const std::vector<Device>& devices) {
    out.family("device_xid_errors_total", "The Xid errors that NVIDIA's driver has reported.");
    for (const Device& device : devices) {
        std::map<int, double> counts;
        for (const Xid& xid : device.errors.xids.value_or(std::vector<Xid>{})) {
            counts[xid.code] += xid.count;
        }
        for (const auto& [code, count] : counts) {
            out.sample(count, {label("device", device.id), label("xid", std::to_string(code))});
        }
    }
}

void add_idle(Exposition& out, const std::vector<Device>& devices, const Watcher& watcher) {
    out.family("device_idle_seconds",
               "How long processes have held memory on the device with no load.");
    for (const Device& device : devices) {
        if (device.type == DeviceType::gpu && device.metrics.utilization_ratio) {
            out.sample(watcher.idle_seconds(device).value_or(0), {label("device", device.id)});
        }
    }
}

}  // namespace

std::string to_metrics(const Watcher& watcher) {
    const auto reading = watcher.own();
    const Inventory& own = *reading;
    const Health health = watcher.health();
    Exposition out(own.nodes.front().name);
    out.family("build_info", "The version of berth. Always 1.");
    out.sample(1, {label("version", version())});
    out.family("healthy", "0 while the last reading failed, was incomplete or is overdue.");
    out.sample(health.problem ? 0 : 1);
    out.family("reading_age_seconds", "The time since the last complete reading.");
    out.sample(health.age_seconds);

    add_devices(out, own.devices);
    add_xids(out, own.devices);
    add_idle(out, own.devices, watcher);
    add_users(out, own);

    out.family("leases", "The number of held and waiting leases.");
    for (const std::string_view state : names<LeaseState>()) {
        const auto count =
            std::ranges::count(own.leases, parse<LeaseState>(state), &LeaseRecord::state);
        out.sample(static_cast<double>(count), {label("state", state)});
    }
    out.family("diagnostics", "The number of warnings and errors in the last reading.");
    for (const Level level : {Level::warning, Level::error}) {
        const auto count = std::ranges::count(own.diagnostics, level, &Diagnostic::level);
        out.sample(static_cast<double>(count), {label("level", to_string(level))});
    }
    return out.text();
}

}  // namespace berth::app::serve
