#include "placement/chooser.hpp"

#include "core/device.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace berth::placement {
namespace {

/// Just above the discount for a shared GPU, so that idle GPUs of different models beat identical
/// GPUs that are in use.
constexpr double mixed_factor = 0.35;
constexpr double unlinked_factor = 0.8;
constexpr double across_sockets_factor = 0.6;

/// Larger pools are not searched. The best-ranked GPUs, or those with the most memory, are taken.
constexpr std::size_t max_searched = 128;

/// Enough to try every group among 16 GPUs.
constexpr int max_steps = 70'000;

// The distance between two GPUs. Only the order and the rough proportions matter.
constexpr int direct_distance = 200;
constexpr int gain_of_one_link = 10;
constexpr int other_numa_node_distance = 5;
constexpr int pcie_switch_distance = 500;
constexpr int host_bridge_distance = 600;
constexpr int same_numa_node_distance = 700;
constexpr int unknown_distance = 750;
constexpr int across_sockets_distance = 800;

int distance_between(const Device& one, const Device& other) {
    const Link* link = find_link(one, other);
    const bool knows_nodes = one.numa_node && other.numa_node;
    const bool nodes_differ = knows_nodes && one.numa_node != other.numa_node;
    if (link != nullptr && is_direct(*link)) {
        const int links = std::min(link->count.value_or(1), direct_distance / gain_of_one_link);
        return direct_distance - (links * gain_of_one_link) +
               (nodes_differ ? other_numa_node_distance : 0);
    }
    if (link != nullptr && link->kind <= LinkKind::host_bridge && !nodes_differ) {
        return link->kind == LinkKind::pcie_switch ? pcie_switch_distance : host_bridge_distance;
    }
    // Some drivers report every pair as "across sockets", so NUMA nodes take precedence.
    if (knows_nodes) {
        return nodes_differ ? across_sockets_distance : same_numa_node_distance;
    }
    if (link == nullptr) {
        return unknown_distance;
    }
    return link->kind == LinkKind::across_sockets ? across_sockets_distance
                                                  : same_numa_node_distance;
}

int closeness(int distance) {
    return std::max(unknown_distance - distance, 0);
}

bool knows_topology(const Candidate* each) {
    return each->device->links || each->device->numa_node;
}

/// A group scores as its worst member does, so adding a member never improves the score.
struct Score {
    int tier = 0;
    double fit = -std::numeric_limits<double>::infinity();
    double speed = std::numeric_limits<double>::infinity();
    double discount = 1;
    bool mixed = false;
    int longest_distance = 0;
    int distance = 0;   ///< Summed over all pairs of members.
    int links_cut = 0;  ///< The members' closeness to the idle GPUs outside the group.

    void add(const Candidate& member) {
        tier = std::max(tier, member.tier);
        fit = std::max(fit, member.fit);
        speed = std::min(speed, member.speed);
        discount = std::min(discount, member.discount);
    }

    [[nodiscard]] bool is_linked() const { return longest_distance < pcie_switch_distance; }
    [[nodiscard]] bool crosses_sockets() const {
        return longest_distance == across_sockets_distance;
    }

    [[nodiscard]] double factor() const {
        const double unlinked = crosses_sockets() ? across_sockets_factor : unlinked_factor;
        return (mixed ? mixed_factor : 1) * (is_linked() ? 1 : unlinked);
    }

    [[nodiscard]] auto key(double speed_factor) const {
        return std::tuple(tier, fit, -speed * speed_factor, -discount * speed_factor);
    }
    [[nodiscard]] auto key() const { return std::tuple(key(factor()), distance); }
};

Score score_of_members(Pool members) {
    Score score{.longest_distance = members.size() > 1 ? unknown_distance : 0};
    for (const Candidate* member : members) {
        score.add(*member);
        score.mixed = score.mixed || member->device->name != members.front()->device->name;
    }
    return score;
}

bool ranks_before(const Candidate* left, const Candidate* right) {
    return *left < *right;
}

/// Tries the groups of a pool in rank order, and skips those that cannot win.
class GroupSearch {
public:
    GroupSearch(Pool pool, const GroupRule& rule)
        : pool_(pool),
          rule_(rule),
          has_topology_(std::ranges::any_of(pool, knows_topology)),
          distances_(pool.size() * pool.size(), unknown_distance),
          idle_closeness_(pool.size()),
          most_available_from_(pool.size() + 1) {
        for (std::size_t one = pool.size(); one-- > 0;) {
            most_available_from_[one] =
                std::max(most_available_from_[one + 1], pool[one]->available);
            for (std::size_t other = 0; has_topology_ && other < one; ++other) {
                measure(one, other);
            }
        }
    }

