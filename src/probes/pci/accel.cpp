// NPUs, through the kernel's accel class.
#include "core/pci_address.hpp"
#include "probes/pci/pci.hpp"
#include "probes/pci/sysfs.hpp"
#include "support/format.hpp"

namespace berth::probes::pci {
namespace {

std::string npu_name(const os::Machine& machine, const std::string& folder,
                     std::string_view driver) {
    if (driver == "intel_vpu") {
        return "Intel NPU";
    }
    const auto board = driver == "amdxdna" ? machine.line(folder + "/vbnv") : std::nullopt;
    return driver == "amdxdna" ? "AMD " + board.value_or("XDNA NPU") : "";
}

}  // namespace

void read_accel(const ProbeContext& context) {
    const os::Machine& machine = context.machine;
    for (const int number : machine.list_numbered("/sys/class/accel", "accel")) {
        const std::string folder = text::format("/sys/class/accel/accel{}/device", number);
        const std::string uevent = machine.read(folder + "/uevent").value_or("");
        const std::string link = os::name_of(machine.link(folder + "/driver").value_or(""));
        Device device{.type = DeviceType::npu};
        device.driver = non_empty(text::value_of(uevent, "DRIVER").value_or(link));
        device.name = npu_name(machine, folder, device.driver.value_or(""));
        auto address = parse_pci_address(text::value_of(uevent, "PCI_SLOT_NAME").value_or(""));
        address =
            address ? address : parse_pci_address(os::name_of(machine.link(folder).value_or("")));
        if (address) {
            device.pci = to_string(*address);
        }
        if (const auto vendor = machine.integer<std::uint16_t>(folder + "/vendor", 16)) {
            device.vendor = vendor_name(*vendor);
        }
        // Intel's and AMD's NPUs work in the host's memory; cards in this class have their own.
        if (!device.name.empty()) {
            device.memory.unified = true;
        }
        device.clock_mhz = positive(machine.integer<int>(folder + "/npu_max_frequency_mhz"));
        device.status_reason = why_cannot_open(machine, text::format("/dev/accel/accel{}", number));
        if (!device.status_reason) {
            device.status = DeviceStatus::available;
        }
        context.report(std::move(device), Source::sysfs);
    }
}

}  // namespace berth::probes::pci
