// What this process may use of the CPU and of memory:
// - Threads: the lesser of the affinity mask and the quota rounded down, and at least 1.
// - Total memory: the least of MemTotal and the limit of each cgroup above the process.
// - Free memory: the least of MemAvailable and, for each cgroup, limit - (usage - file cache).
#include "core/fields.hpp"
#include "probes/cpu/cgroup.hpp"
#include "probes/cpu/cpu.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace berth::probes::cpu {
namespace {

std::optional<Bytes> meminfo_size(std::string_view meminfo, std::string_view key) {
    const auto columns = text::words(text::value_of(meminfo, key).value_or(""));
    if (columns.size() != 2 || columns[1] != "kB") {
        return std::nullopt;
    }
    // A count too large for bytes is garbled.
    const auto kibibytes = text::integer<std::uint64_t>(columns[0]);
    return kibibytes < (std::uint64_t{1} << 50U) ? as_bytes(kibibytes, 1_KiB) : std::nullopt;
}

void set_memory(const os::Machine& machine, const CgroupLimits& limits, Device& device) {
    const std::string meminfo = machine.read("/proc/meminfo").value_or("");
    Memory& memory = device.memory;
    device.cpu.host_memory_bytes = meminfo_size(meminfo, "MemTotal");
    memory.total_bytes = device.cpu.host_memory_bytes;
    memory.free_bytes = meminfo_size(meminfo, "MemAvailable");
    credit(device, Source::procfs);

    if (limits.memory && limits.memory < memory.total_bytes) {
        set_fact(device, memory.total_bytes, limits.memory, Source::cgroup);
    }
    // An unknown headroom compares lowest, so the free memory becomes unknown too, as it should.
    if (limits.memory && limits.headroom < memory.free_bytes) {
        set_fact(device, memory.free_bytes, limits.headroom, Source::cgroup);
    }
}

/// Narrows the usable CPUs, and returns whether that changed them.
bool narrow(CpuList& usable, const std::optional<CpuList>& allowed) {
    if (!allowed) {
        return false;
    }
    CpuList both;
    std::ranges::set_intersection(usable, *allowed, std::back_inserter(both));
    const CpuList before = std::exchange(usable, usable.empty() ? *allowed : both);
    return usable != before;
}

void set_threads(const os::Machine& machine, const CgroupLimits& limits, Device& device) {
    auto affinity = machine.affinity();
    if (!affinity) {
        const std::string status = machine.read("/proc/self/status").value_or("");
        affinity = parse_cpu_list(text::value_of(status, "Cpus_allowed_list"));
    }
    CpuList usable = online_cpus(machine);
    Source source = Source::sysfs;
    source = narrow(usable, affinity) ? Source::procfs : source;
    source = narrow(usable, limits.cpus) ? Source::cgroup : source;

    auto threads = positive(std::optional(usable.size()));
    if (limits.quota && limits.quota < threads) {
        threads = std::max(1, static_cast<int>(*limits.quota));
        source = Source::cgroup;
    }
    set_fact(device, device.compute_units, threads, source);
    set_fact(device, device.cpu.quota, limits.quota, Source::cgroup);
}

}  // namespace

std::optional<Bytes> free_memory(const os::Machine& machine) {
    Device device;
    set_memory(machine, read_cgroup_limits(machine), device);
    return device.memory.free_bytes;
}

void read_limits(const ProbeContext& context) {
    const CgroupLimits limits = read_cgroup_limits(context.machine);
    Device device{.type = DeviceType::cpu};
    set_memory(context.machine, limits, device);
    set_threads(context.machine, limits, device);
    context.report(std::move(device), Source::procfs);
}

}  // namespace berth::probes::cpu
