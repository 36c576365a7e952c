#include "api/watch/sleep.hpp"

#include "os/files.hpp"
#include "probes/nvidia/driver_state.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth {
namespace {

std::string content(const std::string& path) {
    return std::string(text::trim(os::read_file(path, 4096).value_or("")));
}

bool is_idle(const Device& device, const std::vector<LeaseRecord>& leases) {
    const auto holds_it = [&](const LeaseRecord& lease) {
        return std::ranges::count(lease.devices, device.id, &LeasedDevice::id) != 0;
    };
    const bool computes =
        device.processes && std::ranges::any_of(*device.processes, &Process::compute);
    return device.metrics.utilization_ratio.value_or(0) == 0 && !computes &&
           std::ranges::none_of(leases, holds_it);
}

bool drives_a_display(const std::string& folder) {
    for (const std::string& card : os::list_folder(folder + "/drm")) {
        const std::string place = text::concat(folder, "/drm/", card, "/");
        for (const std::string& connector : os::list_folder(place)) {
            if (connector.starts_with(card + "-") &&
                content(place + connector + "/enabled") == "enabled") {
                return true;
            }
        }
    }
    return false;
}

bool could_sleep(const Device& device, const std::string& root) {
    const std::string& address = *device.pci;
    // Waking an integrated GPU costs nothing. Discovery makes the same exception.
    if (device.vendor == "intel" && address == "0000:00:02.0") {
        return false;
    }
    const std::string folder = text::concat(root, "/sys/bus/pci/devices/", address);
    const std::string status = content(folder + "/power/runtime_status");
    if (content(folder + "/power/control") != "auto" ||
        (status != "active" && status != "suspending") || drives_a_display(folder)) {
        return false;
    }
    // udev rules set "auto" on every NVIDIA card, even on cards that the driver never suspends.
    return device.driver != "nvidia" || probes::nvidia::suspends_when_idle(content(text::concat(
                                            root, "/proc/driver/nvidia/gpus/", address, "/power")));
}

}  // namespace

std::vector<std::string> about_to_sleep(const Inventory& last, const Options& options) {
    std::vector<std::string> ids;
    if (options.from || !options.assume.empty()) {
        return ids;
    }
    for (const Device& device : last.devices) {
        // A GPU that woke up since the last reading was woken by real work.
        const bool was_awake = device.status != DeviceStatus::sleeping;
        if (device.type == DeviceType::gpu && device.pci && was_awake &&
            is_idle(device, last.leases) && could_sleep(device, options.root.value_or(""))) {
            ids.push_back(device.id);
        }
    }
    return ids;
}

}  // namespace berth
