#include "probes/intel/sysman.hpp"

#include "core/pci_address.hpp"

#include <cmath>
#include <thread>

namespace berth::probes::intel {
namespace {

/// Older drivers accept the core device handle. Newer ones have separate Sysman handles.
ze::Handle sysman_handle(const ze::Api& api, ze::Handle core, const Device& device) {
    if (!collect<ze::Handle>(api.memory_modules, core).empty()) {
        return core;
    }
    static const bool started = api.sysman_init != nullptr && api.sysman_init(0) == ze::success;
    for (const ze::Handle driver :
         started ? collect<ze::Handle>(api.sysman_drivers) : std::vector<ze::Handle>{}) {
        for (const ze::Handle card : collect<ze::Handle>(api.sysman_devices, driver)) {
            if (const auto pci = get(api.sysman_pci, card);
                pci && format_address(pci->address) == device.pci) {
                return card;
            }
        }
    }
    return nullptr;
}

void read_free_memory(const ProbeContext& context, const ze::Api& api, ze::Handle card,
                      std::optional<std::size_t> tile, Device& device) {
    std::vector<ze::Handle> modules = collect<ze::Handle>(api.memory_modules, card);
    if (tile && modules.size() > 1) {
        modules = *tile < modules.size() ? std::vector{modules[*tile]} : std::vector<ze::Handle>{};
    }
    Bytes free;
    Bytes size;
    for (const ze::Handle module : modules) {
        const auto state = get(api.memory_state, module);
        if (!state) {
            return;
        }
        free = free + Bytes{state->free};
        size = size + Bytes{state->size};
    }
    // Without CAP_PERFMON, the kernel reports all memory as free instead of returning an error.
    if (!modules.empty() && free == size) {
        context.diagnose(
            Level::warning, "memory_withheld",
            device.pci.value_or(device.name) + ": the kernel does not report its free memory",
            "give berth CAP_PERFMON, or use a newer kernel");
    } else if (!modules.empty()) {
        device.memory.free_bytes = free;
    }
}

void read_temperature(const ze::Api& api, ze::Handle card, Metrics& metrics) {
    for (const ze::Handle sensor : collect<ze::Handle>(api.sensors, card)) {
        const auto properties = get(api.sensor_properties, sensor);
        if (properties && properties->sensor == ze::sensor_gpu && !metrics.temperature_c) {
            metrics.temperature_c = get(api.temperature, sensor);
            metrics.max_temperature_c = positive(std::optional(properties->max_temperature));
        }
    }
}

std::optional<double> rate(std::optional<ze::Counter> before, std::optional<ze::Counter> after) {
    if (!before || !after || after->time <= before->time || after->value < before->value) {
        return std::nullopt;
    }
    const auto gained = static_cast<double>(after->value - before->value);
    return std::round(gained * 100 / static_cast<double>(after->time - before->time)) / 100;
}

/// Power and load are counters, so they take two samples.
void read_rates(const ze::Api& api, ze::Handle card, Metrics& metrics) {
    const std::vector<ze::Handle> domains = collect<ze::Handle>(api.power_domains, card);
    std::vector<ze::Handle> engines = collect<ze::Handle>(api.engines, card);
    std::erase_if(engines, [&](ze::Handle engine) {
        const auto properties = get(api.engine_properties, engine);
        return !properties || properties->group != ze::engines_all;
    });
    const auto energy = [&] {
        return domains.empty() ? std::nullopt : get(api.energy, domains[0]);
    };
    const auto activity = [&] {
        return engines.empty() ? std::nullopt : get(api.activity, engines[0]);
    };

    const auto first_energy = energy();
    const auto first_activity = activity();
    if (first_energy || first_activity) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    if (first_energy) {
        metrics.energy_j = static_cast<double>(first_energy->value) / 1e6;
    }
    metrics.power_w = rate(first_energy, energy());
    if (const auto load = rate(first_activity, activity())) {
        metrics.utilization_ratio = std::min(*load, 1.0);
    }
}

}  // namespace

std::string format_address(const std::array<std::uint32_t, 4>& parts) {
    return to_string(PciAddress{parts[0], parts[1], parts[2], parts[3]});
}

void read_sysman(const ProbeContext& context, const ze::Api& api, ze::Handle handle,
                 std::optional<std::size_t> tile, Device& device) {
    if (const ze::Handle card = sysman_handle(api, handle, device)) {
        read_free_memory(context, api, card, tile, device);
        read_temperature(api, card, device.metrics);
        read_rates(api, card, device.metrics);
    }
}

}  // namespace berth::probes::intel
