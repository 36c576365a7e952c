#include "placement/model/choose.hpp"

#include "core/device.hpp"
#include "placement/filter.hpp"
#include "placement/model/advice.hpp"
#include "placement/selector.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <unordered_set>

namespace berth::placement {
namespace {

using DeviceSet = std::unordered_set<const Device*>;

/// An Ollama server reports its models, but not its hardware.
bool is_ollama_server(const Device& device) {
    return device.location == Location::network && !device.memory.total_bytes &&
           !device.memory.available_bytes && holds(device.runtimes, "ollama");
}

std::string full_name(std::string_view name) {
    std::string full = text::lower(text::trim(name));
    for (const std::string_view prefix : {"registry.ollama.ai/", "library/"}) {
        full.erase(0, full.starts_with(prefix) ? prefix.size() : 0);
    }
    return full.find(':', full.rfind('/') + 1) == std::string::npos ? full + ":latest" : full;
}

std::unordered_set<std::string_view> nodes_holding(const Inventory& inventory, const Model& model) {
    std::unordered_set<std::string_view> nodes;
    const auto name = models::ollama_name(model.reference());
    if (!name) {
        return nodes;
    }
    const std::string wanted = full_name(*name);
    const auto is_it = [&](const RuntimeModel& each) { return full_name(each.name) == wanted; };
    for (const Runtime& runtime : inventory.runtimes) {
        if (runtime.name == "ollama" && runtime.models &&
            std::ranges::any_of(*runtime.models, is_it)) {
            nodes.insert(runtime.node);
        }
    }
    return nodes;
}

/// The CPU may run part of a model unless `exclude` names it.
std::vector<NodeDevices> nodes_for(const std::vector<Candidate>& candidates,
                                   const Inventory& inventory, const Requirement& need) {
    DeviceSet allowed;
    for (const Candidate& candidate : candidates) {
        allowed.insert(candidate.device);
    }
    DeviceSet excluded;
    for (const std::string& selector : need.exclude) {
        std::ranges::copy(select(inventory, selector), std::inserter(excluded, excluded.end()));
    }
    auto nodes = devices_by_node(inventory, need.policy,
                                 [&](const Device& device) { return allowed.contains(&device); });
    for (NodeDevices& node : nodes) {
        node.may_offload = !excluded.contains(node.host);
    }
    return nodes;
}

struct VariantSearch {
    const ModelVariant* variant = nullptr;  ///< The variant to run, or else the smallest.
    std::unique_ptr<Rules> rules{};
    SearchResult result{};
};

VariantSearch search_variants(std::span<const ModelVariant> variants,
                              std::span<const NodeDevices> nodes, const Requirement& need) {
    std::vector<VariantSearch> searches;
    std::vector<std::optional<Strategy>> strategies;
    for (const ModelVariant& variant : variants) {
        VariantSearch& found = searches.emplace_back(VariantSearch{.variant = &variant});
        if (variant.network.accuracy != Accuracy::unknown) {
            found.rules = make_rules(variant, variant.options);
            found.result = search(*found.rules, nodes, need);
        }
        const Plan* best = found.result.best_now();
        strategies.push_back(best != nullptr ? std::optional(best->strategy) : std::nullopt);
    }
    if (searches.empty()) {
        return {};
    }
    const auto smallest = std::ranges::find_if(
        variants, [&](const ModelVariant& each) { return !is_draft_model(each, variants); });
    const auto fallback = static_cast<std::size_t>(smallest - variants.begin());
    return std::move(searches[choose_variant(variants, strategies).value_or(fallback)]);
}

std::string reason_against(const Device& device, const VariantSearch& found) {
    if (is_ollama_server(device)) {
        return "its Ollama server does not have the model";
    }
    if (!found.rules) {
        return found.variant != nullptr ? "the model's memory needs are unknown"
                                        : "the model is not stored here";
    }
    if (!is_cpu(device) && !(is_gpu(device) && found.rules->can_use(device))) {
        return text::concat(to_string(*found.variant->options.engine), " cannot use it");
    }
    if (!device.memory.available_bytes) {
        return "its available memory is unknown";
    }
    const auto alone = found.rules->arrange(
        is_cpu(device) ? Plan{.strategy = Strategy::cpu, .host = &device} : Plan{.gpus = {&device}},
        When::now);
    if (!alone) {
        return text::concat(to_string(*found.variant->options.engine),
                            " cannot run this model on it");
    }
    const Bytes needs =
        to_bytes(is_cpu(device) ? alone->host_part.total() : alone->parts.front().total());
    if (needs <= *device.memory.available_bytes) {
        return "is not part of any placement of the model that meets the need";
    }
    const auto [has, wanted] = contrast(*device.memory.available_bytes, needs);
    return text::concat("has ", has, " available, needs ", wanted,
                        found.variant->options.train ? " to train the model by itself"
                                                     : " to hold the whole model");
}

Devices devices_of(const Plan& plan) {
    return plan.gpus.empty() ? Devices{plan.host} : plan.gpus;
}

void accept(const Plan& plan, const VariantSearch& found, Resolution& answer) {
    const ModelVariant& variant = *found.variant;
    Placement command{.fits_now = true};
    found.rules->write_command(plan, command);
    answer.argv = std::move(command.argv);
    answer.environment = std::move(command.environment);
    answer.hints = found.rules->warnings(&plan);
    for (std::size_t index = 0; index < plan.gpus.size(); ++index) {
        answer.model_bytes[plan.gpus[index]->id] = to_bytes(plan.parts[index].total());
    }
    if (plan.host != nullptr) {
        answer.model_bytes[plan.host->id] = to_bytes(plan.host_part.total());
    }
    const ModelOptions& options = variant.options;
    const std::string how =
        options.train ? text::format("for {} training with batches of {} x {} tokens",
                                     to_string(*options.train), *options.batch, *options.sequence)
                      : text::format("under {} with a context of {} tokens",
                                     to_string(*options.engine), *options.context);
    answer.reason =
        text::format("{} fits {}, {}", variant.network.facts.reference, describe(plan), how);
}

}  // namespace

std::vector<Candidate> choose_for_model(std::vector<Candidate>& candidates,
                                        const Inventory& inventory, const Requirement& need,
                                        Resolution& answer) {
    const models::Contents& contents = models::Contents::of(*need.model);
    if (contents.absence && !inventory.devices.empty() &&
        std::ranges::none_of(inventory.devices, is_ollama_server)) {
        throw Error(*contents.absence);
    }
    std::ranges::copy(contents.diagnostics, std::back_inserter(answer.diagnostics));
    const auto nodes = nodes_for(candidates, inventory, need);
    const auto holders = nodes_holding(inventory, *need.model);
    const auto holds_it = [&](const Candidate& each) {
        return is_ollama_server(*each.device) && holders.contains(each.device->node);
    };
    // Prefer a server that already has the model to a device that would have to download it.
    const bool is_only_there = std::ranges::any_of(candidates, holds_it) &&
                               std::ranges::all_of(contents.variants, [](const ModelVariant& each) {
                                   return each.header.model.path.empty();
                               });
    const VariantSearch found =
        is_only_there ? VariantSearch{} : search_variants(contents.variants, nodes, need);

    std::vector<Candidate> ranked;
    DeviceSet placed;
    for (const RankedPlan& option : found.result.options) {
        for (const Device* device : option.fits_now ? devices_of(option.plan) : Devices{}) {
            if (placed.insert(device).second) {
                ranked.emplace_back(*device, need.policy);
            }
        }
    }
    std::vector<Candidate> servers;
    for (const Candidate& candidate : candidates) {
        const Device& device = *candidate.device;
        if (holds_it(candidate)) {
            servers.push_back(candidate);
        } else if (!placed.contains(&device)) {
            answer.rejected.push_back(reject(device, {reason_against(device, found)}));
        }
    }
    std::sort(servers.begin(), servers.end());
    ranked.insert(ranked.end(), servers.begin(), servers.end());

    std::ptrdiff_t count = 0;
    if (const Plan* best = found.result.best_now()) {
        count = std::ssize(devices_of(*best));
        accept(*best, found, answer);
    } else if (!servers.empty()) {
        count = 1;
        answer.reason =
            text::format("the Ollama server on {} has the model; its hardware is unknown",
                         servers.front().device->node);
    } else if (found.rules && !candidates.empty()) {
        answer.hints = advise(*found.variant, found.result, nodes, need);
        answer.hints.insert(answer.hints.begin(), explain_miss(*found.variant, found.result));
    } else if (!found.rules && found.variant != nullptr) {
        answer.hints.emplace_back(how_to_run_unsized);
    }
    candidates.assign(ranked.begin() + count, ranked.end());
    return {ranked.begin(), ranked.begin() + count};
}

bool can_run_on(const Model& model, const Device& gpu) {
    return std::ranges::any_of(models::Contents::of(model).variants,
                               [&](const ModelVariant& variant) {
                                   return variant.network.accuracy != Accuracy::unknown &&
                                          make_rules(variant, variant.options)->can_use(gpu);
                               });
}

}  // namespace berth::placement
