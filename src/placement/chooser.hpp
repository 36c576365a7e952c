// The one chooser of GPUs within a node. Needs, models and the queue all go through it.
// docs/placement.md states its order.
#pragma once

#include "placement/rank.hpp"

#include <functional>
#include <span>
#include <tuple>

namespace berth::placement {

/// Candidates of one node, best first.
using Group = std::vector<const Candidate*>;
using Pool = std::span<const Candidate* const>;

/// Why a group won over the best-ranked GPUs of its pool.
enum class DecidedBy : std::uint8_t { rank, memory, same_model, links, one_socket, spared_links };

struct GroupChoice {
    Group members{};          ///< Empty where no group suffices.
    double speed_factor = 1;  ///< What mixed models and slow links leave of its speed.
    DecidedBy decided_by = DecidedBy::rank;
};

struct GroupRule {
    std::size_t size = 1;
    bool linked = false;  ///< Every pair must be joined by NVLink or XGMI.

    /// Whether the GPUs hold the job. Without it, any do.
    std::function<bool(Pool)> suffices{};

    /// No group with less memory available suffices.
    Bytes least_available{};

    /// How often `suffices` may say no before the best group so far is taken.
    int max_refusals = 20'000;

    /// The best of other nodes. A pool that cannot beat it gives any group that suffices.
    const GroupChoice* to_beat = nullptr;
};

/// The best group of exactly that size. One process must be able to use the pool's GPUs together.
GroupChoice choose_gpus(Pool pool, const GroupRule& rule);

/// The order of groups from different pools or nodes. A smaller group is always the better.
bool is_better(const GroupChoice& choice, const GroupChoice& other);

/// That many of the pool with the most memory available, best first.
Group roomiest(Pool pool, std::size_t size);

/// Whether NVLink or XGMI is known to join the two.
bool are_linked(const Device& one, const Device& other);

}  // namespace berth::placement
