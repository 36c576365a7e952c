#include "placement/groups.hpp"

#include "core/device.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace berth::placement {
namespace {

/// Limits the group sizes tried. Only GPUs that all share one host's memory can reach this limit.
constexpr std::size_t max_sizes_tried = 128;

struct GroupMemory {
    Bytes total;
    bool host_suffices = false;
};

/// Host memory counts only once, however many GPUs share it.
GroupMemory group_memory_of(Pool members, const GroupSizes& sizes) {
    Bytes own;
    Bytes shared;
    Bytes most_of_one;
    std::uint64_t sharers = 0;
    for (const Candidate* member : members) {
        if (member->integrated && draws_on_host(*member->device)) {
            shared = shared + member->available;
            most_of_one = std::max(most_of_one, member->available);
            ++sharers;
        } else {
            own = own + member->available;
        }
    }
    const Bytes host = sizes.host_available.value_or(most_of_one);
    return {own + std::min(shared, host), sizes.vram * sharers <= host};
}

/// The fewest GPUs that have `total_vram` together. Exceeds the pool's size if there are too few.
std::size_t fewest_for(Pool pool, Bytes total_vram) {
    std::vector<Bytes> sizes;
    sizes.reserve(pool.size());
    for (const Candidate* each : pool) {
        sizes.push_back(each->available);
    }
    std::ranges::sort(sizes, std::greater());
    Bytes sum;
    for (std::size_t count = 0; count < sizes.size(); ++count) {
        sum = sum + sizes[count];
        if (sum >= total_vram) {
            return count + 1;
        }
    }
    return sizes.size() + 1;
}

/// The search on one node.
class NodeSearch {
public:
    /// `on_node` is sorted, best first.
    NodeSearch(std::span<const Candidate> on_node, const Requirement& need, const Filter& filter,
               const GroupChoice& best_so_far)
        : on_node_(on_node),
          best_so_far_(best_so_far),
          need_(need),
          sizes_{.count = static_cast<std::size_t>(need.count.value_or(0)),
                 .vram = need.vram.value_or(Bytes{}),
                 .total_vram = need.total_vram.value_or(Bytes{}),
                 .linked = need.linked} {
        const auto sharer = std::ranges::find(on_node, true, &Candidate::integrated);
        const auto host =
            sharer != on_node.end() ? filter.host_available(*sharer->device) : std::nullopt;
        if (host) {
            sizes_.host_available = *host - need.ram.value_or(Bytes{});
        }
    }

    GroupChoice run() {
        Group pool;
        pool.reserve(on_node_.size());
        // A single device needs no common accelerator, and may be a MIG slice.
        if (sizes_.count <= 1) {
            for (const Candidate& each : on_node_) {
                pool.push_back(&each);
            }
            GroupSizes alone = sizes_;
            alone.count = 1;
            if (GroupChoice choice = choose_from(pool, alone);
                !choice.members.empty() || sizes_.count == 1) {
                return choice;
            }
        }
        GroupChoice best;
        Group previous;
        for (const Accelerator accelerator : accelerators()) {
            pool.clear();
            for (const Candidate& each : on_node_) {
                if (each.device->reachable_by(accelerator) && !is_mig_slice(*each.device)) {
                    pool.push_back(&each);
                }
            }
            if (pool == previous) {
                continue;
            }
            largest_pool_ = std::max(largest_pool_, pool.size());
            if (GroupChoice choice = choose_from(pool, sizes_); is_better(choice, best)) {
                best = std::move(choice);
            }
            previous.swap(pool);
        }
        return best;
    }

    /// The most memory in any pool that had no sufficient group.
    [[nodiscard]] Bytes largest_total() const { return largest_total_; }

    [[nodiscard]] std::string shortfall() const {
        const std::size_t count = sizes_.count;
        if (largest_pool_ == 0 && count > 1) {
            return "has no known accelerator, and the GPUs of a group need one in common";
        }
        if (largest_pool_ < count && count > 1) {
            return text::concat("its node has ", text::counted(largest_pool_, "suitable GPU"),
                                " with one accelerator in common, needs ", std::to_string(count));
        }
        if (largest_total_ < sizes_.total_vram) {
            const auto [has, needs] = contrast(largest_total_, sizes_.total_vram);
            const std::string which = count == 0 ? "GPUs" : "best " + text::counted(count, "GPU");
            return text::concat("its node has ", has, " available on its ", which, ", needs ",
                                needs);
        }
        if (sizes_.linked && count != 1) {
            return "no group of suitable GPUs is known to be connected by NVLink or XGMI";
        }
        return "its node's GPUs share the host's memory, which is too little for the whole need";
    }

private:
    [[nodiscard]] std::vector<Accelerator> accelerators() const {
        if (need_.accelerator) {
            return {*need_.accelerator};
        }
        std::vector<Accelerator> found;
        for (const Candidate& each : on_node_) {
            for (const Accelerator accelerator : each.device->accelerators) {
                add_once(found, accelerator);
            }
        }
        return found;
    }

