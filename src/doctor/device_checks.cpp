#include "core/device.hpp"
#include "discovery/faults.hpp"
#include "doctor/checks.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::checks {
namespace {

bool works(const Device& device) {
    return is_gpu(device) && device.usable() && !device.accelerators.empty();
}

std::string api_hint(const Device& device) {
    if (device.vendor == "intel") {
        return "install Intel's compute runtime (intel-opencl-icd, libze-intel-gpu1) or Mesa's "
               "Vulkan driver";
    }
    return "ROCm needs a card that it supports and a kernel built with HSA_AMD; Mesa's Vulkan "
           "driver needs neither";
}

class DeviceCheck {
public:
    /// If the device is `dispensable`, its faults are reported only as notes.
    DeviceCheck(const Device& device, bool dispensable, Findings& findings)
        : device_(device), dispensable_(dispensable), findings_(findings) {}

    /// Adds the device's name to discovery's diagnostics that give only its PCI address.
    void adopt_findings() const {
        const std::string address = device_.pci.value_or("?") + ": ";
        for (Diagnostic& each : findings_) {
            if (each.message.starts_with(address)) {
                each.message = describe(device_) + ": " + each.message.substr(address.size());
                each.level = dispensable_ || each.level == Level::info ? Level::info : Level::error;
            }
        }
    }

    void check_status() const {
        const std::string reason = device_.status_reason.value_or("");
        if (device_.status == DeviceStatus::hidden) {
            const std::string variable = device_.hidden_by.value_or("the variable");
            const bool of_container = variable == "NVIDIA_VISIBLE_DEVICES";
            add(Level::warning, "hidden", reason,
                of_container
                    ? "if the container needs this GPU, start the container with it"
                    : text::format("unset {}, or add the device to it, unless a scheduler set it",
                                   variable));
        } else if (device_.status == DeviceStatus::busy) {
            // A card that is busy because it is leased whole is not a fault.
            if (device_.lease_count.value_or(0) == 0) {
                add(Level::warning, "busy", reason,
                    "wait for the process, or run `nvidia-smi -c DEFAULT` as root");
            }
        } else if (device_.driver == "vfio-pci" || device_.driver == "pci-stub") {
            add(Level::info, "passed_through", reason, "");
        } else if (device_.driver == "nouveau") {
            add(Level::error, "nouveau", "it is driven by nouveau, which has no CUDA",
                "install the NVIDIA driver, blacklist nouveau, and reboot");
        } else if (device_.status_reason && !is_explained(reason)) {
            const auto [problem, hint] = text::cut(reason, ';');
            const bool of_access = text::contains(reason, "/dev/");
            add(Level::error, of_access ? "access_denied" : "unusable", std::string(problem),
                std::string(text::trim(hint)));
        } else if (device_.status == DeviceStatus::available && is_gpu(device_) &&
                   device_.accelerators.empty()) {
            add(Level::warning, "no_api", "no compute API can use it", api_hint(device_));
        }
    }

    void check_errors() const {
        for (const Diagnostic& fault : discovery::faults_of(device_)) {
            add(fault.level, fault.code, fault.message, fault.hint);
        }
    }

    void check_link() const {
        if (device_.link_width && device_.link_width < device_.max_link_width &&
            device_.memory.unified != true) {
            add(Level::warning, "narrow_link",
                text::format("its PCIe link is x{} instead of x{}, which slows transfers",
                             *device_.link_width, *device_.max_link_width),
                "reseat the card or move it to a wider slot; in a laptop this may be normal");
        }
    }

    void check_throttling() const {
        const Metrics& metrics = device_.metrics;
        const std::string heat =
            metrics.temperature_c ? text::format(", at {:.0f} C", *metrics.temperature_c) : "";
        if (metrics.throttling == true) {
            add(Level::warning, "throttling",
                text::format("it is throttling ({}){}",
                             metrics.throttle_reason.value_or("cause unknown"), heat),
                "check its fans, airflow and power cables");
        } else if (metrics.near_thermal_limit == true) {
            add(Level::info, "hot", "it is close to throttling" + heat,
                "check its fans and airflow");
        }
    }

private:
    [[nodiscard]] bool is_explained(const std::string& reason) const {
        const std::string_view problem = text::cut(reason, ';').first;
        const auto tells_of_it = [&](const Diagnostic& each) {
            return each.source != "doctor" && text::contains(each.message, problem);
        };
        return std::ranges::any_of(findings_, tells_of_it) ||
               std::ranges::any_of(discovery::faults_of(device_), tells_of_it);
    }

    void add(Level level, std::string code, const std::string& message, std::string hint) const {
        // This finding replaces discovery's shorter diagnostic for the same fault.
        std::erase_if(findings_, [&](const Diagnostic& each) {
            const bool same = each.code == code || (each.code == "no_kfd" && code == "no_api");
            return same && each.source != "doctor" &&
                   text::contains(each.message, device_.pci.value_or("?"));
        });
        add_once(findings_, {"doctor", dispensable_ ? Level::info : level, std::move(code),
                             text::format("{}: {}", describe(device_), message), std::move(hint)});
    }

    const Device& device_;
    bool dispensable_;
    Findings& findings_;
};

}  // namespace

std::string describe(const Device& device) {
    const std::string address = device.pci.value_or(device.id);
    const std::string handle = device.ordinals.empty() ? address : short_name(device, false);
    return text::format("{} ({}{})", label(device), handle == address ? "" : handle + ", ",
                        address);
}

void check_devices(const Inventory& inventory, Findings& findings) {
    const bool any_works = std::ranges::any_of(inventory.devices, works);
    const bool card_works = std::ranges::any_of(inventory.devices, [](const Device& each) {
        return works(each) && each.memory.unified != true;
    });
    for (const Device& device : inventory.devices) {
        const bool computes =
            holds(std::array{"nvidia", "amd", "intel"}, device.vendor.value_or(""));
        if (is_cpu(device) || (!computes && device.accelerators.empty())) {
            continue;
        }
        // If another GPU works, a hidden GPU is probably intentional, and an iGPU or NPU is not
        // needed.
        const bool minor_part = !is_gpu(device) || device.memory.unified == true;
        const bool dispensable =
            (device.status == DeviceStatus::hidden && any_works) || (minor_part && card_works);
        const DeviceCheck check(device, dispensable, findings);
        check.adopt_findings();
        check.check_status();
        check.check_errors();
        check.check_link();
        check.check_throttling();
    }
}

void check_container(const Inventory& inventory, bool asks_for_nvidia, Findings& findings) {
    const bool has_cuda = std::ranges::any_of(
        inventory.devices, [](const Device& each) { return each.reachable_by(Accelerator::cuda); });
    const auto only_lacks_driver = [](const Diagnostic& each) {
        return each.code == "no_library" || (each.code == "no_driver" && each.source == "nvml");
    };
    const auto is_other_fault = [](const Diagnostic& each) {
        return each.source == "nvml" && each.level == Level::error;
    };
    if (has_cuda || std::ranges::any_of(inventory.diagnostics, is_other_fault)) {
        return;
    }
    if (std::erase_if(findings, only_lacks_driver) > 0 ||
        (asks_for_nvidia && std::ranges::none_of(inventory.devices, works))) {
        findings.push_back(
            {"doctor", Level::error, "container_without_gpus",
             "this container was started without GPUs",
             "start it with `--gpus all`, or ask for nvidia.com/gpu in the pod; the host needs "
             "the NVIDIA Container Toolkit"});
    }
}

}  // namespace berth::checks
