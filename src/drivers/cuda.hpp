// The part of the CUDA driver's ABI that berth uses. tests/abi checks it against NVIDIA's cuda.h.
#pragma once

#include "drivers/streams.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace berth::drivers::cuda {

using Result = int;
inline constexpr Result success = 0;
inline constexpr Result out_of_memory = 2;
inline constexpr Result stub_library = 34;
inline constexpr Result device_unavailable = 46;
inline constexpr Result no_device = 100;
inline constexpr Result system_not_ready = 802;
inline constexpr Result driver_mismatch = 803;
inline constexpr Result compatibility_unsupported = 804;

enum class Attribute : int {  // NOLINT(performance-enum-size): the ABI's size
    max_threads_per_block = 1,
    shared_memory_per_block = 8,
    warp_size = 10,
    clock_khz = 13,
    multiprocessors = 16,
    integrated = 18,
    concurrent_kernels = 31,
    ecc_enabled = 32,
    pci_bus = 33,
    pci_slot = 34,
    memory_clock_khz = 36,
    bus_width = 37,
    l2_cache_size = 38,
    max_threads_per_multiprocessor = 39,
    pci_domain = 50,
    capability_major = 75,
    capability_minor = 76,
    shared_memory_per_multiprocessor = 81,
    registers_per_multiprocessor = 82,
    managed_memory = 83,
    fp32_to_fp64_ratio = 87,
    shared_memory_per_block_optin = 97,
    max_blocks_per_multiprocessor = 106,
};

using Handle = int;
using Uuid = std::array<std::uint8_t, 16>;

/// An optional function is null where the driver lacks it.
struct Api {
    // Required
    Result (*init)(unsigned);
    Result (*device_count)(int*);
    Result (*device)(Handle*, int);
    Result (*name)(char*, int, Handle);
    Result (*total_memory)(std::size_t*, Handle);
    Result (*attribute)(int*, Attribute, Handle);

    // Optional
    Result (*uuid)(Uuid*, Handle);
    Result (*luid)(char*, unsigned* node_mask, Handle);  ///< Works only on Windows.
    Result (*driver_version)(int*);

    std::string problem;  ///< Why the library cannot be used, or empty.
};

Api load();

/// berth's own text for an error, because the toolkit's stub library has none.
std::string describe(Result result);

using Context = struct OpaqueContext*;

/// Functions for running work, from CUDA 11 on. The table is separate so that discovery works
/// without them.
struct ComputeApi : streams::Api<std::uint64_t> {
    Result (*retain_context)(Context*, Handle);
    Result (*release_context)(Handle);
    Result (*push_context)(Context);
    Result (*pop_context)(Context*);
    Result (*call_host)(streams::Stream, void (*)(void*), void*);
    Result (*set_function_attribute)(streams::Function, streams::FunctionAttribute, int);
    Result (*error_text)(Result, const char**);

    // Optional
    Result (*parameter_info)(streams::Function, std::size_t, std::size_t*, std::size_t*);

    std::string problem;
};

ComputeApi load_compute();

}  // namespace berth::drivers::cuda
