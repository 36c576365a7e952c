// Any vendor's GPU, and the CPU, through OpenCL.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes::opencl {

void read_opencl(const ProbeContext& context);
ProbePlan plan_opencl(const ProbeContext& context);

inline constexpr std::string_view hint =
    "see whether `clinfo` fails too, and remove the broken driver from /etc/OpenCL/vendors";

}  // namespace berth::probes::opencl
