// How many blocks of a kernel one compute unit holds at a time.
#pragma once

#include <berth/tune.hpp>

namespace berth::occupancy {

/// How a compute unit allocates its resources.
struct Unit {
    std::int64_t warp_size{};
    std::int64_t max_warps{};
    std::int64_t max_blocks{};
    std::int64_t max_single_warp_blocks{};

    /// Registers are divided among the unit's schedulers, and a warp stays on one.
    std::int64_t schedulers{};
    std::int64_t registers_per_lane{};  ///< On each scheduler.
    std::int64_t register_step{};
    std::int64_t max_registers_per_thread{};
    std::int64_t max_registers_per_block{};  ///< 0 where only the unit's size limits it.

    std::int64_t shared_bytes{};
    std::int64_t shared_step{};
    std::int64_t shared_reserved_per_block{};

    /// Whether a block that is too large for one unit may span a pair.
    bool pairs = false;
};

/// Unset for a device whose rules or limits are not known.
std::optional<Unit> unit_of(const Device& device);

struct Residency {
    std::int64_t blocks{};
    std::string_view limited_by{};
};

Residency residency(const Unit& unit, int threads, const KernelUse& use);

inline std::int64_t divide_up(std::int64_t value, std::int64_t step) {
    return (value + step - 1) / step;
}

}  // namespace berth::occupancy
