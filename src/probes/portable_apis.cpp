#include "probes/portable_apis.hpp"

#include "catalog/lookup.hpp"
#include "core/device.hpp"
#include "support/lists.hpp"

namespace berth::probes {
namespace {

bool is_same_gpu(const Device& known, const Device& seen) {
    if (known.pci && seen.pci) {
        return known.pci == seen.pci;
    }
    if (known.luid && seen.luid) {
        return known.luid == seen.luid;
    }
    // Without an address, the same product from another driver is assumed to be the same GPU.
    const bool same_product = known.pci_id && seen.pci_id ? known.pci_id == seen.pci_id
                                                          : catalog::simplify_name(known.name) ==
                                                                catalog::simplify_name(seen.name);
    return (known.uuid && known.uuid == seen.uuid) || (known.vendor == seen.vendor && same_product);
}

}  // namespace

std::vector<Device> deduplicate(std::vector<DriverDevice> driver_devices) {
    std::ranges::stable_partition(
        driver_devices, [](const DriverDevice& each) { return each.device.pci.has_value(); });
    std::vector<Device> devices;
    std::vector<std::vector<int>> seen_by;
    for (DriverDevice& driver_device : driver_devices) {
        std::size_t index = 0;
        for (; index < devices.size(); ++index) {
            const Device& known = devices[index];
            const bool same = is_cpu(known) || is_cpu(driver_device.device)
                                  ? is_cpu(known) && is_cpu(driver_device.device)
                                  : !holds(seen_by[index], driver_device.driver) &&
                                        is_same_gpu(known, driver_device.device);
            if (same) {
                break;
            }
        }
        if (index == devices.size()) {
            devices.push_back(std::move(driver_device.device));
            seen_by.emplace_back();
        }
        seen_by[index].push_back(driver_device.driver);
    }
    return devices;
}

Device as_cpu_accelerator(Accelerator accelerator, int ordinal) {
    return {.type = DeviceType::cpu,
            .accelerators = {accelerator},
            .ordinals = {{accelerator, ordinal}}};
}

std::string product_name(std::string_view name) {
    constexpr std::string_view wrapper = "Microsoft Direct3D12 (";
    if (name.starts_with(wrapper) && name.ends_with(')')) {
        return std::string(name.substr(wrapper.size(), name.size() - wrapper.size() - 1));
    }
    for (const std::string_view addition : {" (RADV ", " (NVK ", " (radeonsi"}) {
        name = name.substr(0, name.find(addition));
    }
    // AMD's drivers give every APU this name, so leave it for the catalog to fill in.
    return name == "AMD Radeon Graphics" ? "" : std::string(name);
}

std::string text_in(std::span<const char> buffer) {
    return std::string(text::trim(text::cut({buffer.data(), buffer.size()}, '\0').first));
}

}  // namespace berth::probes
