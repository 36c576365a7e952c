// Intel GPUs.
#pragma once

#include "probes/pci/sysfs.hpp"
#include "probes/probe.hpp"

namespace berth::probes::intel {

/// The cards that i915 or xe drives.
std::vector<pci::Function> cards_of(const os::Machine& machine);

/// Clocks and sensors, from the sysfs files of the i915 and xe drivers.
void read_sysfs(const ProbeContext& context);
ProbePlan plan_sysfs(const ProbeContext& context);

/// Fixed facts from Level Zero, and live facts from its Sysman API.
void read_level_zero(const ProbeContext& context);
ProbePlan plan_level_zero(const ProbeContext& context);

inline constexpr std::string_view hint =
    "look for i915 or xe errors in `dmesg`, and update Intel's compute runtime";

}  // namespace berth::probes::intel