    GroupChoice run() {
        // Likely winners go first, in case the search runs out of steps.
        Indices run_of_neighbours(rule_.size);
        for (std::size_t first = 0; first + rule_.size <= pool_.size(); ++first) {
            std::iota(run_of_neighbours.begin(), run_of_neighbours.end(), first);
            consider(run_of_neighbours, score_of(run_of_neighbours));
        }
        Indices by_room;
        for (const Candidate* member : with_most_memory(pool_, rule_.size)) {
            by_room.push_back(
                static_cast<std::size_t>(std::ranges::find(pool_, member) - pool_.begin()));
        }
        consider(by_room, score_of(by_room));

        Indices partial;
        extend(partial, {}, Bytes{});
        if (best_.empty()) {
            return {};
        }
        return {members_of(best_), best_score_.factor(), decider()};
    }

private:
    using Indices = std::vector<std::size_t>;

    void measure(std::size_t one, std::size_t other) {
        const int distance = distance_between(*pool_[one]->device, *pool_[other]->device);
        distances_[(one * pool_.size()) + other] = distance;
        if (pool_[one]->is_idle() && pool_[other]->is_idle()) {
            idle_closeness_[one] += closeness(distance);
            idle_closeness_[other] += closeness(distance);
        }
    }

    /// `next` must be greater than every index in `members`.
    [[nodiscard]] Score with_member(Score score, std::span<const std::size_t> members,
                                    std::size_t next) const {
        const Candidate& added = *pool_[next];
        score.add(added);
        score.mixed = score.mixed ||
                      (!members.empty() && added.device->name != pool_[members[0]]->device->name);
        score.links_cut += idle_closeness_[next];
        for (const std::size_t member : members) {
            const int distance = distances_[(next * pool_.size()) + member];
            score.longest_distance = std::max(score.longest_distance, distance);
            score.distance += has_topology_ ? distance : 0;
            if (added.is_idle() && pool_[member]->is_idle()) {
                score.links_cut -= 2 * closeness(distance);
            }
        }
        return score;
    }

    [[nodiscard]] Score score_of(std::span<const std::size_t> members) const {
        Score score;
        for (std::size_t count = 0; count < members.size(); ++count) {
            score = with_member(score, members.first(count), members[count]);
        }
        return score;
    }

    [[nodiscard]] Group members_of(const Indices& indices) const {
        Group members;
        members.reserve(indices.size());
        for (const std::size_t index : indices) {
            members.push_back(pool_[index]);
        }
        return members;
    }

    [[nodiscard]] bool beats_best(const Indices& members, const Score& score) const {
        const auto order = std::tuple(score.key(), score.links_cut) <=>
                           std::tuple(best_score_.key(), best_score_.links_cut);
        return std::is_lt(order) ||
               (std::is_eq(order) && std::lexicographical_compare(members.rbegin(), members.rend(),
                                                                  best_.rbegin(), best_.rend()));
    }

    void consider(const Indices& members, const Score& score) {
        if ((rule_.linked && !score.is_linked()) ||
            (!best_.empty() && !beats_best(members, score))) {
            return;
        }
        if (rule_.suffices && !rule_.suffices(members_of(members))) {
            ++refusals_;
            return;
        }
        best_ = members;
        best_score_ = score;
    }

    [[nodiscard]] bool may_win(const Score& partial, std::size_t last) const {
        if (rule_.linked && !partial.is_linked()) {
            return false;
        }
        if (best_.empty()) {
            return true;
        }
        const auto order = partial.key() <=> best_score_.key();
        return std::is_lt(order) || (std::is_eq(order) && (has_topology_ || last <= best_.back()));
    }

    void extend(Indices& members, const Score& score, Bytes available) {
        const std::size_t missing = rule_.size - members.size();
        if (missing == 0) {
            consider(members, score);
            return;
        }
        for (std::size_t next = members.empty() ? 0 : members.back() + 1;
             next + missing <= pool_.size() && steps_ < max_steps && refusals_ < rule_.max_refusals;
             ++next, ++steps_) {
            const Bytes with_next = available + pool_[next]->available;
            const Bytes at_most = with_next + most_available_from_[next + 1] * (missing - 1);
            const Score grown = with_member(score, members, next);
            if (at_most >= rule_.least_available && may_win(grown, next)) {
                members.push_back(next);
                extend(members, grown, with_next);
                members.pop_back();
            }
        }
    }

