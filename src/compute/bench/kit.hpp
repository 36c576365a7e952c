// The benchmark kernels of a back end. In every back end they take the same arguments and produce
// checkable results, so one routine can time them all.
#pragma once

#include <berth/compute.hpp>

#include <string>

namespace berth::compute {

/// Each block moves `per_block` bytes, which divides `buffer_granule`.
///
///     read(source, sums)      each thread leaves the sum of the 32-bit words that it read
///     copy(source, target)
struct MemoryKernel {
    Kernel kernel;
    std::uint32_t threads_per_block;
    Bytes per_block;
};

inline constexpr Bytes buffer_granule = 4_MiB;

/// Each thread runs independent chains of x = x * one + one, and leaves how far they rose in all,
/// which is the number of multiply-adds that it did. `one` is an argument, so that no compiler can
/// work out the result.
///
///     multiply_add(counts, rounds, one)
struct ArithmeticKernel {
    Kernel kernel;
    Grid grid;
    std::uint32_t per_round;  ///< Multiply-adds, for each thread.
};

/// A chain takes this many steps in a round, and a float counts exactly up to 2^24.
inline constexpr std::uint32_t steps_per_round = 32;
inline constexpr std::uint32_t max_rounds = 1U << 18U;

/// A job may have several kernels, because the fastest depends on the hardware.
struct Kit {
    std::string name{};
    std::vector<MemoryKernel> reads{};
    std::vector<MemoryKernel> copies{};
    std::optional<ArithmeticKernel> fp32{};
    std::optional<ArithmeticKernel> fp64{};
    std::optional<Kernel> nothing{};
};

Kit cpu_kit(Context& context);
Kit cuda_kit(Context& context);
Kit opencl_kit(Context& context);

/// Enough blocks that every unit of the device stays busy until nearly the end.
inline std::uint32_t blocks_for(const Device& device, std::uint32_t per_unit) {
    return static_cast<std::uint32_t>(device.compute_units.value_or(64)) * per_unit;
}

}  // namespace berth::compute
