#include "probes/cpu/cpu_list.hpp"

#include <algorithm>

namespace berth::probes::cpu {

std::optional<CpuList> parse_cpu_list(std::optional<std::string_view> text) {
    CpuList cpus;
    for (const std::string_view range : text::split(text.value_or(""), ',')) {
        const auto [low, high] = text::cut(range, '-');
        const auto first = text::integer<std::uint16_t>(low);
        const auto last = low == range ? first : text::integer<std::uint16_t>(high);
        // The kernel's ranges ascend. Requiring that also bounds the work for a garbled file.
        if (!first || !last || *last < *first || (!cpus.empty() && *first <= cpus.back())) {
            return std::nullopt;
        }
        for (int cpu = *first; cpu <= *last; ++cpu) {
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

std::string format_cpu_list(const CpuList& cpus) {
    std::vector<std::string> ranges;
    for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
        while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) {
            ++last;
        }
        ranges.push_back(std::to_string(cpus[first]) +
                         (last != first ? "-" + std::to_string(cpus[last]) : ""));
    }
    return text::join(ranges, ",");
}

CpuList online_cpus(const os::Machine& machine) {
    if (auto listed = parse_cpu_list(machine.line("/sys/devices/system/cpu/online"))) {
        return *listed;
    }
    CpuList cpus = machine.list_numbered("/sys/devices/system/cpu", "cpu");
    std::erase_if(cpus, [&](int cpu) { return machine.line(cpu_folder(cpu) + "/online") == "0"; });
    return cpus;
}

std::string cpu_folder(int cpu) {
    return "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
}

}  // namespace berth::probes::cpu