    GroupChoice choose_from(Pool pool, const GroupSizes& sizes) {
        GroupChoice choice = choose_by_size(pool, sizes, &best_so_far_);
        if (choice.members.empty() && pool.size() >= sizes.count) {
            const Group largest =
                with_most_memory(pool, sizes.count == 0 ? pool.size() : sizes.count);
            largest_total_ = std::max(largest_total_, group_memory_of(largest, sizes).total);
        }
        return choice;
    }

    std::span<const Candidate> on_node_;
    const GroupChoice& best_so_far_;
    const Requirement& need_;
    GroupSizes sizes_;
    std::size_t largest_pool_ = 0;
    Bytes largest_total_;
};

/// Groups the candidates by node, and returns the end index of each node's range.
std::vector<std::size_t> gather_by_node(std::vector<Candidate>& candidates) {
    std::unordered_map<std::string_view, std::size_t> numbers;
    std::vector<std::size_t> node_of;
    std::vector<std::size_t> ends;
    node_of.reserve(candidates.size());
    const std::string* previous = nullptr;
    for (const Candidate& each : candidates) {
        const bool same_node = previous != nullptr && *previous == each.device->node;
        previous = &each.device->node;
        node_of.push_back(same_node ? node_of.back()
                                    : numbers.try_emplace(*previous, numbers.size()).first->second);
        ends.resize(numbers.size());
        ++ends[node_of.back()];
    }
    std::size_t start = 0;
    for (std::size_t& place : ends) {
        start += std::exchange(place, start);
    }
    const std::vector<Candidate> scattered = candidates;
    for (std::size_t index = 0; index < scattered.size(); ++index) {
        candidates[ends[node_of[index]]++] = scattered[index];
    }
    return ends;
}

}  // namespace

GroupChoice choose_by_size(Pool pool, const GroupSizes& sizes, const GroupChoice* to_beat) {
    const std::size_t fewest = sizes.total_vram != Bytes{} ? fewest_for(pool, sizes.total_vram) : 1;
    const std::size_t first = std::max(sizes.count, fewest);
    const std::size_t last =
        std::min(sizes.count != 0 ? sizes.count : first + max_sizes_tried, pool.size());
    const auto suffices = [&](Pool members) {
        const GroupMemory memory = group_memory_of(members, sizes);
        return memory.host_suffices && memory.total >= sizes.total_vram;
    };
    GroupRule rule{.linked = sizes.linked,
                   .suffices = suffices,
                   .least_available = sizes.total_vram,
                   .to_beat = to_beat};
    for (rule.size = first; rule.size <= last; ++rule.size) {
        if (GroupChoice choice = choose_gpus(pool, rule); !choice.members.empty()) {
            return choice;
        }
    }
    return {};
}

Chosen choose_one(std::vector<Candidate>& candidates) {
    const Device& best = *candidates.front().device;
    GroupChoice choice{.members = {candidates.data()}};
    // Links only decide among the GPUs of a node.
    if (best.links) {
        Group pool;
        for (const Candidate& each : candidates) {
            if (each.device->node == best.node) {
                pool.push_back(&each);
            }
        }
        std::ranges::sort(pool, [](const auto* left, const auto* right) { return *left < *right; });
        choice = choose_gpus(pool, {});
    }
    Chosen chosen{{*choice.members.front()}, choice.decided_by};
    candidates.erase(candidates.begin() + (choice.members.front() - candidates.data()));
    return chosen;
}

Chosen choose_group(std::vector<Candidate>& candidates, const Requirement& need,
                    const Filter& filter, NearMisses& near_misses,
                    std::vector<Rejection>& rejected) {
    GroupChoice best;
    std::vector<const Candidate*> viable;
    std::size_t start = 0;
    for (const std::size_t end : gather_by_node(candidates)) {
        const auto on_node = std::span(candidates).subspan(start, end - start);
        start = end;
        std::sort(on_node.begin(), on_node.end());
        NodeSearch search(on_node, need, filter, best);
        GroupChoice choice = search.run();
        near_misses.note_total(search.largest_total());
        const std::string shortfall = choice.members.empty() ? search.shortfall() : "";
        for (const Candidate& each : on_node) {
            if (choice.members.empty()) {
                rejected.push_back(reject(*each.device, {shortfall}));
            } else {
                viable.push_back(&each);
            }
        }
        if (is_better(choice, best)) {
            best = std::move(choice);
        }
    }

    // Both lists are in address order.
    std::vector<Candidate> chosen;
    std::vector<Candidate> others;
    others.reserve(viable.size());
    for (const Candidate* each : viable) {
        const bool is_chosen =
            chosen.size() < best.members.size() && best.members[chosen.size()] == each;
        (is_chosen ? chosen : others).push_back(*each);
    }
    candidates = std::move(others);
    return {std::move(chosen), best.decided_by};
}

}  // namespace berth::placement
