// The limits that control groups, version 1 or 2 or both, put on this process.
#pragma once

#include <berth/bytes.hpp>

#include "probes/cpu/cpu_list.hpp"

namespace berth::probes::cpu {

/// Each limit is the tightest among the group and its ancestors, or empty if there is none.
struct CgroupLimits {
    std::optional<CpuList> cpus{};
    std::optional<double> quota{};
    std::optional<Bytes> memory{};

    /// The limit minus the memory in use that cannot be reclaimed. Empty if the use is unknown.
    std::optional<Bytes> headroom{};
};

CgroupLimits read_cgroup_limits(const os::Machine& machine);

}  // namespace berth::probes::cpu
