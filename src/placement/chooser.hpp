// Chooses GPUs within a node. Plain requirements, models and the queue all use this code.
// docs/choosing.md describes the order of preference.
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
    Group members{};          ///< Empty if no group is sufficient.
    double speed_factor = 1;  ///< The fraction of speed left after mixed models and slow links.
    DecidedBy decided_by = DecidedBy::rank;
};

struct GroupRule {
    std::size_t size = 1;
    bool linked = false;  ///< Every pair must be connected by NVLink or XGMI.

    /// Whether these GPUs can hold the job. If unset, any group is accepted.
    std::function<bool(Pool)> suffices{};

    /// A lower bound: groups with less available memory are skipped.
    Bytes least_available{};

    /// After `suffices` has returned false this many times, the best group so far is taken.
    int max_refusals = 20'000;

    /// The best group on other nodes. If this pool cannot beat it, any sufficient group is
    /// returned.
    const GroupChoice* to_beat = nullptr;
};

/// Returns the best group of `rule.size` GPUs. One process must be able to use the pool's GPUs
/// together.
GroupChoice choose_gpus(Pool pool, const GroupRule& rule);

/// Compares groups from different pools or nodes. The smaller group always wins.
bool is_better(const GroupChoice& choice, const GroupChoice& other);

/// The `size` GPUs with the most available memory, in rank order.
Group with_most_memory(Pool pool, std::size_t size);

/// Whether the two GPUs are known to be connected by NVLink or XGMI.
bool are_linked(const Device& one, const Device& other);

}  // namespace berth::placement
