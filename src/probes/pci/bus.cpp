#include "probes/pci/pci.hpp"
#include "probes/pci/sysfs.hpp"

namespace berth::probes::pci {
namespace {

/// 255 is what the kernel gives a device that has no link.
std::optional<int> link_width(const os::Machine& machine, const std::string& path) {
    const auto lanes = positive(machine.integer<int>(path));
    return lanes <= 32 ? lanes : std::nullopt;
}

}  // namespace

void read_bus(const ProbeContext& context) {
    const os::Machine& machine = context.machine;
    for (const Function& function : compute_functions(machine)) {
        Device device{.type = is_gpu(function) ? DeviceType::gpu : DeviceType::npu,
                      .pci = function.address};
        if (function.vendor) {
            device.vendor = vendor_name(*function.vendor);
        }
        if (function.vendor && function.device) {
            device.pci_id = format_id(*function.vendor, *function.device, function.revision);
        }
        device.driver = function.driver;
        if (const auto node = machine.integer<int>(function.folder + "/numa_node"); node >= 0) {
            device.numa_node = node;
        }
        if (function.asleep) {
            device.status = DeviceStatus::sleeping;
        } else if (function.vendor != vendor_intel) {
            // Intel's cards sit behind a bridge of their own, and always say x1.
            // These two are read from the device itself, which would wake it.
            device.link_width = link_width(machine, function.folder + "/current_link_width");
            device.max_link_width = link_width(machine, function.folder + "/max_link_width");
        }
        context.report(std::move(device), Source::sysfs);
    }
}

}  // namespace berth::probes::pci
