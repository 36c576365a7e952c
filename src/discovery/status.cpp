#include "discovery/status.hpp"

#include "core/device.hpp"
#include "core/fields.hpp"
#include "discovery/faults.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

namespace berth::discovery {
namespace {

/// Why a device cannot be used. If `code` is set, a diagnostic is added too.
struct Obstacle {
    std::string reason{};
    std::string code{};
    std::string hint{};
};

const Diagnostic* nvidia_failure(const Inventory& inventory) {
    const auto found = std::ranges::find_if(inventory.diagnostics, [](const Diagnostic& each) {
        const bool of_driver = each.source == "nvml" || each.source == "cuda";
        return of_driver && (each.level == Level::error || each.code == "no_driver");
    });
    return found == inventory.diagnostics.end() ? nullptr : &*found;
}

bool nvidia_answers(const Inventory& inventory) {
    return std::ranges::any_of(inventory.devices, [](const Device& device) {
        return device.reachable_by(Accelerator::cuda);
    });
}

Obstacle nvidia_obstacle(const Inventory& inventory) {
    if (const Diagnostic* failure = nvidia_failure(inventory)) {
        return {failure->message};
    }
    if (nvidia_answers(inventory)) {
        return {
            "the NVIDIA driver does not show it to this job or container; ask the scheduler or "
            "runtime for it"};
    }
    return {"its kernel driver is loaded, but neither NVML, CUDA nor nvidia-smi reports it",
            "no_library",
            "install the NVIDIA driver's libraries; start a container with `--gpus all`"};
}

std::string driver_hint(const Device& device) {
    if (device.vendor == "nvidia") {
        return "install the NVIDIA driver; with Secure Boot, its module must be signed";
    }
    return "install a kernel and firmware that are new enough for it, and look in `dmesg`";
}

Obstacle obstacle_of(const Device& device, const Inventory& inventory) {
    const bool computes = holds(std::array{"nvidia", "amd", "intel"}, device.vendor.value_or(""));
    if (device.status_reason) {
        return {*device.status_reason, "access_denied", ""};
    }
    if (!computes && is_gpu(device)) {
        return {"it only drives a display: no compute API can use it"};
    }
    if (!device.driver) {
        return {"no kernel driver is bound to it", "no_driver", driver_hint(device)};
    }
    if (device.driver == "vfio-pci" || device.driver == "pci-stub") {
        return {text::format("it is set aside for a virtual machine ({})", *device.driver)};
    }
    if (device.driver == "nouveau") {
        return {"it is driven by nouveau, which has no CUDA", "nouveau",
                "install the NVIDIA driver, blacklist nouveau, and reboot"};
    }
    if (device.driver == "nvidia") {
        return nvidia_obstacle(inventory);
    }
    return {text::format("no compute API can use it through its {} driver", *device.driver)};
}

void withdraw_cuda_if_unusable(Inventory& inventory) {
    const auto failure =
        std::ranges::find(inventory.diagnostics, "cuda_unusable", &Diagnostic::code);
    if (failure == inventory.diagnostics.end()) {
        return;
    }
    for (Device& device : inventory.devices) {
        if (device.usable() && device.reachable_by(Accelerator::cuda)) {
            set_fact(device, device.status, DeviceStatus::error, Source::cuda);
            device.status_reason = failure->message;
        }
    }
}

void settle(Device& device, Inventory& inventory, const os::Environment& variables) {
    if (is_cpu(device)) {
        add_accelerator(device.accelerators, Accelerator::none);
    }
    const auto let_sleep = [](const Diagnostic& each) {
        return each.code == "asleep" && (each.source == "nvml" || each.source == "cuda");
    };
    const bool asleep = device.status == DeviceStatus::sleeping;
    if (asleep && device.driver == "nvidia" &&
        std::ranges::any_of(inventory.diagnostics, let_sleep)) {
        add_accelerator(device.accelerators, Accelerator::cuda);
    }
    // A card without a usable driver also sleeps, but work cannot wake it.
    const bool can_wake =
        device.driver && !holds(std::array{"nouveau", "vfio-pci", "pci-stub"}, *device.driver);
    if (asleep && !can_wake) {
        device.status.reset();
    }
    if ((asleep && can_wake && !device.status_reason) || (device.status && !device.usable())) {
        return;
    }
    // A status from a kernel driver is trusted even if no compute API is installed.
    const bool has_driver_status = device.status && !device.status_reason;
    // Vulkan's and OpenCL's answers may be cached, so they do not override a failing driver.
    const bool driver_fails = device.driver == "nvidia" &&
                              !device.reachable_by(Accelerator::cuda) &&
                              nvidia_failure(inventory) != nullptr;
    if ((!device.accelerators.empty() && !driver_fails) || has_driver_status) {
        fill_fact(device, device.status, DeviceStatus::available, Source::derived);
        return;
    }

    Obstacle obstacle = obstacle_of(device, inventory);
    const bool withheld = device.driver == "nvidia" && nvidia_failure(inventory) == nullptr &&
                          nvidia_answers(inventory) && variables.contains("NVIDIA_VISIBLE_DEVICES");
    if (withheld) {
        device.hidden_by = "NVIDIA_VISIBLE_DEVICES";
        obstacle.reason = "NVIDIA_VISIBLE_DEVICES kept it out of this container";
    }
    set_fact(device, device.status, withheld ? DeviceStatus::hidden : DeviceStatus::error,
             Source::derived);
    device.status_reason = obstacle.reason;
    if (!obstacle.code.empty()) {
        add_once(inventory.diagnostics,
                 {"pci", Level::warning, obstacle.code,
                  text::format("{}: {}", device.pci.value_or(device.id), obstacle.reason),
                  obstacle.hint});
    }
}

}  // namespace

void settle_status(Inventory& inventory, const os::Environment& variables) {
    for (Device& device : inventory.devices) {
        settle(device, inventory, variables);
    }
    withdraw_cuda_if_unusable(inventory);
}

void withdraw_failed(Inventory& inventory) {
    bool cuda_card_failed = false;
    for (Device& device : inventory.devices) {
        for (Diagnostic fault : faults_of(device)) {
            if (fault.level == Level::info || device.status == DeviceStatus::hidden) {
                continue;
            }
            if (fault.level == Level::error && device.status != DeviceStatus::error) {
                set_fact(device, device.status, DeviceStatus::error, Source::derived);
                device.status_reason = fault.message;
                cuda_card_failed = cuda_card_failed || device.reachable_by(Accelerator::cuda);
            }
            // Level `error` would mark the whole reading as failed, and hold up jobs on the other
            // cards.
            fault.level = Level::warning;
            const std::string card =
                device.parent ? device.pci.value_or(*device.parent) : short_name(device);
            fault.message = text::format("{}: {}", card, fault.message);
            add_once(inventory.diagnostics, fault);
        }
    }
    // CUDA may drop the failed card at any time and renumber the others, so jobs must be pinned by
    // UUID.
    for (Device& device : inventory.devices) {
        if (cuda_card_failed && device.reachable_by(Accelerator::cuda)) {
            set_fact(device, device.driver_index, std::nullopt, Source::derived);
        }
    }
}

}  // namespace berth::discovery
