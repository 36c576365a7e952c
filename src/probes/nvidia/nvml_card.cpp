#include "probes/nvidia/nvml_card.hpp"

#include "core/pci_address.hpp"
#include "probes/nvidia/common.hpp"
#include "probes/pci/sysfs.hpp"
#include "support/format.hpp"

namespace berth::probes::nvidia {
namespace {

namespace nvml = drivers::nvml;

constexpr unsigned max_processes = 16384;
constexpr unsigned max_slices = 64;

/// Running at the power cap is how a busy card normally behaves, so it is not among these.
std::optional<std::string> throttle_reason(unsigned long long reasons) {
    if ((reasons & (nvml::reason_software_thermal | nvml::reason_hardware_thermal)) != 0) {
        return "temperature";
    }
    if ((reasons & nvml::reason_power_brake) != 0) {
        return "power supply";
    }
    if ((reasons & nvml::reason_hardware_slowdown) != 0) {
        return "hardware slowdown";
    }
    return std::nullopt;
}

}  // namespace

std::string address_of(const nvml::PciInfo& pci) {
    const std::string bus_id(pci.bus_id.data(), pci.bus_id.size());
    return to_string(parse_pci_address(text::cut(bus_id, '\0').first)
                         .value_or(PciAddress{pci.domain, pci.bus, pci.device, 0}));
}

template <class Function, class... Arguments>
bool NvmlCard::call(Function* function, Arguments... arguments) {
    if (function == nullptr || fault_ != nvml::success) {
        return false;
    }
    const nvml::Result result = function(handle_, arguments...);
    if (result == nvml::gpu_is_lost || result == nvml::reset_required) {
        fault_ = result;
    }
    return result == nvml::success;
}

template <class Value, class Function, class... Arguments>
std::optional<Value> NvmlCard::get(Function* function, Arguments... arguments) {
    Value value{};
    return call(function, arguments..., &value) ? std::optional(value) : std::nullopt;
}

std::optional<std::string> NvmlCard::get_text(nvml::TextGetter* function) {
    std::array<char, nvml::text_size + 1> buffer{};
    return call(function, buffer.data(), nvml::text_size) ? non_empty(buffer.data()) : std::nullopt;
}

void NvmlCard::read_identity(Device& device) {
    if (const auto pci = get<nvml::PciInfo>(api_.pci_info)) {
        device.pci = address_of(*pci);
        if (pci->device_and_vendor != 0) {
            device.pci_id =
                pci::format_id(pci->device_and_vendor & 0xFFFFU, pci->device_and_vendor >> 16U);
        }
    }
    device.uuid = get_text(api_.uuid);
    device.name = get_text(api_.name).value_or("");
}

void NvmlCard::read_memory(Memory& memory) {
    nvml::MemoryV2 detailed{};
    detailed.version = nvml::memory_v2_version;
    if (call(api_.memory_v2, &detailed) && detailed.total != 0) {
        memory.total_bytes = Bytes{detailed.total};
        memory.reserved_bytes = Bytes{detailed.reserved};
        memory.free_bytes = Bytes{detailed.free};
        memory.used_bytes = Bytes{detailed.used};
    } else if (const auto plain = get<nvml::MemoryV1>(api_.memory_v1); plain && plain->total != 0) {
        memory.total_bytes = Bytes{plain->total};
        memory.free_bytes = Bytes{plain->free};
        memory.used_bytes = Bytes{plain->used};
    }
}

void NvmlCard::read_design(Device& device) {
    ComputeCapability capability;
    if (call(api_.compute_capability, &capability.major, &capability.minor) &&
        capability.major > 0 && capability.minor >= 0) {
        device.compute_capability = capability;
    }
    int ecc = 0;
    int pending_ecc = 0;
    if (call(api_.ecc_mode, &ecc, &pending_ecc)) {
        device.memory.ecc = ecc != 0;
    }
    device.cores = positive(get<unsigned>(api_.cores));
    device.clock_mhz = positive(get<unsigned>(api_.max_clock, nvml::clock_sm));
    device.memory.clock_mhz = positive(get<unsigned>(api_.max_clock, nvml::clock_memory));
    device.memory.bus_width_bits = positive(get<unsigned>(api_.bus_width));
    device.link_width = positive(get<unsigned>(api_.link_width));
    device.max_link_width = positive(get<unsigned>(api_.max_link_width));
}

void NvmlCard::read_metrics(Metrics& metrics) {
    if (const auto load = get<nvml::Utilization>(api_.utilization)) {
        metrics.utilization_ratio = percent(std::optional(load->gpu));
        metrics.memory_utilization_ratio = percent(std::optional(load->memory));
    }
    nvml::TemperatureV1 reading{nvml::temperature_v1_version, nvml::sensor_gpu, 0};
    if (call(api_.temperature_v1, &reading)) {
        metrics.temperature_c = reading.temperature;
    } else {
        metrics.temperature_c = get<unsigned>(api_.temperature, nvml::sensor_gpu);
    }
    metrics.throttle_temperature_c =
        positive(get<unsigned>(api_.temperature_threshold, nvml::threshold_slowdown));
    metrics.max_temperature_c =
        positive(get<unsigned>(api_.temperature_threshold, nvml::threshold_shutdown));
    metrics.power_w = divided(get<unsigned>(api_.power), 1000);
    metrics.power_limit_w = divided(positive(get<unsigned>(api_.power_limit)), 1000);
    metrics.energy_j = divided(get<unsigned long long>(api_.energy), 1000);
    metrics.clock_mhz = positive(get<unsigned>(api_.clock, nvml::clock_sm));
    metrics.memory_clock_mhz = positive(get<unsigned>(api_.clock, nvml::clock_memory));
    if (const auto reasons = get<unsigned long long>(api_.clock_reasons)) {
        metrics.throttle_reason = throttle_reason(*reasons);
        metrics.throttling = metrics.throttle_reason.has_value();
    }
}

/// These calls go to the card's firmware, so make only those that the card supports.
void NvmlCard::read_errors(Device& card) {
    Errors& errors = card.errors;
    if (card.memory.ecc == true) {
        errors.uncorrected_ecc = get<unsigned long long>(api_.ecc_errors, nvml::errors_uncorrected,
                                                         nvml::since_driver_load);
        errors.lifetime_uncorrected_ecc =
            get<unsigned long long>(api_.ecc_errors, nvml::errors_uncorrected, nvml::over_lifetime);
    }
    if (remaps_rows(card)) {
        unsigned corrected_rows = 0;
        unsigned uncorrected_rows = 0;
        unsigned pending = 0;
        unsigned failed = 0;
        if (call(api_.remapped_rows, &corrected_rows, &uncorrected_rows, &pending, &failed)) {
            errors.row_remap_pending = pending != 0;
            errors.row_remap_failed = failed != 0;
        }
    } else if (card.memory.ecc.has_value()) {
        if (const auto pending = get<int>(api_.retirement_pending)) {
            errors.row_remap_pending = *pending != 0;
        }
    }
}

bool NvmlCard::add_processes(nvml::ProcessGetter* function, bool compute,
                             std::vector<Process>& processes) {
    if (function == nullptr || fault_ != nvml::success) {
        return false;
    }
    std::vector<nvml::ProcessInfo> entries;
    unsigned count = 0;
    nvml::Result result = nvml::insufficient_size;
    // The list can grow between calls, and some drivers write larger entries than they should.
    for (unsigned room = 64; result == nvml::insufficient_size && room <= max_processes;
         room *= 4) {
        entries.assign(std::size_t{room} * 2, {});
        count = room;
        result = function(handle_, &count, entries.data());
    }
    if (result != nvml::success) {
        return false;
    }
    entries.resize(std::min<std::size_t>(count, entries.size()));
    for (const nvml::ProcessInfo& entry : entries) {
        const int pid = positive(std::optional(entry.pid)).value_or(0);
        const bool listed = std::ranges::find(processes, pid, &Process::pid) != processes.end();
        if (compute || !listed) {
            const bool sized = entry.used_memory != nvml::not_available;
            const auto used = sized ? std::optional(Bytes{entry.used_memory}) : std::nullopt;
            processes.push_back({.pid = pid, .used_bytes = used, .compute = compute});
        }
    }
    return true;
}

void NvmlCard::read_processes(Device& device) {
    std::vector<Process> processes;
    if (add_processes(api_.compute_processes, true, processes)) {
        add_processes(api_.graphics_processes, false, processes);
        // Read the memory again. Otherwise a process's newest allocations would also count as free,
        // and its lease would shrink.
        if (!processes.empty()) {
            Memory now;
            read_memory(now);
            if (now.free_bytes && now.free_bytes < device.memory.free_bytes) {
                device.memory.free_bytes = now.free_bytes;
                device.memory.used_bytes = now.used_bytes;
            }
        }
        device.processes = std::move(processes);
    }
}

void NvmlCard::read_card(Device& card) {
    read_identity(card);
    read_memory(card.memory);
    read_design(card);
    read_metrics(card.metrics);
    read_errors(card);
    read_processes(card);
    apply_compute_mode(card, get<int>(api_.compute_mode).value_or(0));
}

Device NvmlCard::read_slice(const Device& card) {
    Device slice = driven_card();
    slice.uuid = get_text(api_.uuid);
    slice.name = get_text(api_.name).value_or("");
    slice.pci = card.pci;
    slice.parent = card.uuid.value_or("pci-" + card.pci.value_or(""));
    const auto gpu_instance = get<unsigned>(api_.gpu_instance);
    const auto compute_instance = get<unsigned>(api_.compute_instance);
    if (gpu_instance && compute_instance) {
        slice.partition = text::format("{}/{}", *gpu_instance, *compute_instance);
    }
    if (const auto attributes = get<nvml::SliceAttributes>(api_.slice_attributes)) {
        slice.compute_units = positive(std::optional(attributes->multiprocessors));
    }
    read_memory(slice.memory);
    read_processes(slice);
    return slice;
}

std::optional<std::vector<Device>> NvmlCard::read_slices(const Device& card) {
    if (!call(api_.mig_mode, &mig_mode_, &pending_mig_mode_) || mig_mode_ == 0) {
        return std::nullopt;
    }
    std::vector<Device> slices;
    const unsigned slots = std::min(get<unsigned>(api_.max_slices).value_or(0), max_slices);
    for (unsigned slot = 0; slot < slots; ++slot) {
        if (const auto handle = get<nvml::Handle>(api_.slice_by_index, slot)) {
            slices.push_back(NvmlCard(api_, *handle).read_slice(card));
        }
    }
    return slices;
}

}  // namespace berth::probes::nvidia
