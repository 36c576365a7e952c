#include "placement/model/search.hpp"

#include "core/device.hpp"
#include "models/readers/names.hpp"
#include "placement/chooser.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

namespace berth::placement {
namespace {

/// llama.cpp's own limit.
constexpr std::size_t most_gpus = 16;

/// The limit for each number of GPUs. The group with the most memory is always tried too.
constexpr int max_plans_tried = 256;

/// A GPU that shares host memory is often large but slow, so it ranks after a split over discrete
/// GPUs.
bool is_on_shared_memory(const Plan& plan) {
    return plan.strategy == Strategy::one_gpu && draws_on_host(plan.lead());
}

auto order_of(const RankedPlan& option) {
    const Plan& plan = option.plan;
    const double left_to_cpu = plan.gpus.empty() ? 0 : plan.host_part.read;
    const bool shared = is_on_shared_memory(plan);
    return std::tuple(!option.fits_now, shared ? Strategy::split : plan.strategy, shared,
                      left_to_cpu, plan.gpus.size());
}

bool is_better(const RankedPlan& left, const RankedPlan& right) {
    return order_of(left) != order_of(right) ? order_of(left) < order_of(right)
                                             : left.rank < right.rank;
}

void keep_nearer(std::optional<SearchResult::Miss>& kept, const Plan& plan, double lacking) {
    if (!kept || lacking < kept->lacking) {
        kept = {plan, lacking};
    }
}

class ModelSearch {
public:
    ModelSearch(const Rules& rules, const Requirement& need)
        : rules_(rules),
          need_(need),
          count_(need.count ? need.count : rules.count),
          least_needed_(std::max(rules.whole().read, rules.whole().cache)) {}

    void visit(const NodeDevices& node) {
        node_ = &node;
        const auto first = static_cast<std::ptrdiff_t>(result_.options.size());
        const auto has_gpu_plan = [&](bool now) {
            return std::any_of(result_.options.begin() + first, result_.options.end(),
                               [&](const RankedPlan& each) {
                                   return (each.fits_now || !now) &&
                                          !is_on_shared_memory(each.plan);
                               });
        };
        Devices gpus = node.gpus;
        std::erase_if(gpus, [&](const Device* gpu) { return !rules_.can_use(*gpu); });
        for (const Device* gpu : gpus) {
            if (!attempt(Strategy::one_gpu, {gpu}, When::now)) {
                attempt(Strategy::one_gpu, {gpu}, When::idle);
            }
        }
        if (!has_gpu_plan(true) && !split(gpus, When::now)) {
            if (!has_gpu_plan(false)) {
                split(gpus, When::idle);
            }
            if (node.may_offload && !offload(gpus, When::now) && !has_gpu_plan(false)) {
                offload(gpus, When::idle);
            }
        }
        if (node.host != nullptr && node.may_run_on_cpu && !attempt(Strategy::cpu, {}, When::now)) {
            attempt(Strategy::cpu, {}, When::idle);
        }
    }

    SearchResult finish() {
        std::ranges::stable_sort(result_.options, is_better);
        spare_linked_gpus();
        return std::move(result_);
    }

private:
    /// If the best node has several equally good single GPUs, choose_gpus() picks among them.
    void spare_linked_gpus() {
        const Plan* best = result_.best_now();
        if (best == nullptr || best->strategy != Strategy::one_gpu) {
            return;
        }
        std::vector<RankedPlan>& options = result_.options;
        Group pool;
        for (const RankedPlan& each : options) {
            if (order_of(each) == order_of(options.front()) &&
                each.plan.lead().node == best->lead().node) {
                pool.push_back(&each.rank);
            }
        }
        const Candidate* winner = choose_gpus(pool, {}).members.front();
        const auto option = std::ranges::find_if(
            options, [&](const RankedPlan& each) { return &each.rank == winner; });
        std::rotate(options.begin(), option, option + 1);
    }

    [[nodiscard]] double room(const Device* gpu, When when) const {
        return rules_.room(*gpu, when).value_or(0);
    }

    [[nodiscard]] double total_room(const Devices& gpus, When when) const {
        return std::accumulate(gpus.begin(), gpus.end(), 0.0, [&](double sum, const Device* gpu) {
            return sum + room(gpu, when);
        });
    }

    /// The GPUs that one process can use together, best first, for each accelerator.
    [[nodiscard]] std::map<Accelerator, Devices> by_accelerator(const Devices& gpus,
                                                                When when) const {
        std::map<Accelerator, Devices> found;
        for (const Device* gpu : gpus) {
            if (!is_mig_slice(*gpu) && !draws_on_host(*gpu) && room(gpu, when) > 0) {
                found[need_.accelerator.value_or(gpu->accelerators.front())].push_back(gpu);
            }
        }
        return found;
    }

