#include <berth/doctor.hpp>

#include "core/device.hpp"
#include "discovery/discovery.hpp"
#include "doctor/checks.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace berth {
namespace {

constexpr std::array drivers{"nvml",       "cuda",   "amdgpu", "kfd",   "hip",  "intel",
                             "level-zero", "vulkan", "opencl", "metal", "dxgi", "dxcore"};
constexpr std::array harmless{"no_version", "driver_output", "not_isolated", "memory_withheld"};

/// A CUDA image sets this variable. The values below mean that no GPU is wanted.
bool asks_for_nvidia(const os::Machine& machine) {
    return !holds(std::array{"", "void", "none"},
                  machine.variable("NVIDIA_VISIBLE_DEVICES").value_or(""));
}

/// Turns discovery's diagnostics into findings. Those that stop no GPU from working become notes.
void adopt_diagnostics(Checkup& checkup) {
    const std::vector<Device>& devices = checkup.inventory.devices;
    const bool has_nvidia = std::ranges::count(devices, "nvidia", &Device::vendor) != 0;
    for (Diagnostic each : checkup.inventory.diagnostics) {
        if (each.source == "health") {
            continue;  // check_devices() reports these in full
        }
        // A provider that loads and then crashes outside ONNX Runtime has found all of its
        // libraries.
        if (each.level == Level::info ||
            (each.source == "onnx-checkup" && each.code == "crashed")) {
            continue;
        }
        // A timeout is a fault only for a driver. Any other source was just slow.
        const bool unfinished = each.code == "timed_out" && !holds(drivers, each.source);
        const bool spare_library = !has_nvidia && each.source == "nvml" && each.code == "no_driver";
        if (unfinished || spare_library || each.source == "ollama" || holds(harmless, each.code)) {
            each.level = Level::info;
        }
        if (each.code == "cuda_unusable" &&
            std::ranges::count(checkup.findings, "driver_mismatch", &Diagnostic::code) != 0) {
            continue;
        }
        checkup.complete = checkup.complete && !unfinished;
        if (each.hint.empty()) {
            const auto [problem, hint] = text::cut(each.message, ';');
            each.hint = text::trim(hint);
            each.message = std::string(problem);
        }
        checkup.findings.push_back(std::move(each));
    }
}

}  // namespace

Checkup doctor(const Options& options) {
    discovery::validate(options);
    Checkup checkup;
    std::optional<os::Machine> machine;
    if (options.from || !options.assume.empty()) {
        checkup.inventory = discovery::read_source(options);
    } else {
        Options waking = options;
        waking.wake = true;
        machine = discovery::open_machine(options);
        checkup.inventory = discovery::build_inventory(
            discovery::run_probes(*machine, waking, {.checkups = true}), *machine);
    }

    adopt_diagnostics(checkup);
    checks::check_devices(checkup.inventory, checkup.findings);
    if (machine && discovery::in_container(*machine)) {
        checks::check_container(checkup.inventory, asks_for_nvidia(*machine), checkup.findings);
    }
    const auto gfx_override =
        machine ? machine->variable("HSA_OVERRIDE_GFX_VERSION") : std::nullopt;
    checks::check_runtimes(checkup.inventory, gfx_override.value_or(""), checkup.findings);
    std::ranges::stable_sort(checkup.findings, std::greater{}, &Diagnostic::level);
    return checkup;
}

}  // namespace berth
