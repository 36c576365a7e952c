#include "core/fields.hpp"
#include "probes/cpu/cpu.hpp"
#include "probes/cpu/cpu_list.hpp"
#include "probes/cpu/cpuinfo.hpp"
#include "support/format.hpp"

#include <set>

namespace berth::probes::cpu {
namespace {

/// The first CPU of each group that `list_file` describes. Unknown if any list is unreadable. Core
/// and package ids are not used, because they repeat on some machines.
std::optional<CpuList> group_leaders(const os::Machine& machine, const CpuList& cpus,
                                     const std::string& list_file) {
    CpuList leaders;
    std::set<int> covered;
    for (const int cpu : cpus) {
        if (covered.contains(cpu)) {
            continue;
        }
        const auto group = parse_cpu_list(machine.line(cpu_folder(cpu) + list_file));
        if (!group) {
            return std::nullopt;
        }
        covered.insert(group->begin(), group->end());
        leaders.push_back(cpu);
    }
    return leaders;
}

std::optional<int> count_groups(const os::Machine& machine, const CpuList& cpus,
                                const std::string& list_file) {
    const auto leaders = group_leaders(machine, cpus, list_file);
    return positive(std::optional(leaders ? leaders->size() : 0));
}

std::optional<Bytes> cache_size(const os::Machine& machine, const std::string& folder) {
    const std::string size = machine.line(folder + "/size").value_or("");
    if (!size.ends_with('K')) {
        return std::nullopt;
    }
    return as_bytes(positive(text::integer<int>(size.substr(0, size.size() - 1))), 1_KiB);
}

std::optional<Bytes>* cache_fact(const os::Machine& machine, const std::string& folder, Cpu& cpu) {
    switch (machine.integer<int>(folder + "/level").value_or(0)) {
        case 1:
            return machine.line(folder + "/type") == "Instruction" ? &cpu.l1i_cache_bytes
                                                                   : &cpu.l1d_cache_bytes;
        case 2:
            return &cpu.l2_cache_bytes;
        case 3:
            return &cpu.l3_cache_bytes;
        default:
            return nullptr;
    }
}

/// Sums each level over its instances. One unreadable instance makes its level unknown.
void read_caches(const os::Machine& machine, const CpuList& cpus, Cpu& facts) {
    std::set<std::pair<int, int>> covered;  // (index, cpu)
    std::set<std::optional<Bytes>*> unknown_levels;
    for (const int cpu : cpus) {
        for (const int index : machine.list_numbered(cpu_folder(cpu) + "/cache", "index")) {
            const std::string folder = text::format("{}/cache/index{}", cpu_folder(cpu), index);
            auto* total =
                covered.contains({index, cpu}) ? nullptr : cache_fact(machine, folder, facts);
            if (total == nullptr) {
                continue;
            }
            const auto size = cache_size(machine, folder);
            const auto sharers = parse_cpu_list(machine.line(folder + "/shared_cpu_list"));
            if (!size || !sharers) {
                unknown_levels.insert(total);
                continue;
            }
            *total = total->value_or(Bytes{}) + *size;
            for (const int sharer : *sharers) {
                covered.emplace(index, sharer);
            }
        }
    }
    for (auto* total : unknown_levels) {
        total->reset();
    }
}

std::optional<int> highest_clock_mhz(const os::Machine& machine, const CpuList& cpus) {
    std::optional<int> highest;
    for (const int cpu : cpus) {
        const auto kilohertz = machine.integer<int>(cpu_folder(cpu) + "/cpufreq/cpuinfo_max_freq");
        highest = std::max(highest, positive(divided(kilohertz, 1000)));
    }
    return highest;
}

}  // namespace

ProbePlan plan_processor(const ProbeContext& context) {
    return {.wanted = true, .cache_key = context.machine.line("/sys/devices/system/cpu/online")};
}

void read_processor(const ProbeContext& context) {
    const os::Machine& machine = context.machine;
    Device device{.type = DeviceType::cpu};
    // The kernel generates x86 entries slowly, on demand. The first entry has all that is needed.
    std::string cpuinfo = machine.read("/proc/cpuinfo", 8192).value_or("");
    if (!text::value_of(cpuinfo, "flags")) {
        cpuinfo = machine.read("/proc/cpuinfo").value_or("");
    }
    read_cpuinfo(cpuinfo, device);
    credit(device, Source::procfs);

    const CpuList cpus = online_cpus(machine);
    const auto nodes = machine.list_numbered("/sys/devices/system/node", "node");
    device.cpu.threads = positive(std::optional(cpus.size()));
    device.cpu.cores = count_groups(machine, cpus, "/topology/thread_siblings_list");
    device.cpu.packages = count_groups(machine, cpus, "/topology/core_siblings_list");
    device.cpu.numa_nodes = positive(std::optional(nodes.size()));
    read_caches(machine, cpus, device.cpu);
    device.cores = device.cpu.cores;
    device.l2_cache_bytes = device.cpu.l2_cache_bytes;
    device.clock_mhz = highest_clock_mhz(machine, cpus);
    context.report(std::move(device), Source::sysfs);
}

}  // namespace berth::probes::cpu