    [[nodiscard]] Devices with_most_memory(Devices pool, std::size_t count, When when) const {
        std::ranges::stable_sort(pool, std::greater(),
                                 [&](const Device* gpu) { return room(gpu, when); });
        pool.resize(std::min(count, pool.size()));
        return pool;
    }

    /// Finds the best group among those with the fewest GPUs that hold the model.
    bool split(const Devices& gpus, When when) {
        bool found = false;
        for (const auto& [accelerator, pool] : by_accelerator(gpus, when)) {
            const std::size_t most = std::min(pool.size(), most_gpus);
            for (std::size_t count = 2; count <= most; ++count) {
                if (count_ && std::cmp_not_equal(count, *count_)) {
                    continue;
                }
                const Devices largest = with_most_memory(pool, count, when);
                // Skip counts that cannot fit, except the largest usable one, which is reported as
                // a miss.
                const bool is_most = count_ || count == most || count == std::bit_floor(most);
                if (!is_most && total_room(largest, when) < least_needed_) {
                    continue;
                }
                if ((need_.linked || fitting_plan(Strategy::split, largest, when)) &&
                    split_over(pool, count, when)) {
                    found = true;
                    break;
                }
            }
        }
        return found;
    }

    bool split_over(const Devices& gpus, std::size_t count, When when) {
        std::vector<Candidate> candidates;
        for (const Device* gpu : gpus) {
            const Occupancy idle{.available = memory_of(*gpu, When::idle)};
            candidates.emplace_back(*gpu, need_.policy,
                                    when == When::now ? occupancy_of(*gpu) : idle);
        }
        std::sort(candidates.begin(), candidates.end());
        Group pool;
        for (const Candidate& candidate : candidates) {
            pool.push_back(&candidate);
        }
        const auto devices_in = [](Pool members) {
            Devices devices;
            std::ranges::transform(members, std::back_inserter(devices), &Candidate::device);
            return devices;
        };
        const auto holds_model = [&](Pool members) {
            return fitting_plan(Strategy::split, devices_in(members), when).has_value();
        };
        const GroupChoice choice = choose_gpus(pool, {.size = count,
                                                      .linked = need_.linked,
                                                      .suffices = holds_model,
                                                      .least_available = to_bytes(least_needed_),
                                                      .max_refusals = max_plans_tried});
        if (choice.members.empty() || !attempt(Strategy::split, devices_in(choice.members), when)) {
            return false;
        }
        result_.options.back().rank.speed *= choice.speed_factor;
        return true;
    }

    [[nodiscard]] bool holds_alone(const Device* gpu, When when) const {
        const auto plan = rules_.arrange({.gpus = {gpu}, .host = node_->host}, when);
        return plan && rules_.fits(*plan, when);
    }

    bool offload(const Devices& gpus, When when) {
        std::vector<Devices> groups;
        const auto count = count_ ? static_cast<std::size_t>(*count_) : most_gpus;
        for (const auto& [accelerator, pool] : by_accelerator(gpus, when)) {
            groups.push_back(with_most_memory(pool, std::min(count, most_gpus), when));
        }
        for (const Device* gpu : gpus) {
            if ((is_mig_slice(*gpu) || draws_on_host(*gpu)) && !holds_alone(gpu, when)) {
                groups.push_back({gpu});
            }
        }
        bool found = false;
        for (const Devices& group : groups) {
            if (attempt(Strategy::experts_on_cpu, group, when) ||
                attempt(Strategy::layers_on_cpu, group, when)) {
                found = true;
            }
        }
        return found;
    }

    [[nodiscard]] bool suits_need(const Plan& plan) const {
        Bytes available;
        for (const Device* gpu : plan.gpus) {
            available = available + gpu->memory.available_bytes.value_or(Bytes{});
            const auto is_joined = [&](const Device* other) {
                return other == gpu || are_linked(*gpu, *other);
            };
            if (need_.linked && !std::ranges::all_of(plan.gpus, is_joined)) {
                return false;
            }
        }
        const bool counted = !count_ || plan.gpus.empty() || std::ssize(plan.gpus) == *count_;
        return counted && available >= need_.total_vram.value_or(Bytes{});
    }

    /// Adds the plan and returns true if it fits.
    bool attempt(Strategy strategy, Devices gpus, When when) {
        std::optional<Plan> plan = fitting_plan(strategy, std::move(gpus), when);
        if (plan) {
            result_.options.emplace_back(std::move(*plan), when, need_.policy);
        }
        return plan.has_value();
    }

