// Chooses a launch configuration. These functions are pure. docs/compute.md has the rules.
#pragma once

#include <berth/device.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace berth {

/// The resources that a kernel uses, and the size of its work.
struct KernelUse {
    std::optional<int> threads{};  ///< Threads per block. If unset, tune() picks the best number.
    int registers{};               ///< Registers per thread.
    Bytes shared_bytes{};          ///< Per block, static plus dynamic.
    std::optional<std::uint64_t> elements{};  ///< Each thread handles one element.
    std::optional<Bytes> data_bytes{};
};

struct Tuning {
    bool possible{};
    std::string reason{};  ///< If the launch is impossible, the limit that it exceeds.
    int threads_per_block{};
    std::optional<int> active_blocks_per_unit{};
    /// Active warps, as a fraction of a compute unit's maximum.
    std::optional<double> occupancy{};

    /// Enough blocks to cover `elements`. If that is unset, enough to fill the device.
    std::optional<std::uint64_t> grid_blocks{};

    /// "threads", "blocks", "registers", "shared_memory" or "grid".
    std::optional<std::string> limited_by{};

    /// Whether the kernel must opt in to this much shared memory.
    bool shared_opt_in{};

    /// The number and size of the chunks in which `data_bytes` must be processed.
    std::optional<std::uint64_t> chunks{};
    std::optional<Bytes> chunk_bytes{};

    friend bool operator==(const Tuning&, const Tuning&) = default;
};

/// Throws Error if `threads` is below 1 or `registers` is below 0.
[[nodiscard]] Tuning tune(const Device& device, const KernelUse& use = {});

[[nodiscard]] std::string to_json(const Tuning& tuning);

}  // namespace berth
