// NVIDIA's rules are those of cuda_occupancy.h with the default cache configuration. Shared memory
// above 48 KiB is taken as opted in to. Like that header, they allow 256 registers from compute
// capability 7.0 on, although compilers stop at 255.
//
// AMD's rules count the waves on one compute unit. Vector registers are allocated in steps of 4
// (GCN and CDNA 1), 8 (later CDNA, and RDNA 1), or 16 or 24 (later RDNA). Local memory is allocated
// in steps of 512 bytes, or 1,280 on gfx950. Scalar registers are not counted, and RDNA is taken as
// wave32. A block that needs both units of a workgroup processor has an occupancy, but no count of
// active blocks.
#include "compute/tune/occupancy.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace berth::occupancy {
namespace {

constexpr std::int64_t unlimited = INT32_MAX;

std::int64_t round_up(std::int64_t value, std::int64_t step) {
    return divide_up(value, step) * step;
}

void add_nvidia_rules(Unit& unit, const Device& device, ComputeCapability capability) {
    const bool small_tegra =
        capability == ComputeCapability{5, 3} || capability == ComputeCapability{6, 2};
    unit.max_blocks = unit.max_single_warp_blocks = device.max_blocks_per_unit.value_or(0);
    unit.schedulers = capability == ComputeCapability{6, 0} ? 2 : 4;
    unit.register_step = 8;
    unit.max_registers_per_thread = capability.major >= 7 ? 256 : 255;
    unit.max_registers_per_block = small_tegra ? 32768 : 65536;
    unit.shared_step = capability.major >= 8 ? 128 : 256;
    unit.shared_reserved_per_block = capability.major >= 8 ? 1024 : 0;
}

void add_amd_rules(Unit& unit, const Device& device, std::string_view target) {
    const bool is_rdna = unit.warp_size == 32;
    unit.schedulers = is_rdna ? 2 : 4;
    // A block of several waves takes one of the unit's 16 barriers.
    unit.max_blocks = 16;
    unit.max_single_warp_blocks = unit.max_warps;
    const std::int64_t per_lane =
        device.registers_per_unit.value_or(0) / (unit.schedulers * unit.warp_size);
    unit.register_step = target.starts_with("gfx101") ? 8 : per_lane / 64;
    unit.max_registers_per_thread = is_rdna ? 256 : per_lane;
    unit.shared_step = target == "gfx950" ? 1280 : 512;
    unit.pairs = is_rdna;
}

std::int64_t blocks_by_registers(const Unit& unit, std::int64_t warps, std::int64_t registers) {
    if (registers == 0) {
        return unlimited;
    }
    const std::int64_t per_lane = round_up(registers, unit.register_step);
    // NVIDIA checks a block as if it had a warp on each of four schedulers, even where it has two.
    const std::int64_t checked = per_lane * unit.warp_size * round_up(warps, 4);
    if (registers > unit.max_registers_per_thread ||
        (unit.max_registers_per_block != 0 && checked > unit.max_registers_per_block)) {
        return 0;
    }
    return unit.registers_per_lane / per_lane * unit.schedulers / warps;
}

std::int64_t blocks_by_shared_memory(const Unit& unit, Bytes used) {
    const auto wanted = static_cast<std::int64_t>(std::min<std::uint64_t>(used.count(), unlimited));
    const std::int64_t given = round_up(wanted + unit.shared_reserved_per_block, unit.shared_step);
    return given == 0 ? unlimited : unit.shared_bytes / given;
}

}  // namespace

std::optional<Unit> unit_of(const Device& device) {
    Unit unit{.warp_size = device.warp_size.value_or(0)};
    if (unit.warp_size <= 0 || unit.warp_size > 128) {
        return std::nullopt;
    }
    unit.max_warps = device.max_threads_per_unit.value_or(0) / unit.warp_size;
    unit.shared_bytes = static_cast<std::int64_t>(std::min<std::uint64_t>(
        device.shared_memory_per_unit_bytes.value_or(Bytes{}).count(), unlimited));
    // A later generation may allocate its resources differently.
    if (const auto capability = device.compute_capability;
        capability && capability->major >= 5 && capability->major <= 12) {
        add_nvidia_rules(unit, device, *capability);
    } else if (device.gfx_target) {
        add_amd_rules(unit, device, *device.gfx_target);
    } else {
        return std::nullopt;
    }
    unit.registers_per_lane =
        device.registers_per_unit.value_or(0) / (unit.schedulers * unit.warp_size);
    const bool known = std::min({unit.max_warps, unit.max_blocks, unit.registers_per_lane,
                                 unit.register_step, unit.shared_bytes}) > 0;
    return known ? std::optional(unit) : std::nullopt;
}

Residency residency(const Unit& unit, int threads, const KernelUse& use) {
    const std::int64_t warps = divide_up(threads, unit.warp_size);
    const std::array<Residency, 4> limits{{
        {unit.max_warps / warps, "threads"},
        {blocks_by_registers(unit, warps, use.registers), "registers"},
        {blocks_by_shared_memory(unit, use.shared_bytes), "shared_memory"},
        {warps == 1 ? unit.max_single_warp_blocks : unit.max_blocks, "blocks"},
    }};
    // If limits tie, report one that the kernel can change, unless the unit is full.
    const Residency least = std::ranges::min(limits, {}, &Residency::blocks);
    const Residency of_kernel =
        std::ranges::min(std::span(limits).subspan(1, 2), {}, &Residency::blocks);
    const bool is_full = least.blocks * warps == unit.max_warps;
    return !is_full && of_kernel.blocks == least.blocks ? of_kernel : least;
}

}  // namespace berth::occupancy
