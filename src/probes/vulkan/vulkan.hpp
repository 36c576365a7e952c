// Any vendor's GPU, and the CPU, through Vulkan.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes::vulkan {

void read_vulkan(const ProbeContext& context);
ProbePlan plan_vulkan(const ProbeContext& context);

inline constexpr std::string_view hint =
    "see whether `vulkaninfo --summary` fails too, and remove the broken driver or layer";

}  // namespace berth::probes::vulkan
