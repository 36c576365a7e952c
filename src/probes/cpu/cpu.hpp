// The processor and host memory, on Linux.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes::cpu {

/// What the processor is: model, topology, caches and extensions.
void read_processor(const ProbeContext& context);
ProbePlan plan_processor(const ProbeContext& context);

/// The threads and memory that this process may use now.
void read_limits(const ProbeContext& context);

/// Only the free memory, as read_limits() reports it.
std::optional<Bytes> free_memory(const os::Machine& machine);

}  // namespace berth::probes::cpu
