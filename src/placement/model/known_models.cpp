// `berth fit` with no model. docs/models.md has the rules.
//
// Models on this disk are sized as they are, by their default engine. Well-known models are sized
// for llama.cpp, at 4,096 tokens for each sequence unless the caller gives a context. An integrated
// GPU is left out if the machine also has a card.
#include <berth/fit.hpp>

#include "core/device.hpp"
#include "models/known/stored.hpp"
#include "models/known/table.hpp"
#include "models/quant/quantize.hpp"
#include "placement/explain.hpp"
#include "placement/model/best_placement.hpp"

#include <algorithm>
#include <array>

namespace berth {
namespace placement {
namespace {

struct QuantStep {
    std::string_view mix;
    bool may_use_cpu;  ///< On a CPU, types larger than Q4_K_M are too slow to be worth it.
};

constexpr auto usual_quant_steps = std::to_array<QuantStep>(
    {{"Q8_0", false}, {"Q6_K", false}, {"Q5_K_M", false}, {"Q4_K_M", true}, {"Q3_K_M", true}});
constexpr auto packed_quant_steps = std::to_array<QuantStep>({{"MXFP4_MOE", true}});

bool is_on_gpus(Strategy strategy) {
    return strategy <= Strategy::split;
}

class ModelList {
public:
    explicit ModelList(const Inventory& inventory)
        : inventory_(inventory),
          nodes_(devices_by_node(inventory, Policy::fastest, [](const Device& device) {
              return device.usable() || device.status == DeviceStatus::busy;
          })) {
        for (NodeDevices& node : nodes_) {
            // An integrated GPU has more memory than a discrete card, but is far slower.
            const auto is_integrated = [](const Device* gpu) { return draws_on_host(*gpu); };
            if (!std::ranges::all_of(node.gpus, is_integrated)) {
                std::erase_if(node.gpus, is_integrated);
            }
            double on_gpus = 0;
            for (const Device* gpu : node.gpus) {
                on_gpus += available(gpu);
            }
            most_on_gpus_ = std::max(most_on_gpus_, on_gpus);
            most_on_node_ = std::max(most_on_node_, on_gpus + available(node.host));
        }
    }

    /// Chooses the same variant as fit() does.
    [[nodiscard]] std::optional<Variant> best_of(const std::vector<ModelVariant>& variants) const {
        std::vector<std::optional<RankedPlan>> plans;
        std::vector<std::optional<Strategy>> strategies;
        for (const ModelVariant& variant : variants) {
            const auto& best = plans.emplace_back(best_plan(variant));
            strategies.push_back(best ? std::optional(best->plan.strategy) : std::nullopt);
        }
        const auto chosen = choose_variant(variants, strategies);
        if (!chosen) {
            return std::nullopt;
        }
        return with_one_placement(inventory_, variants[*chosen], *plans[*chosen]);
    }

    /// The highest-quality quantisation that fits on the GPUs alone, or else the highest that fits
    /// with the CPU's help.
    [[nodiscard]] std::optional<Variant> best_of(known::TableModel& model,
                                                 const ModelOptions& options) const {
        const auto steps = model.is_packed() ? std::span<const QuantStep>(packed_quant_steps)
                                             : std::span(usual_quant_steps);
        std::optional<Variant> with_cpu;
        for (const QuantStep& step : steps) {
            const bool wants_gpus = with_cpu || !step.may_use_cpu;
            const double least = model.parameters() * quant::fewest_bits(step.mix) / 8;
            if (least > (wants_gpus ? most_on_gpus_ : most_on_node_)) {
                continue;
            }
            const ModelVariant variant = model.variant(step.mix, options);
            const auto best = best_plan(variant);
            if (best && is_on_gpus(best->plan.strategy)) {
                return with_one_placement(inventory_, variant, *best);
            }
            if (best && !wants_gpus) {
                with_cpu = with_one_placement(inventory_, variant, *best);
            }
        }
        return with_cpu;
    }

private:
    static double available(const Device* device) {
        return device != nullptr ? to_double(memory_of(*device, When::now).value_or(Bytes{})) : 0;
    }

    /// Also empty if the requested context is longer than the model was trained for.
    [[nodiscard]] std::optional<RankedPlan> best_plan(const ModelVariant& variant) const {
        const ModelOptions& options = variant.options;
        const auto each =
            options.context.value_or(0) / static_cast<std::uint64_t>(options.parallel);
        if (each > variant.network.longest_sequence().value_or(each)) {
            return std::nullopt;
        }
        SearchResult result = search(*make_rules(variant, options), nodes_);
        return result.best_now() != nullptr ? std::optional(std::move(result.options.front()))
                                            : std::nullopt;
    }

    const Inventory& inventory_;
    std::vector<NodeDevices> nodes_;
    double most_on_gpus_ = 0;
    double most_on_node_ = 0;
};

/// Locally stored models come before the table's. Within each set, models that use the CPU least
/// come first, and then the largest.
bool is_listed_before(const Variant& left, const Variant& right) {
    const auto group = [](const Variant& variant) {
        const Strategy strategy = variant.placements.front().strategy;
        return std::pair(variant.options.quant.has_value(),
                         std::clamp(strategy, Strategy::split, Strategy::layers_on_cpu));
    };
    if (group(left) != group(right)) {
        return group(left) < group(right);
    }
    return left.model.parameters > right.model.parameters;
}

}  // namespace
}  // namespace placement

Fit fit_known_models(const Inventory& inventory, const ModelOptions& options) {
    const ModelOptions used_options = models::checked({.context = options.context,
                                                       .parallel = options.parallel,
                                                       .kv_type = options.kv_type,
                                                       .flash_attention = options.flash_attention});
    const placement::ModelList list(inventory);
    const models::known::StoredModels stored = models::known::read_stored_models(used_options);
    Fit answer{.complete = placement::is_certain(inventory, {}),
               .diagnostics = inventory.diagnostics};
    std::ranges::copy(stored.diagnostics, std::back_inserter(answer.diagnostics));
    const auto add = [&](std::optional<Variant> variant) {
        if (variant) {
            answer.variants.push_back(std::move(*variant));
        }
    };
    for (const auto& variants : stored.models) {
        add(list.best_of(variants));
    }
    models::known::for_each_table_model(
        [&](models::known::TableModel& model) { add(list.best_of(model, used_options)); });
    std::ranges::stable_sort(answer.variants, placement::is_listed_before);
    if (!answer.variants.empty()) {
        answer.best = 0;
    }
    return answer;
}

}  // namespace berth
