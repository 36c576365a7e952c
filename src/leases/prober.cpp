#include "leases/prober.hpp"

#include "core/device.hpp"
#include "discovery/discovery.hpp"
#include "leases/demand.hpp"
#include "os/lock_files.hpp"
#include "placement/explain.hpp"
#include "support/format.hpp"

#include <array>

namespace berth::leases {
namespace {

using namespace std::chrono_literals;
using Milliseconds = std::chrono::milliseconds;

/// The timeouts for sources that the need does not depend on.
constexpr Milliseconds time_for_runtimes = 250ms;
constexpr Milliseconds time_for_gpus = 1s;

constexpr Milliseconds longest_timeout = 60s;

/// Variables with these prefixes affect drivers, their loaders, or the probes of runtimes.
constexpr std::array variable_prefixes{
    "CUDA_",   "NVIDIA_", "HIP_",  "ROCR_", "HSA_",    "GPU_",       "ZE_",         "ZES_",
    "ONEAPI_", "VK_",     "GGML_", "OCL_",  "OPENCL_", "POCL_",      "MESA_",       "RUSTICL_",
    "LD_",     "DYLD_",   "PATH",  "HOME",  "OLLAMA_", "PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX"};

}  // namespace

Prober::Prober(const Requirement& need, Options given, bool reports_runtimes)
    : options(std::move(given)), cpu_only(need.accelerator == Accelerator::none) {
    if (need.runtimes.empty() && need.capabilities.empty()) {
        runtime_timeout = reports_runtimes ? time_for_runtimes : 0ms;
    }
}

std::string Prober::view() const {
    const os::Machine machine = os::Machine::live();
    std::string all = text::format("{} {} {} {} {} {} {}\n{}\n", BERTH_VERSION, os::own_account(),
                                   options.timeout.count(), options.wake == true, cpu_only,
                                   runtime_timeout.value_or(-1ms).count(),
                                   options.program.value_or(""), machine.gpu_nodes());
    for (const auto& [name, value] : machine.variables()) {
        const auto starts = [&name = name](const char* prefix) { return name.starts_with(prefix); };
        all += std::ranges::any_of(variable_prefixes, starts) ? text::concat(name, "=", value, "\n")
                                                              : "";
    }
    for (const char* kind : {"pid", "mnt", "user"}) {
        all += machine.link(text::concat("/proc/self/ns/", kind)).value_or("");
    }
    for (const int cpu : machine.affinity().value_or(std::vector<int>{})) {
        all += text::format(" {}", cpu);
    }
    return digest_of(all + machine.read("/proc/self/cgroup").value_or(""));
}

bool Prober::is_certain(const Inventory& inventory) const {
    if (!runtime_timeout) {
        return inventory.complete;
    }
    if (cpu_only) {
        const auto cpu = std::ranges::find_if(inventory.devices, is_cpu);
        return inventory.complete || (cpu != inventory.devices.end() && cpu->memory.free_bytes);
    }
    return placement::is_certain(inventory, {});
}

Inventory Prober::probe(int failures, bool gpus_are_leased) const {
    Options patient = options;
    const Milliseconds longest = std::max(options.timeout, longest_timeout);
    patient.timeout =
        std::min<Milliseconds>(options.timeout * (1 << std::min(failures, 16)), longest);
    discovery::Extras extras{.runtime_timeout = runtime_timeout};
    if (cpu_only && !gpus_are_leased) {
        extras.gpu_timeout = time_for_gpus;
    }
    return discovery::probe_machine(patient, extras);
}

bool leases_a_gpu(const Record& record) {
    return std::ranges::any_of(record.parts,
                               [](const LeasedDevice& part) { return part.id != "cpu"; });
}

}  // namespace berth::leases
