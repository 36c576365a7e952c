#include "probes/windows/adapter.hpp"

#include "core/pci_address.hpp"
#include "probes/pci/sysfs.hpp"
#include "probes/probe.hpp"
#include "support/format.hpp"

#include <algorithm>

namespace berth::probes::windows {
namespace {

constexpr std::uint32_t vendor_microsoft = 0x1414;
constexpr std::uint32_t basic_render_driver = 0x008c;
constexpr std::uint32_t vendor_mesa = 0x10005;         // llvmpipe, under Wine
constexpr std::uint32_t vendor_qualcomm = 0x4d4f4351;  // "QCOM", from ACPI

bool is_hardware(const Adapter& adapter) {
    const bool is_basic_renderer =
        adapter.vendor == vendor_microsoft && adapter.device == basic_render_driver;
    return !adapter.is_software && !adapter.is_indirect_display && !is_basic_renderer &&
           adapter.vendor != vendor_mesa;
}

bool is_on_pci(const Adapter& adapter) {
    return adapter.vendor != 0 && adapter.vendor <= 0xffff;
}

/// Windows reports no PCI domain. Cards in separate domains, as on cloud machines, then seem to
/// share an address or to have the host bridge's. Such addresses are dropped.
std::optional<std::string> pci_address(const Adapter& adapter, const std::vector<Adapter>& all) {
    if (!adapter.address || std::ranges::count(all, adapter.address, &Adapter::address) > 1) {
        return std::nullopt;
    }
    const auto [bus, slot, function] = *adapter.address;
    if (bus > 0xff || slot > 0x1f || function > 7 || (bus == 0 && slot == 0)) {
        return std::nullopt;
    }
    return to_string(PciAddress{0, bus, slot, function});
}

std::string format_driver_version(std::uint64_t version) {
    const auto part = [&](unsigned shift) { return (version >> shift) & 0xffffU; };
    return text::format("{}.{}.{}.{}", part(48), part(32), part(16), part(0));
}

/// An integrated GPU's memory is the larger of its carve-out and its share of host memory. A
/// discrete card's share of host memory does not count, because it is across the bus.
Memory memory_of(const Adapter& adapter) {
    Memory memory{.unified = adapter.is_integrated};
    Bytes total = adapter.dedicated_video_memory;
    std::optional<Bytes> used = adapter.dedicated_in_use;
    if (adapter.is_integrated == true) {
        total = total + adapter.dedicated_system_memory;
        memory.dedicated_bytes = total;
        if (adapter.shared_system_memory > total) {
            total = adapter.shared_system_memory;
            used = adapter.shared_in_use;
        }
    }
    if (total == Bytes{}) {
        return {.unified = adapter.is_integrated};
    }
    memory.total_bytes = total;
    if (used) {
        memory.used_bytes = std::min(*used, total);
        memory.free_bytes = total - *used;
    }
    return memory;
}

Device to_device(const Adapter& adapter, const std::vector<Adapter>& all) {
    Device device{.name = std::string(text::trim(adapter.name)),
                  .type = adapter.is_npu ? DeviceType::npu : DeviceType::gpu,
                  .accelerators = {Accelerator::directml},
                  .luid = format_luid(adapter.luid.bytes),
                  .memory = memory_of(adapter)};
    if (is_on_pci(adapter)) {
        device.vendor = pci::vendor_name(adapter.vendor);
        device.pci_id = pci::format_id(adapter.vendor, adapter.device,
                                       static_cast<std::uint8_t>(adapter.revision));
        device.pci = pci_address(adapter, all);
    } else if (adapter.vendor == vendor_qualcomm) {
        device.vendor = "qualcomm";
    }
    if (adapter.index) {
        device.ordinals[Accelerator::directml] = *adapter.index;
    }
    if (adapter.driver_version > 0U) {
        device.driver_version = format_driver_version(adapter.driver_version.value_or(0));
    }
    return device;
}

char with_bits(unsigned lead, unsigned bits) {
    return static_cast<char>(lead | (bits & 0x3fU));
}

}  // namespace

std::vector<Device> to_devices(std::vector<Adapter> adapters) {
    std::erase_if(adapters, std::not_fn(is_hardware));
    std::vector<Device> devices;
    devices.reserve(adapters.size());
    for (const Adapter& adapter : adapters) {
        devices.push_back(to_device(adapter, adapters));
    }
    return devices;
}

std::string name_from_utf16(std::u16string_view name) {
    constexpr unsigned replacement = 0xfffd;
    std::string utf8;
    for (const unsigned unit : name.substr(0, name.find(u'\0'))) {
        const bool is_surrogate = unit >= 0xd800 && unit <= 0xdfff;
        const unsigned code = is_surrogate ? replacement : unit;
        if (code < 0x80) {
            utf8 += static_cast<char>(code);
        } else if (code < 0x800) {
            utf8 += {with_bits(0xc0, code >> 6U), with_bits(0x80, code)};
        } else {
            utf8 +=
                {with_bits(0xe0, code >> 12U), with_bits(0x80, code >> 6U), with_bits(0x80, code)};
        }
    }
    return utf8;
}

}  // namespace berth::probes::windows
