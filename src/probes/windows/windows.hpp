// The GPUs and NPUs that DirectML reaches.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes::windows {

inline constexpr std::string_view hint = "update or reinstall the graphics driver";

/// Only DXCore reports NPUs, which GPUs are integrated, and how much memory is in use.
void read_dxcore(const ProbeContext& context);
ProbePlan plan_dxcore(const ProbeContext& context);

/// DXGI is on every Windows system, and gives the GPU indices that DirectML uses.
void read_dxgi(const ProbeContext& context);
ProbePlan plan_dxgi(const ProbeContext& context);

}  // namespace berth::probes::windows
