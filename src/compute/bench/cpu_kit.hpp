// The CPU's kernels, for each instruction set.
#pragma once

#include "compute/bench/kit.hpp"

namespace berth::compute {

inline constexpr Bytes cpu_block = 2_MiB;

struct CpuLoops {
    std::string_view name;
    std::vector<std::uint32_t (*)(const std::byte* source)> reads;
    std::vector<void (*)(const std::byte* source, std::byte* target)> copies;
    std::uint32_t (*fp32)(std::uint32_t rounds, float one);
    std::uint32_t (*fp64)(std::uint32_t rounds, double one);
    std::uint32_t bytes_per_step;  ///< The total size of all chains.
};

// Each is empty if berth was built for another architecture.
std::optional<CpuLoops> avx512_loops();
std::optional<CpuLoops> avx2_loops();

/// What every CPU of the architecture has: NEON, or SSE2.
CpuLoops baseline_loops();

}  // namespace berth::compute
