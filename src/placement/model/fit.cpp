#include <berth/fit.hpp>

#include "core/device.hpp"
#include "models/memory/speed.hpp"
#include "placement/explain.hpp"
#include "placement/model/advice.hpp"
#include "placement/model/best_placement.hpp"
#include "placement/model/limits.hpp"
#include "placement/pinning.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

#include <algorithm>
#include <cmath>

namespace berth {
namespace placement {
namespace {

constexpr std::size_t max_placements = 20;

PlacedPart placed(const Device& device, const Part& part) {
    PlacedPart result{.id = device.id,
                      .layers = part.layers,
                      .weights_bytes = to_bytes(part.weights),
                      .kv_cache_bytes = to_bytes(part.cache),
                      .compute_bytes = to_bytes(part.compute),
                      .available_bytes = memory_of(device, When::now),
                      .idle_bytes = memory_of(device, When::idle),
                      .gradients_bytes = to_bytes(part.gradients),
                      .optimizer_bytes = to_bytes(part.optimizer)};
    result.bytes = to_bytes(part.total());
    result.overhead_bytes =
        result.bytes - result.weights_bytes - result.kv_cache_bytes - result.compute_bytes;
    return result;
}

void set_speeds(Placement& placement, const models::Speeds& speeds) {
    const auto rounded = [](std::optional<double> speed) {
        return speed ? std::optional(std::round(*speed * 100) / 100) : std::nullopt;
    };
    placement.tokens_per_second = rounded(speeds.likely);
    placement.least_tokens_per_second = rounded(speeds.least);
    placement.most_tokens_per_second = rounded(speeds.most);
    placement.full_context_tokens_per_second = rounded(speeds.full_context);
    placement.prompt_tokens_per_second = rounded(speeds.prompt);
}

Placement to_placement(const Inventory& inventory, const ModelVariant& source, const Rules& rules,
                       const RankedPlan& option) {
    const Plan& plan = option.plan;
    Placement result{.node = plan.lead().node,
                     .strategy = plan.strategy,
                     .fits_now = option.fits_now,
                     .fits_when_idle = true};
    const When when = option.fits_now ? When::now : When::idle;
    if (source.options.train) {
        result.max_sequence = max_sequence(source, plan, when);
    } else {
        result.max_context = max_context(source, plan, when);
    }
    if (rules.has_batches()) {
        const auto sequences = static_cast<std::uint64_t>(source.options.parallel);
        result.max_batch = max_batch(source, plan, when);
        result.max_sequence =
            result.max_context ? *result.max_context / sequences : result.max_sequence;
    }
    Resolution pinned;
    for (std::size_t index = 0; index < plan.gpus.size(); ++index) {
        result.devices.push_back(placed(*plan.gpus[index], plan.parts[index]));
        pinned.devices.push_back(*plan.gpus[index]);
    }
    if (plan.runs_on_cpu()) {
        result.devices.push_back(placed(*plan.host, plan.host_part));
    } else if (plan.host != nullptr) {
        result.host = placed(*plan.host, plan.host_part);
    }
    if (plan.gpus.empty()) {
        pinned.devices.push_back(*plan.host);
    }
    if (rules.estimates_speed() && !source.network.embeds) {
        set_speeds(result, models::estimate_speeds(source, plan));
    }
    pin(pinned, inventory, {});
    result.environment = std::move(pinned.environment);
    rules.write_command(plan, result);
    return result;
}

Variant describe_variant(const ModelVariant& source) {
    const Network& network = source.network;
    Variant variant{.model = network.facts,
                    .options = source.options,
                    .memory = {.weights_bytes = to_bytes(network.weights())},
                    .accuracy = network.accuracy,
                    .assumptions = network.notes};
    variant.assumptions.insert(variant.assumptions.end(), source.header.notes.begin(),
                               source.header.notes.end());
    return variant;
}

/// If no node can hold even the weights, the answer is "no" although the rest cannot be sized.
void evaluate_by_weights(Variant& variant, const Network& network,
                         std::span<const NodeDevices> nodes) {
    variant.reason = "berth can size only its weights, so it is unknown whether it fits";
    Bytes most;
    for (const NodeDevices& node : nodes) {
        Devices devices = node.gpus;
        if (node.host != nullptr) {
            devices.push_back(node.host);
        }
        Bytes sum;
        for (const Device* device : devices) {
            sum = sum + memory_of(*device, When::now).value_or(Bytes{UINT64_MAX});
        }
        most = std::max(most, sum);
    }
    const Bytes least = to_bytes(network.weights() - network.narrowable);
    if (least <= most) {
        variant.hints.emplace_back(how_to_run_unsized);
    } else {
        variant.fits = false;
        variant.short_by_bytes = least - most;
        variant.reason = text::format("its weights alone are {} more than any node has available",
                                      to_string(*variant.short_by_bytes));
    }
}

const Device* of_unknown_memory(const Rules& rules, const SearchResult& result,
                                std::span<const NodeDevices> nodes) {
    for (const RankedPlan& option : result.options) {
        if (const Device* unread = unread_device(option.plan)) {
            return unread;
        }
    }
    for (const NodeDevices& node : nodes) {
        if (node.host != nullptr && node.may_run_on_cpu && !rules.room(*node.host, When::idle)) {
            return node.host;
        }
        for (const Device* gpu : node.gpus) {
            if (rules.can_use(*gpu) && !rules.room(*gpu, When::now) &&
                rules.room(*gpu, When::idle).value_or(rules.whole().total()) >=
                    rules.whole().total()) {
                return gpu;
            }
        }
    }
    return nullptr;
}

bool has_gpus(std::span<const NodeDevices> nodes) {
    return std::ranges::any_of(nodes, [](const NodeDevices& node) { return !node.gpus.empty(); });
}

/// vLLM counts context per request, so its users may expect --context to do the same.
void warn_of_short_sequences(Variant& variant) {
    constexpr std::uint64_t short_sequence = 1024;
    const auto sequences = static_cast<std::uint64_t>(variant.options.parallel);
    const std::uint64_t context = variant.options.context.value_or(0);
    const std::uint64_t each = context / sequences;
    if (sequences > 1 && variant.model.kind == ModelKind::generator &&
        each < std::min(short_sequence, variant.model.trained_context.value_or(0))) {
        variant.warnings.push_back(
            text::format("--context is shared by all sequences, so each has {} tokens; --context "
                         "{} gives each {}",
                         each, context * sequences, context));
    }
}

void evaluate(Variant& variant, const ModelVariant& source, const Inventory& inventory,
              std::span<const NodeDevices> nodes) {
    const auto rules = make_rules(source, source.options);
    variant.memory = rules->memory();
    const bool with_gpus = std::ranges::any_of(nodes, [&](const NodeDevices& node) {
        return std::ranges::any_of(node.gpus,
                                   [&](const Device* gpu) { return rules->can_use(*gpu); });
    });
    std::ranges::move(rules->assumptions(with_gpus), std::back_inserter(variant.assumptions));

    const SearchResult result = search(*rules, nodes);
    for (const RankedPlan& option :
         std::span(result.options).first(std::min(result.options.size(), max_placements))) {
        variant.placements.push_back(to_placement(inventory, source, *rules, option));
    }
    const Plan* nearest = result.nearest ? &result.nearest->plan : nullptr;
    const Plan* shown = result.options.empty() ? nearest : &result.options.front().plan;
    variant.warnings = rules->warnings(shown);
    warn_of_short_sequences(variant);
    for (const Runtime& runtime : inventory.runtimes) {
        const auto warning = rules->warn_of(runtime);
        if (warning && (shown == nullptr || runtime.node == shown->lead().node)) {
            add_once(variant.warnings, *warning);
        }
    }
    variant.assumed_calls = rules->assumed_calls(shown);
    variant.hints = advise(source, result, nodes);
    if (const Plan* best = result.best_now()) {
        variant.fits = true;
        variant.reason = "it fits " + describe(*best);
        if (const std::string step = rules->next_step(*best); !step.empty()) {
            variant.hints.insert(variant.hints.begin(), step);
        }
    } else if (const Device* unknown = of_unknown_memory(*rules, result, nodes)) {
        variant.reason = text::format("the available memory of {} is unknown", label(*unknown));
    } else if (shown == nullptr && !has_gpus(nodes)) {
        variant.fits = false;
        variant.reason = "there is no usable GPU" + rules->why_not_on_cpu();
        variant.hints.emplace_back(
            R"(to plan for a GPU that is not here, add --assume "RTX 4090")");
    } else {
        variant.fits = false;
        variant.reason = explain_miss(source, result);
        if (const Plan* idle = best_when_idle(result)) {
            // The first hint would repeat the new reason, so replace it.
            variant.hints.front() = "right now, " + variant.reason;
            variant.reason = "it fits when idle, " + describe(*idle);
        }
        if (result.nearest) {
            variant.short_by_bytes = to_bytes(result.nearest->lacking);
        }
    }
}

}  // namespace

Variant with_one_placement(const Inventory& inventory, const ModelVariant& source,
                           const RankedPlan& option) {
    const auto rules = make_rules(source, source.options);
    Variant variant = describe_variant(source);
    variant.memory = rules->memory();
    std::ranges::move(rules->assumptions(!option.plan.gpus.empty()),
                      std::back_inserter(variant.assumptions));
    variant.fits = true;
    variant.placements.push_back(to_placement(inventory, source, *rules, option));
    variant.reason = "it fits " + describe(option.plan);
    variant.warnings = rules->warnings(&option.plan);
    return variant;
}

}  // namespace placement

Fit fit(const Inventory& inventory, const Model& model) {
    const models::Contents& contents = models::Contents::of(model);
    if (contents.absence) {
        throw Error(*contents.absence);
    }
    const auto nodes =
        placement::devices_by_node(inventory, Policy::fastest, [](const Device& device) {
            return device.usable() || device.status == DeviceStatus::busy;
        });
    Fit answer{.complete = placement::is_certain(inventory, {}),
               .diagnostics = inventory.diagnostics};
    std::ranges::copy(contents.diagnostics, std::back_inserter(answer.diagnostics));
    std::vector<std::optional<Strategy>> strategies;
    for (const models::ModelVariant& source : contents.variants) {
        Variant& variant = answer.variants.emplace_back(placement::describe_variant(source));
        if (placement::is_draft_model(source, contents.variants)) {
            answer.diagnostics.push_back(
                {"model", Level::warning, "model_files",
                 variant.model.reference + " has under half the parameters of the largest variant, "
                                           "so it is never chosen automatically",
                 "to run it, name it explicitly"});
        }
        if (variant.accuracy == Accuracy::unknown) {
            placement::evaluate_by_weights(variant, source.network, nodes);
        } else {
            placement::evaluate(variant, source, inventory, nodes);
        }
        strategies.push_back(variant.fits == true ? std::optional(variant.placements[0].strategy)
                                                  : std::nullopt);
    }
    answer.best = placement::choose_variant(contents.variants, strategies);
    return answer;
}

}  // namespace berth
