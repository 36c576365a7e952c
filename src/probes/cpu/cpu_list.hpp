#pragma once

#include "os/machine.hpp"

namespace berth::probes::cpu {

/// Sorted CPU numbers.
using CpuList = std::vector<int>;

/// Reads the kernel's "0-3,8". An empty or garbled list is unknown.
std::optional<CpuList> parse_cpu_list(std::optional<std::string_view> text);

std::string format_cpu_list(const CpuList& cpus);

/// Empty if the machine does not report them.
CpuList online_cpus(const os::Machine& machine);

std::string cpu_folder(int cpu);

}  // namespace berth::probes::cpu
