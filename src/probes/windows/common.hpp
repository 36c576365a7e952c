// What the probes of DXGI and DXCore share.
#pragma once

#include "probes/probe.hpp"
#include "probes/windows/adapter.hpp"

namespace berth::probes::windows {

inline constexpr std::uint32_t max_adapters = 1024;

/// Asks the kernel where each adapter is, and reports those that are hardware.
void report_adapters(const ProbeContext& context, std::vector<Adapter> adapters, Source source);

void diagnose_unusable(const ProbeContext& context, std::string_view api, const std::string& why);

std::string describe(drivers::com::Result result);

}  // namespace berth::probes::windows
