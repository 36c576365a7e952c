#include "probes/pci/sysfs.hpp"

#include "core/pci_address.hpp"
#include "probes/probe.hpp"
#include "support/format.hpp"

#include <algorithm>

namespace berth::probes::pci {
namespace {

constexpr std::uint32_t class_display = 0x03;
constexpr std::uint32_t class_accelerator = 0x12;
constexpr std::uint32_t subclass_other_signal_processor = 0x1180;

std::string folder_at(const std::string& address) {
    return "/sys/bus/pci/devices/" + address;
}

std::optional<std::uint32_t> read_class(const os::Machine& machine, const std::string& folder) {
    if (const auto code = machine.integer<std::uint32_t>(folder + "/class", 16)) {
        return code;
    }
    const std::string uevent = machine.read(folder + "/uevent").value_or("");
    return text::integer<std::uint32_t>(text::value_of(uevent, "PCI_CLASS"), 16);
}

Function read_function(const os::Machine& machine, const std::string& entry) {
    Function function{.address = to_string(parse_pci_address(entry).value_or(PciAddress{})),
                      .folder = folder_at(entry)};
    const std::string& folder = function.folder;
    // uevent repeats the ids and the driver, which helps with a partial copy of sysfs.
    const std::string uevent = machine.read(folder + "/uevent").value_or("");
    const auto [vendor, device] = text::cut(text::value_of(uevent, "PCI_ID").value_or(""), ':');
    function.vendor = text::integer<std::uint16_t>(
        machine.line(folder + "/vendor").value_or(std::string(vendor)), 16);
    function.device = text::integer<std::uint16_t>(
        machine.line(folder + "/device").value_or(std::string(device)), 16);
    function.revision = machine.integer<std::uint8_t>(folder + "/revision", 16);
    if (const auto driver = text::value_of(uevent, "DRIVER")) {
        function.driver = *driver;
    } else if (const auto link = machine.link(folder + "/driver")) {
        function.driver = os::name_of(*link);
    }
    function.asleep = machine.line(folder + "/power/runtime_status") == "suspended";
    return function;
}

/// AMD's NPU calls itself a signal processor, as do many sensor hubs.
bool is_amd_npu(const Function& function) {
    return function.vendor == 0x1022 && (function.device == 0x1502 || function.device == 0x17f0);
}

std::vector<Function> read_functions(const os::Machine& machine,
                                     const std::vector<std::string>& entries) {
    std::vector<Function> functions;
    for (const std::string& entry : entries) {
        if (!parse_pci_address(entry)) {
            continue;
        }
        const std::uint32_t code = read_class(machine, folder_at(entry)).value_or(0);
        const bool computes = code >> 16U == class_display || code >> 16U == class_accelerator;
        if (!computes && code >> 8U != subclass_other_signal_processor) {
            continue;
        }
        Function function = read_function(machine, entry);
        function.is_display = code >> 16U == class_display;
        // WSL's entry is a channel to the host's GPUs, which their own drivers then report.
        const bool is_wsl_channel =
            function.vendor == 0x1414 && (function.device == 0x008e || function.device == 0x008a);
        if ((computes || is_amd_npu(function)) && !is_wsl_channel) {
            functions.push_back(std::move(function));
        }
    }
    return functions;
}

}  // namespace

std::vector<Function> compute_functions(const os::Machine& machine) {
    return read_functions(machine, machine.list("/sys/bus/pci/devices"));
}

std::vector<Function> functions_of_driver(const os::Machine& machine, const std::string& driver) {
    // The driver's folder avoids scanning the whole bus, but few captures include it.
    std::vector<Function> functions =
        machine.is_live() ? read_functions(machine, machine.list("/sys/bus/pci/drivers/" + driver))
                          : compute_functions(machine);
    std::erase_if(functions, [&](const Function& function) { return function.driver != driver; });
    return functions;
}

std::optional<int> numa_node_of(const os::Machine& machine, const std::string& address) {
    const auto node = machine.integer<int>(folder_at(address) + "/numa_node");
    return node >= 0 ? node : std::nullopt;
}

bool is_gpu(const Function& function) {
    return function.is_display || function.vendor == vendor_amd || function.vendor == vendor_nvidia;
}

bool any_asleep(const std::vector<Function>& functions) {
    // No GPU API wakes an NPU or a card without its driver, and an iGPU wakes at no cost.
    return std::ranges::any_of(functions, [](const Function& each) {
        const bool integrated = each.vendor == vendor_intel && each.address == "0000:00:02.0";
        return each.asleep && is_gpu(each) && each.driver && each.driver != "vfio-pci" &&
               !integrated;
    });
}

void read_status(const os::Machine& machine, const Function& card, Device& device) {
    const std::vector<int> minors = machine.list_numbered(card.folder + "/drm", "renderD");
    if (!minors.empty()) {
        device.status_reason =
            why_cannot_open(machine, text::format("/dev/dri/renderD{}", minors.front()));
    }
    if (!device.status_reason) {
        device.status = card.asleep ? DeviceStatus::sleeping : DeviceStatus::available;
    }
}

std::string vendor_name(std::uint32_t vendor) {
    switch (vendor) {
        case vendor_nvidia:
            return "nvidia";
        case vendor_amd:
        case 0x1022:
            return "amd";
        case vendor_intel:
        case 0x1da3:  // Habana
            return "intel";
        case 0x106b:
            return "apple";
        case 0x13b5:
            return "arm";
        case 0x1414:
            return "microsoft";
        case 0x17cb:
        case 0x5143:
            return "qualcomm";
        case 0x1a03:
            return "aspeed";
        case 0x102b:
            return "matrox";
        case 0x1af4:
            return "virtio";
        default:
            return text::format("{:04x}", vendor);
    }
}

std::string format_id(std::uint32_t vendor, std::uint32_t device,
                      std::optional<std::uint8_t> revision) {
    const std::string id = text::format("{:04x}:{:04x}", vendor, device);
    return revision ? text::format("{}:{:02x}", id, *revision) : id;
}

}  // namespace berth::probes::pci
