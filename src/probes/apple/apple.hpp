// A Mac's GPUs.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes::apple {

inline constexpr std::string_view hint = "restart the Mac";

void read_metal(const ProbeContext& context);
ProbePlan plan_metal(const ProbeContext& context);

}  // namespace berth::probes::apple
