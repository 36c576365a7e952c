// The GPUs and NPUs that DirectML reaches.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes::windows {

inline constexpr std::string_view hint = "update or reinstall the graphics driver";

/// It alone knows NPUs, which parts are integrated, and how much memory is in use.
void read_dxcore(const ProbeContext& context);
ProbePlan plan_dxcore(const ProbeContext& context);

/// It is on every Windows, and gives the numbers by which DirectML's users name a GPU.
void read_dxgi(const ProbeContext& context);
ProbePlan plan_dxgi(const ProbeContext& context);

}  // namespace berth::probes::windows
