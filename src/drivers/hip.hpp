// The part of HIP's ABI that berth uses, from version 5 on. tests/abi checks it against AMD's
// header. hipDeviceProp_t is avoided, because its layout changed in version 6.
#pragma once

#include "drivers/streams.hpp"

#include <cstddef>
#include <string>

namespace berth::drivers::hip {

using Result = int;
inline constexpr Result success = 0;
inline constexpr Result no_device = 100;

enum class Attribute : int {  // NOLINT(performance-enum-size): the ABI's size
    ecc_enabled = 0,
    clock_khz = 5,
    concurrent_kernels = 8,
    integrated = 16,
    l2_cache_size = 19,
    managed_memory = 24,
    max_threads_per_block = 56,
    bus_width = 59,
    memory_clock_khz = 60,
    multiprocessors = 63,
    pci_bus = 67,
    pci_slot = 68,
    pci_domain = 69,
    shared_memory_per_block = 74,
    warp_size = 87,
};

struct Api {
    Result (*device_count)(int*);
    Result (*name)(char*, int, int);
    Result (*total_memory)(std::size_t*, int);
    Result (*attribute)(int*, Attribute, int);

    std::string problem;  ///< Why the library cannot be used, or empty.
};

Api load();

/// Functions for running work. The table is separate so that discovery works without them.
struct ComputeApi : streams::Api<void*> {
    Result (*get_device)(int*);
    Result (*set_device)(int);
    Result (*call_host)(streams::Stream, void (*)(streams::Stream, Result, void*), void*, unsigned);
    const char* (*error_text)(Result);

    std::string problem;
};

ComputeApi load_compute();

}  // namespace berth::drivers::hip
