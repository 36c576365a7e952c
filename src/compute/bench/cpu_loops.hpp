// The CPU benchmark loops, for the vectors of one instruction set. Define BERTH_TARGET as that
// set's target attribute before including this file. A template cannot take the attribute as a
// parameter, and a compiler flag would also affect inline functions that other files share.
#pragma once

#include "compute/bench/cpu_kit.hpp"

#include <bit>

namespace berth::compute {

template <class Isa>
struct LoopsOver {
    using Words = typename Isa::Words;

    static constexpr std::size_t line = 64;
    static constexpr std::size_t per_line = line / sizeof(Words);

    /// As many chains as fit in the registers, so that no unit waits for a result.
    static constexpr std::size_t chains = Isa::registers - 4;

    /// Reads several parts of the block at once, because a prefetcher runs only a short way ahead
    /// of each.
    template <std::size_t parts, std::size_t ahead>
    BERTH_TARGET static std::uint32_t read(const std::byte* source) {
        constexpr std::size_t part = cpu_block.count() / parts;
        Words sums[parts]{};
        for (std::size_t at = 0; at < part; at += line) {
#pragma GCC unroll 16
            for (std::size_t index = 0; index < parts; ++index) {
                const std::byte* from = source + (index * part) + at;
                prefetch<ahead, 0>(from);
#pragma GCC unroll 4
                for (std::size_t vector = 0; vector < per_line; ++vector) {
                    sums[index] += reinterpret_cast<const Words*>(from)[vector];
                }
            }
        }
        Words all{};
#pragma GCC unroll 16
        for (const Words& sum : sums) {
            all += sum;
        }
        std::uint32_t total = 0;
        for (std::size_t lane = 0; lane < sizeof all / sizeof total; ++lane) {
            total += all[lane];
        }
        return total;
    }

    /// A streaming store avoids reading the target, but cached stores are often faster on few
    /// cores.
    template <std::size_t parts, std::size_t ahead, bool streaming>
    BERTH_TARGET static void copy(const std::byte* source, std::byte* target) {
        constexpr std::size_t part = cpu_block.count() / parts;
        for (std::size_t at = 0; at < part; at += line) {
#pragma GCC unroll 16
            for (std::size_t index = 0; index < parts; ++index) {
                const auto* from = reinterpret_cast<const Words*>(source + (index * part) + at);
                auto* to = reinterpret_cast<Words*>(target + (index * part) + at);
                prefetch<ahead, 0>(from);
                prefetch<streaming ? 0 : ahead, 1>(to);
#pragma GCC unroll 4
                for (std::size_t vector = 0; vector < per_line; ++vector) {
                    if constexpr (streaming) {
                        Isa::stream(to + vector, from[vector]);
                    } else {
                        to[vector] = from[vector];
                    }
                }
            }
        }
        Isa::fence();
    }

    template <class Real, class Vector>
    BERTH_TARGET static std::uint32_t multiply_add(std::uint32_t rounds, Real one) {
        const Vector ones = Vector{} + one;
        Vector values[chains];
#pragma GCC unroll 32
        for (std::size_t chain = 0; chain < chains; ++chain) {
            values[chain] = Vector{} + static_cast<Real>(chain);
        }
        for (std::uint32_t step = 0; step < rounds * steps_per_round; ++step) {
#pragma GCC unroll 32
            for (Vector& value : values) {
                value = Isa::multiply_add(value, ones);
            }
        }
        std::uint32_t count = 0;
#pragma GCC unroll 32
        for (std::size_t chain = 0; chain < chains; ++chain) {
            const Vector risen = values[chain] - static_cast<Real>(chain);
            for (std::size_t lane = 0; lane < sizeof(Vector) / sizeof(Real); ++lane) {
                count += static_cast<std::uint32_t>(risen[lane]);
            }
        }
        return count;
    }

    static CpuLoops all(std::string_view name) {
        return {.name = name,
                .reads = {read<1, 0>, read<4, 0>, read<4, 1024>},
                .copies = {copy<1, 0, true>, copy<4, 1024, true>, copy<4, 1024, false>},
                .fp32 = multiply_add<float, typename Isa::Floats>,
                .fp64 = multiply_add<double, typename Isa::Doubles>,
                .bytes_per_step = chains * sizeof(Words)};
    }

private:
    /// The address may be past the buffer. That is fine for a prefetch, but not for pointer
    /// arithmetic.
    template <std::size_t ahead, int for_writing>
    BERTH_TARGET static void prefetch(const void* address) {
        if constexpr (ahead != 0) {
            const std::uintptr_t later = reinterpret_cast<std::uintptr_t>(address) + ahead;
            __builtin_prefetch(std::bit_cast<const void*>(later), for_writing, 2);
        }
    }
};

}  // namespace berth::compute
