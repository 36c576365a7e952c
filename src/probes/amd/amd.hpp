// AMD GPUs. Most facts come from the kernel, so ROCm need not be installed.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes::amd {

/// Memory and sensors, from the amdgpu driver's sysfs files.
void read_amdgpu(const ProbeContext& context);
ProbePlan plan_amdgpu(const ProbeContext& context);

/// What ROCm would see, from the KFD topology.
void read_kfd(const ProbeContext& context);
ProbePlan plan_kfd(const ProbeContext& context);

/// The facts that KFD lacks. On Windows and WSL, HIP is AMD's only source.
void read_hip(const ProbeContext& context);
ProbePlan plan_hip(const ProbeContext& context);

inline constexpr std::string_view hint =
    "look for amdgpu errors in `dmesg`, and reset the GPU or reboot";

}  // namespace berth::probes::amd