    [[nodiscard]] DecidedBy decider() const {
        Indices first(rule_.size);
        std::iota(first.begin(), first.end(), std::size_t{0});
        if (first == best_) {
            return DecidedBy::rank;
        }
        const Score plain = score_of(first);
        if (rule_.suffices && !rule_.suffices(members_of(first))) {
            return DecidedBy::memory;
        }
        if (plain.mixed && !best_score_.mixed) {
            return DecidedBy::same_model;
        }
        if (plain.crosses_sockets() && !best_score_.crosses_sockets() && !best_score_.is_linked()) {
            return DecidedBy::one_socket;
        }
        return plain.distance != best_score_.distance ? DecidedBy::links : DecidedBy::spared_links;
    }

    Pool pool_;
    const GroupRule& rule_;
    bool has_topology_;
    std::vector<int> distances_;  ///< From each GPU to every earlier GPU in the pool.
    /// For each idle GPU, its total closeness to the other idle GPUs.
    std::vector<int> idle_closeness_;
    std::vector<Bytes> most_available_from_;
    Indices best_;
    Score best_score_;
    int steps_ = 0;
    int refusals_ = 0;
};

/// Whether this pool cannot beat `rule.to_beat`. Under the default policy, the upper bound is the
/// pool's best-ranked GPUs with the best possible links.
bool cannot_win(Pool pool, const GroupRule& rule) {
    if (rule.to_beat == nullptr || pool.front()->fit != 0) {
        return false;
    }
    const auto has_links = [](const Candidate* each) { return each->device->links.has_value(); };
    const bool may_be_linked = rule.size == 1 || std::ranges::any_of(pool, has_links);
    const Pool first = pool.first(rule.size);
    return !is_better({{first.begin(), first.end()}, may_be_linked ? 1 : unlinked_factor},
                      *rule.to_beat);
}

}  // namespace

GroupChoice choose_gpus(Pool pool, const GroupRule& rule) {
    if (pool.size() < rule.size || rule.size == 0) {
        return {};
    }
    const auto suffices = [&](Pool members) {
        return (!rule.linked || members.size() == 1) && (!rule.suffices || rule.suffices(members));
    };
    const Pool first = pool.first(rule.size);
    const Score score = score_of_members(first);
    const bool is_large = pool.size() > max_searched;
    const bool rank_decides = !score.mixed && std::ranges::none_of(pool, knows_topology);
    const bool any_will_do = is_large || cannot_win(pool, rule);
    if ((any_will_do || rank_decides) && suffices(first)) {
        return {{first.begin(), first.end()}, is_large || rank_decides ? score.factor() : 0};
    }
    if (Group largest = any_will_do ? with_most_memory(pool, rule.size) : Group{};
        any_will_do && suffices(largest)) {
        const double factor = is_large ? score_of_members(largest).factor() : 0;
        return {std::move(largest), factor, DecidedBy::memory};
    }
    return is_large ? GroupChoice{} : GroupSearch(pool, rule).run();
}

bool is_better(const GroupChoice& choice, const GroupChoice& other) {
    const Group& one = choice.members;
    const Group& rival = other.members;
    if (one.empty() || rival.empty() || one.size() != rival.size()) {
        return !one.empty() && (rival.empty() || one.size() < rival.size());
    }
    const auto key_of = [](const GroupChoice& each) {
        Score score;
        for (const Candidate* member : each.members) {
            score.add(*member);
        }
        return score.key(each.speed_factor);
    };
    if (const auto order = key_of(choice) <=> key_of(other); std::is_neq(order)) {
        return std::is_lt(order);
    }
    return std::lexicographical_compare(one.rbegin(), one.rend(), rival.rbegin(), rival.rend(),
                                        ranks_before);
}

Group with_most_memory(Pool pool, std::size_t size) {
    Group group(pool.begin(), pool.end());
    if (size < group.size()) {
        std::ranges::stable_sort(group, std::greater(), &Candidate::available);
        group.resize(size);
        std::ranges::sort(group, ranks_before);
    }
    return group;
}

bool are_linked(const Device& one, const Device& other) {
    const Link* link = find_link(one, other);
    return link != nullptr && is_direct(*link);
}

}  // namespace berth::placement
