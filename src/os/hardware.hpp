// Performance hints for the system. Each does nothing if the system does not support or allow it.
#pragma once

#include <cstddef>

namespace berth::os {

/// Keeps the calling thread on one of the CPUs that affinity() lists.
void pin_this_thread(int cpu);

/// `memory` must be page-aligned.
void prefer_huge_pages(void* memory, std::size_t size);

}  // namespace berth::os