    /// A plan that does not fit is recorded as a miss.
    std::optional<Plan> fitting_plan(Strategy strategy, Devices gpus, When when) {
        // Use the driver's order, because some visibility variables cannot reorder GPUs.
        std::ranges::sort(gpus, {}, [](const Device* gpu) {
            return std::tie(gpu->driver_index, gpu->pci, gpu->id);
        });
        std::optional<Plan> plan = rules_.arrange(
            {.strategy = strategy, .gpus = std::move(gpus), .host = node_->host}, when);
        if (!plan || !suits_need(*plan)) {
            return std::nullopt;
        }
        // The job's own RAM comes on top of the model's.
        Plan with_ram = *plan;
        with_ram.host_part.overhead += to_double(need_.ram.value_or(Bytes{}));
        const std::optional<double> lacking = rules_.shortfall(with_ram, when);
        if (lacking != 0.0) {
            if (when == When::now) {
                note_miss(*plan, lacking);
            }
            return std::nullopt;
        }
        return plan;
    }

    void note_miss(const Plan& plan, std::optional<double> lacking) {
        if (lacking) {
            keep_nearer(result_.nearest, plan, *lacking);
            if (!plan.runs_on_cpu()) {
                keep_nearer(result_.nearest_on_gpus, plan, *lacking);
            }
            return;
        }
        Plan gpus_alone = plan;
        gpus_alone.strategy = Strategy::split;
        if (!result_.needs_host && !plan.gpus.empty() && rules_.fits(gpus_alone, When::now)) {
            result_.needs_host = plan;
        }
    }

    const Rules& rules_;
    const Requirement& need_;
    std::optional<int> count_;
    double
        least_needed_;  ///< A lower bound for any split: the weights read per token, or the cache.
    const NodeDevices* node_ = nullptr;
    SearchResult result_;
};

}  // namespace

RankedPlan::RankedPlan(Plan arranged, When when, Policy policy)
    : plan(std::move(arranged)), fits_now(when == When::now), rank(plan.lead(), policy) {
    for (const Device* gpu : plan.gpus) {
        rank = std::max(rank, Candidate(*gpu, policy));
    }
    rank.speed = tokens_per_second(plan).value_or(0) * rank.discount;
}

std::vector<NodeDevices> devices_by_node(const Inventory& inventory, Policy policy,
                                         const std::function<bool(const Device&)>& may_use) {
    std::map<std::string_view, NodeDevices> by_node;
    for (const Device& device : inventory.devices) {
        if (is_cpu(device)) {
            NodeDevices& node = by_node[device.node];
            node.host = &device;
            node.may_run_on_cpu = may_use(device);
        } else if (is_gpu(device) && may_use(device)) {
            by_node[device.node].gpus.push_back(&device);
        }
    }
    std::vector<NodeDevices> nodes;
    nodes.reserve(by_node.size());
    for (auto& [name, node] : by_node) {
        std::ranges::sort(node.gpus, [&](const Device* left, const Device* right) {
            return Candidate(*left, policy) < Candidate(*right, policy);
        });
        nodes.push_back(std::move(node));
    }
    return nodes;
}

SearchResult search(const Rules& rules, std::span<const NodeDevices> nodes,
                    const Requirement& need) {
    ModelSearch search(rules, need);
    for (const NodeDevices& node : nodes) {
        search.visit(node);
    }
    return search.finish();
}

bool is_draft_model(const ModelVariant& variant, std::span<const ModelVariant> variants) {
    const Header& header = variant.header;
    return std::ranges::any_of(variants, [&](const ModelVariant& other) {
        // A folder may hold unrelated models, so there a draft must also be named after the large
        // model.
        return header.format == Format::gguf && other.header.format == Format::gguf &&
               variant.network.facts.parameters < other.network.facts.parameters / 2 &&
               (!header.repository.empty() ||
                readers::is_named_after(header.model.path, other.header.model.path));
    });
}

std::optional<std::size_t> choose_variant(std::span<const ModelVariant> variants,
                                          std::span<const std::optional<Strategy>> strategies) {
    // Quality drops fast below 3 bits per weight, and barely improves above Q8_0. On a CPU, types
    // larger than Q4_K_M are too slow to be worth it.
    struct Class {
        Strategy worst;
        double fewest_bits;
        double most_bits;
    };
    constexpr auto classes = std::to_array<Class>({{Strategy::split, 3, 9},
                                                   {Strategy::experts_on_cpu, 3, 5.2},
                                                   {Strategy::split, 0, 9},
                                                   {Strategy::cpu, 0, 5.2}});
    for (const Class& each : classes) {
        std::optional<std::size_t> chosen;
        for (std::size_t index = 0; index < variants.size(); ++index) {
            const double bits = variants[index].network.bits_per_weight();
            const bool belongs = strategies[index] && strategies[index] <= each.worst &&
                                 bits >= each.fewest_bits &&
                                 !is_draft_model(variants[index], variants);
            if (belongs && (!chosen || bits <= each.most_bits)) {
                chosen = index;
            }
        }
        if (chosen) {
            return chosen;
        }
    }
    return std::nullopt;
}

}  // namespace berth::placement
