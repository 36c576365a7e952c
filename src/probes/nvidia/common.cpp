#include "probes/nvidia/common.hpp"

#include "core/device.hpp"
#include "core/fields.hpp"
#include "os/process_tree.hpp"
#include "support/format.hpp"

namespace berth::probes::nvidia {
namespace {

namespace nvml = drivers::nvml;

constexpr std::string_view lost_access_hint =
    "if this is a container, it has lost access to its GPUs, as happens when the host runs "
    "`systemctl daemon-reload`: restart the container. Otherwise look for Xid errors in `dmesg`";

struct Fault {
    std::string_view code;
    std::string_view hint;
};

Fault fault_of(nvml::Result result) {
    switch (result) {
        case nvml::driver_not_loaded:
            return {"no_driver", "load it with `modprobe nvidia`, or install the NVIDIA driver"};
        case nvml::version_mismatch:
            return {"driver_mismatch", mismatch_hint};
        case nvml::gpu_is_lost:
            return {"gpu_lost", "reboot; if it happens again, check the card's power and seating"};
        case nvml::reset_required:
            return {"reset_required",
                    "reset it with `nvidia-smi --gpu-reset -i ADDRESS`, or reboot"};
        case nvml::no_permission:
        case nvml::operating_system:
            return {"access_denied",
                    "check the permissions of /dev/nvidia*, and that this job or container was "
                    "given the GPU"};
        default:
            return {"access_lost", lost_access_hint};
    }
}

}  // namespace

Device driven_card() {
    Device card{.vendor = "nvidia", .type = DeviceType::gpu, .status = DeviceStatus::available};
    set_fact(card, card.accelerators, {Accelerator::cuda}, Source::derived);
    return card;
}

std::string format_cuda_version(int version) {
    return text::format("{}.{}", version / 1000, version % 1000 / 10);
}

bool remaps_rows(const Device& card) {
    return card.memory.ecc.has_value() && card.compute_capability >= ComputeCapability{8, 0};
}

void apply_compute_mode(Device& card, int mode) {
    if (mode == nvml::compute_mode_prohibited) {
        card.status = DeviceStatus::busy;
        card.status_reason = "its compute mode prohibits all work (`nvidia-smi -c DEFAULT`)";
    }
    if (mode != nvml::compute_mode_exclusive) {
        return;
    }
    // Under MPS, the single process is a server that accepts everyone's work.
    const auto is_server = [](const Process& process) {
        return process.name.value_or("").starts_with("nvidia-cuda-mps");
    };
    const std::vector<Process> processes = card.processes.value_or(std::vector<Process>{});
    card.single_process = std::ranges::none_of(processes, is_server);
    if (card.single_process == true && std::ranges::any_of(processes, &Process::compute)) {
        card.status = DeviceStatus::busy;
        card.status_reason = "it is in exclusive-process mode, and a process holds it";
    }
}

void name_processes(const os::Machine& machine, const Device& card, Device& device) {
    if (!device.processes || device.processes->empty()) {
        return;
    }
    bool knows_memory = true;
    if (!has_host_pids(machine)) {
        // The open kernel module reports a container's own pids, and omits processes outside it.
        const auto module = machine.line("/proc/driver/nvidia/version");
        const bool is_proprietary = module && !text::contains(*module, "Open Kernel Module");
        const std::string written = card.driver_version.value_or("");
        std::vector<int> version;
        for (const std::string_view part : text::split(written, '.')) {
            version.push_back(text::integer<int>(part).value_or(0));
        }
        if (is_proprietary || version < std::vector{535, 113, 1} ||
            os::own_pid_namespace().empty()) {
            return;
        }
        knows_memory = version >= std::vector{565, 57, 1};
    }
    for (Process& process : *device.processes) {
        name_process(machine, process);
        process.used_bytes = knows_memory ? process.used_bytes : std::nullopt;
    }
}

void mark_sliced(Device& card) {
    card.status = DeviceStatus::error;
    card.status_reason =
        "MIG is on, and it has no slice here; make one with `nvidia-smi mig -cgi PROFILE -C`";
}

void diagnose_driver(const ProbeContext& context, nvml::Result result) {
    const Fault fault = fault_of(result);
    // Many machines without an NVIDIA card have the library.
    const Level level = result == nvml::driver_not_loaded ? Level::warning : Level::error;
    context.diagnose(level, std::string(fault.code),
                     "the NVIDIA driver cannot be used: " + nvml::describe(result),
                     std::string(fault.hint));
}

void report_broken_card(const ProbeContext& context, Device card, nvml::Result result,
                        Source source) {
    const Fault fault = fault_of(result);
    card.status = DeviceStatus::error;
    card.status_reason = nvml::describe(result);
    context.diagnose(Level::error, std::string(fault.code),
                     text::format("{}: {}", card.pci.value_or(label(card)), *card.status_reason),
                     std::string(fault.hint));
    context.report(std::move(card), source);
}

}  // namespace berth::probes::nvidia
