// The processor and host memory, on Linux.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes::cpu {

/// What the processor is: model, topology, caches and extensions.
void read_processor(const ProbeContext& context);
ProbePlan plan_processor(const ProbeContext& context);

/// What this process may use of it now: threads and memory.
void read_limits(const ProbeContext& context);

/// The same probe's figure for free memory, alone.
std::optional<Bytes> free_memory(const os::Machine& machine);

}  // namespace berth::probes::cpu
