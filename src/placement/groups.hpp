// Needs that GPUs of one node meet by their sizes: `count` and `total_vram`.
#pragma once

#include <berth/resolve.hpp>

#include "placement/chooser.hpp"
#include "placement/explain.hpp"
#include "placement/filter.hpp"

namespace berth::placement {

struct GroupSizes {
    std::size_t count = 1;  ///< 0 is the fewest that have `total_vram`.
    Bytes vram{};
    Bytes total_vram{};
    bool linked = false;

    /// What the host has for GPUs that draw on it. If unknown, the most that one of them has.
    std::optional<Bytes> host_available{};
};

/// The smallest group that suffices, and of those the best. Each of the pool has `vram`.
GroupChoice choose_by_size(Pool pool, const GroupSizes& sizes,
                           const GroupChoice* to_beat = nullptr);

/// Returns the best group, and leaves the other devices that could be in a group in `candidates`.
/// The devices of a node that has no group are added to `rejected`.
Chosen choose_group(std::vector<Candidate>& candidates, const Requirement& need,
                    const Filter& filter, NearMisses& near_misses,
                    std::vector<Rejection>& rejected);

/// Takes the best device out of `candidates`, whose first is the best-ranked.
Chosen choose_one(std::vector<Candidate>& candidates);

}  // namespace berth::placement
