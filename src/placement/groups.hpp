// Chooses GPUs on one node to meet `count` and `total_vram`.
#pragma once

#include <berth/resolve.hpp>

#include "placement/chooser.hpp"
#include "placement/explain.hpp"
#include "placement/filter.hpp"

namespace berth::placement {

struct GroupSizes {
    std::size_t count = 1;  ///< 0 means as few GPUs as can provide `total_vram`.
    Bytes vram{};
    Bytes total_vram{};
    bool linked = false;

    /// The host memory available to GPUs that share it. If unknown, the largest figure among those
    /// GPUs is used.
    std::optional<Bytes> host_available{};
};

/// Returns the best of the smallest sufficient groups. Every GPU in the pool must have `vram`.
GroupChoice choose_by_size(Pool pool, const GroupSizes& sizes,
                           const GroupChoice* to_beat = nullptr);

/// Returns the best group, and leaves the other devices that could be in a group in `candidates`.
/// The devices of a node that has no group are added to `rejected`.
Chosen choose_group(std::vector<Candidate>& candidates, const Requirement& need,
                    const Filter& filter, NearMisses& near_misses,
                    std::vector<Rejection>& rejected);

/// Removes the best device from `candidates` and returns it. The first candidate must be the
/// best-ranked.
Chosen choose_one(std::vector<Candidate>& candidates);

}  // namespace berth::placement
