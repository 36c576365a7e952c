#include "compute/backend.hpp"
#include "core/device.hpp"
#include "probes/probe.hpp"

namespace berth::compute {

Memory host_memory() {
    Memory found;
    const auto take = [&](const Inventory& findings) {
        for (const Device& device : findings.devices) {
            found = is_cpu(device) ? device.memory : found;
        }
    };
    // Reuses discovery's probes: "limits" on Linux, which knows this process's cgroup, and "host"
    // elsewhere.
    for (const probes::Probe& probe : probes::all()) {
        if (!found.total_bytes && (probe.name == "limits" || probe.name == "host")) {
            probe.run({probe.name, os::Machine::live(), os::Deadline::max(), false, take});
        }
    }
    return memory_of(found.total_bytes, found.free_bytes);
}

}  // namespace berth::compute
