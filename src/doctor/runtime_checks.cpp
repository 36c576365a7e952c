#include "core/device.hpp"
#include "core/enums.hpp"
#include "doctor/checks.hpp"
#include "probes/runtimes/runtimes.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

namespace berth::checks {
namespace {

/// Leaves out Intel iGPUs, since nobody installs a framework just for one.
bool deserves_framework(const Device& device) {
    return is_gpu(device) && device.usable() &&
           (device.reachable_by(Accelerator::cuda) || device.reachable_by(Accelerator::rocm) ||
            (device.reachable_by(Accelerator::oneapi) && device.memory.unified == false));
}

std::string full_name(const Runtime& runtime) {
    return text::format("{} {}", runtime.name == "torch" ? "PyTorch" : runtime.name,
                        runtime.version.value_or(""));
}

void check_has_gpu_build(const Runtime& torch, const std::vector<const Device*>& gpus,
                         Findings& findings) {
    const auto is_served = [&](const Device* gpu) {
        return holds(torch.accelerators, gpu->accelerators.front());
    };
    if (gpus.empty() || std::ranges::any_of(gpus, is_served)) {
        return;
    }
    const Device& gpu = *gpus.front();
    findings.push_back(
        {"doctor", Level::error, torch.build ? "wheel_for_other_vendor" : "cpu_only_wheel",
         text::format("{} is built for {}, so it cannot use {}", full_name(torch),
                      torch.build.value_or("the CPU only"), describe(gpu)),
         text::format("install its build for {}: see https://pytorch.org/get-started/locally/",
                      to_string(gpu.accelerators.front()))});
}

/// A driver supports every toolkit of its own major version or older.
void check_driver_is_new_enough(const Runtime& runtime, const Device& gpu, Findings& findings) {
    const std::string build = runtime.build.value_or("");
    const auto major_of = [](std::string_view version) {
        return text::integer<int>(text::cut(version, '.').first);
    };
    const auto driver = major_of(gpu.cuda_version.value_or(""));
    if (build.starts_with("cuda ") && driver && major_of(build.substr(5)) > driver) {
        add_once(
            findings,
            {"doctor", Level::error, "wheel_too_new",
             text::format("{} is built for CUDA {}, but the driver supports only up to CUDA {}",
                          full_name(runtime), build.substr(5), *gpu.cuda_version),
             text::format("update the driver, or install a build for CUDA {}", *driver)});
    }
}

/// "10.3.0" makes ROCm treat every card as a gfx1030.
Device as_rocm_sees(Device gpu, std::string_view gfx_override) {
    const auto parts = text::split(gfx_override, '.');
    if (gpu.gfx_target && parts.size() == 3) {
        const auto digit = [&](std::size_t part) {
            return text::integer<int>(parts[part]).value_or(0);
        };
        gpu.gfx_target = text::format("gfx{}{:x}{:x}", digit(0), digit(1), digit(2));
    }
    return gpu;
}

std::string architecture_hint(const std::vector<std::string_view>& targets, const Device& gpu) {
    if (!gpu.compute_capability) {
        return "; a similar GPU may work with HSA_OVERRIDE_GFX_VERSION, and an integrated GPU can "
               "be hidden";
    }
    const auto is_older = [&](std::string_view target) {
        return text::integer<int>(text::cut(target, '_').second).value_or(999) / 10 <
               gpu.compute_capability->major;
    };
    return std::ranges::any_of(targets, is_older) ? ", for a newer CUDA" : ", for an older CUDA";
}

void check_targets(const Runtime& torch, std::string_view list, const Device& gpu,
                   Findings& findings) {
    const auto targets = text::words(list);
    const auto capability = gpu.compute_capability;
    const std::string own = capability
                                ? text::format("sm_{}{}", capability->major, capability->minor)
                                : gpu.gfx_target.value_or("");
    if (targets.empty() || own.empty() || !holds(torch.accelerators, gpu.accelerators.front()) ||
        std::ranges::any_of(targets,
                            [&](std::string_view target) { return runs_on(target, gpu); })) {
        return;
    }
    add_once(findings,
             {"doctor", Level::error, "wheel_architecture",
              text::format("{} has no code for {}, which is {}; it was built for {}",
                           full_name(torch), describe(gpu), own, text::join(targets, " ")),
              "install a build that lists " + own + architecture_hint(targets, gpu)});
}

}  // namespace

bool runs_on(std::string_view target, const Device& device) {
    const auto [kind, version] = text::cut(target, '_');
    if (!device.compute_capability || version.empty()) {
        return text::cut(target, ':').first == device.gfx_target;
    }
    const int number =
        text::integer<int>(version.substr(0, version.find_first_of("af"))).value_or(0);
    const ComputeCapability built{number / 10, number % 10};
    const ComputeCapability has = *device.compute_capability;
    if (version.ends_with('a')) {
        return has == built;
    }
    // PTX runs on any newer GPU, but machine code runs only within its major version.
    const bool is_portable = kind == "compute" && !version.ends_with('f');
    return has >= built && (is_portable || has.major == built.major);
}

void check_runtimes(const Inventory& inventory, std::string_view gfx_override, Findings& findings) {
    const auto targets = std::ranges::find(inventory.diagnostics, probes::runtimes::torch_targets,
                                           &Diagnostic::code);
    for (const Runtime& runtime : inventory.runtimes) {
        std::vector<const Device*> gpus;
        for (const Device& device : inventory.devices) {
            if (device.node == runtime.node && deserves_framework(device)) {
                gpus.push_back(&device);
                check_driver_is_new_enough(runtime, device, findings);
            }
        }
        if (runtime.name != "torch") {
            continue;
        }
        check_has_gpu_build(runtime, gpus, findings);
        for (const Device* gpu :
             targets != inventory.diagnostics.end() ? gpus : std::vector<const Device*>{}) {
            check_targets(runtime, targets->message, as_rocm_sees(*gpu, gfx_override), findings);
        }
    }
}

}  // namespace berth::checks
