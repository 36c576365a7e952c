#include <berth/error.hpp>
#include <berth/tune.hpp>

#include "compute/tune/occupancy.hpp"
#include "support/format.hpp"

#include <algorithm>

namespace berth {
namespace {

using occupancy::divide_up;
using occupancy::Unit;

/// Common defaults, for a device whose rules are unknown.
constexpr int usual_threads = 256;
constexpr std::uint64_t usual_blocks_per_unit = 4;

constexpr int most_threads_tried = 4096;
constexpr std::uint64_t max_grid_blocks = INT32_MAX;

Tuning impossible(int threads, std::string limit, std::string reason) {
    return {.reason = std::move(reason),
            .threads_per_block = threads,
            .active_blocks_per_unit = 0,
            .occupancy = 0.0,
            .limited_by = std::move(limit)};
}

std::uint64_t parts(std::uint64_t whole, std::uint64_t part) {
    return (whole / part) + (whole % part != 0 ? 1 : 0);
}

std::optional<Tuning> broken_block_limit(const Device& device, int threads, const KernelUse& use) {
    if (device.max_threads_per_block && threads > *device.max_threads_per_block) {
        return impossible(threads, "threads",
                          text::format("a block has at most {} threads, not {}",
                                       *device.max_threads_per_block, threads));
    }
    const auto most =
        std::max(device.shared_memory_per_block_bytes, device.shared_memory_per_block_opt_in_bytes);
    if (most && use.shared_bytes > *most) {
        return impossible(threads, "shared_memory",
                          text::format("a block has at most {} bytes of shared memory, not {}",
                                       most->count(), use.shared_bytes.count()));
    }
    return std::nullopt;
}

std::string why_none_fits(const Unit& unit, std::string_view limit, int threads,
                          const KernelUse& use) {
    if (limit != "registers") {
        return text::format("a compute unit has too little {} for one block",
                            limit == "threads" ? "room" : "shared memory");
    }
    if (use.registers > unit.max_registers_per_thread) {
        return text::format("a thread has at most {} registers, not {}",
                            unit.max_registers_per_thread, use.registers);
    }
    const std::int64_t of_unit = unit.registers_per_lane * unit.schedulers * unit.warp_size;
    const std::int64_t most = unit.max_registers_per_block != 0 ? unit.max_registers_per_block
                                                                : of_unit * (unit.pairs ? 2 : 1);
    return text::format(
        "{} threads with {} registers each need more registers than the {} of a block, "
        "once they are rounded up for allocation",
        threads, use.registers, most);
}

Tuning with_occupancy(const Device& device, const Unit& unit, int threads, const KernelUse& use) {
    occupancy::Residency held = occupancy::residency(unit, threads, use);
    std::int64_t units_spanned = 1;
    if (held.blocks == 0 && unit.pairs) {
        Unit pair = unit;
        pair.schedulers *= 2;
        pair.max_warps *= 2;
        held = occupancy::residency(pair, threads, use);
        units_spanned = 2;
    }
    if (held.blocks == 0) {
        return impossible(threads, std::string(held.limited_by),
                          why_none_fits(unit, held.limited_by, threads, use));
    }
    const std::int64_t warps = held.blocks * divide_up(threads, unit.warp_size);
    Tuning tuning{.possible = true,
                  .threads_per_block = threads,
                  .occupancy = static_cast<double>(warps) /
                               static_cast<double>(unit.max_warps * units_spanned),
                  .limited_by = std::string(held.limited_by)};
    if (units_spanned == 1) {
        tuning.active_blocks_per_unit = static_cast<int>(held.blocks);
    }
    if (device.compute_units) {
        tuning.grid_blocks =
            static_cast<std::uint64_t>(held.blocks * *device.compute_units / units_spanned);
    }
    return tuning;
}

Tuning for_block(const Device& device, const std::optional<Unit>& unit, int threads,
                 const KernelUse& use) {
    if (auto broken = broken_block_limit(device, threads, use)) {
        return *broken;
    }
    if (unit) {
        return with_occupancy(device, *unit, threads, use);
    }
    Tuning tuning{.possible = true, .threads_per_block = threads};
    if (device.compute_units) {
        tuning.grid_blocks =
            usual_blocks_per_unit * static_cast<std::uint64_t>(*device.compute_units);
    }
    return tuning;
}

/// The largest block of those with the highest occupancy, as NVIDIA chooses.
Tuning best_block(const Device& device, const std::optional<Unit>& unit, const KernelUse& use) {
    const int most =
        std::clamp(device.max_threads_per_block.value_or(usual_threads), 1, most_threads_tried);
    if (!unit) {
        const int multiple = std::clamp(device.preferred_block_multiple.value_or(1), 1, most);
        return for_block(device, unit,
                         std::max(std::min(usual_threads, most) / multiple, 1) * multiple, use);
    }
    const auto step = static_cast<int>(unit->warp_size);
    Tuning best = for_block(device, unit, step, use);
    for (int threads = 2 * step; threads <= most; threads += step) {
        if (Tuning tried = for_block(device, unit, threads, use);
            tried.possible && tried.occupancy >= best.occupancy) {
            best = std::move(tried);
        }
    }
    return best;
}

void plan_chunks(const Memory& memory, Bytes data, Tuning& tuning) {
    if (!memory.available_bytes) {
        return;
    }
    const Bytes room = std::min(*memory.available_bytes,
                                memory.max_allocation_bytes.value_or(*memory.available_bytes));
    tuning.chunk_bytes = Bytes{};
    if (room > Bytes{}) {
        tuning.chunks = std::max<std::uint64_t>(parts(data.count(), room.count()), 1);
        tuning.chunk_bytes = Bytes{parts(data.count(), *tuning.chunks)};
    }
}

}  // namespace

Tuning tune(const Device& device, const KernelUse& use) {
    if (use.threads.value_or(1) < 1 || use.registers < 0) {
        throw Error(ErrorCode::invalid_argument,
                    "threads must be at least 1, and registers at least 0");
    }
    const std::optional<Unit> unit = occupancy::unit_of(device);
    Tuning tuning =
        use.threads ? for_block(device, unit, *use.threads, use) : best_block(device, unit, use);
    if (tuning.possible && use.elements) {
        tuning.grid_blocks =
            parts(*use.elements, static_cast<std::uint64_t>(tuning.threads_per_block));
        // HIP counts a grid's threads in 32 bits.
        const std::uint64_t most =
            device.gfx_target ? UINT32_MAX / static_cast<std::uint64_t>(tuning.threads_per_block)
                              : max_grid_blocks;
        if (tuning.grid_blocks > most) {
            tuning = impossible(
                tuning.threads_per_block, "grid",
                text::format("a grid has at most {} blocks, not {}", most, *tuning.grid_blocks));
        }
    }
    tuning.shared_opt_in = tuning.possible && device.shared_memory_per_block_bytes &&
                           use.shared_bytes > *device.shared_memory_per_block_bytes;
    if (use.data_bytes) {
        plan_chunks(device.memory, *use.data_bytes, tuning);
    }
    return tuning;
}

}  // namespace berth
