#include "placement/model/advice.hpp"

#include "core/device.hpp"
#include "placement/model/training_advice.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth::placement {
namespace {

std::string size_text(double bytes) {
    return to_string(to_bytes(bytes));
}

/// Tries other options, to find a better plan than the current one.
class Trials {
public:
    Trials(const ModelVariant& variant, std::span<const NodeDevices> nodes, const Requirement& need,
           bool wants_gpus)
        : variant_(variant), nodes_(nodes), need_(need), wants_gpus_(wants_gpus) {}

    [[nodiscard]] std::optional<Plan> with(const ModelOptions& options) const {
        ModelVariant changed = variant_;
        changed.options = options;
        try {
            check_options(changed);
        } catch (const Error&) {
            return std::nullopt;
        }
        const SearchResult result = search(*make_rules(changed, options), nodes_, need_);
        const Plan* plan = result.best_now();
        const bool better = plan != nullptr && !(wants_gpus_ && plan->runs_on_cpu());
        return better ? std::optional(*plan) : std::nullopt;
    }

    [[nodiscard]] std::optional<std::string> shorter_context() const {
        constexpr std::uint64_t least_useful = 512;
        const auto step = least_useful * static_cast<std::uint64_t>(variant_.options.parallel);
        std::uint64_t low = 0;
        std::uint64_t high = (*variant_.options.context + step - 1) / step;
        if (const auto longest = variant_.network.longest_sequence()) {
            high = std::min(high, (*longest / least_useful) + 1);
        }
        std::optional<std::string> hint;
        while (high - low > 1) {
            // Try the shortest context first, because usually none fits.
            const std::uint64_t middle = hint ? low + ((high - low) / 2) : 1;
            ModelOptions options = variant_.options;
            options.context = middle * step;
            if (const auto plan = with(options)) {
                hint = text::format("with --context {} it fits {}", middle * step, describe(*plan));
                low = middle;
            } else {
                high = middle;
            }
        }
        return hint;
    }

    [[nodiscard]] std::optional<std::string> smaller_cache() const {
        ModelOptions options = variant_.options;
        if (!options.flash_attention) {
            options.flash_attention = true;
            if (const auto plan = with(options)) {
                return "with --flash-attention on it fits " + describe(*plan);
            }
            return std::nullopt;
        }
        for (const char* type : {"fp8", "q8_0", "q4_0"}) {
            options.kv_type = type;
            if (const auto plan = with(options)) {
                return text::format("with --kv-type {} it fits {}", type, describe(*plan));
            }
        }
        return std::nullopt;
    }

private:
    const ModelVariant& variant_;
    std::span<const NodeDevices> nodes_;
    const Requirement& need_;
    bool wants_gpus_;
};

/// Suggests a --quant type of at most about `bits` bits. Empty if --quant cannot size this
/// checkpoint.
std::string quant_to_try(const ModelVariant& variant, double bits) {
    constexpr auto usual = std::to_array<std::pair<double, std::string_view>>(
        {{8.5, "Q8_0"}, {6.6, "Q6_K"}, {5.7, "Q5_K_M"}, {4.9, "Q4_K_M"}, {4.0, "Q3_K_M"}});
    const bool is_original = variant.header.format == Format::safetensors &&
                             !variant.network.embeds && !variant.header.adapter &&
                             !variant.header.model.metadata.has("quantization_config.quant_method");
    for (const auto& [about, name] : usual) {
        if (is_original && about <= bits) {
            return text::concat("; try --quant ", name);
        }
    }
    return {};
}

std::optional<std::string> smaller_weights(const ModelVariant& variant,
                                           const SearchResult::Miss& miss, bool fits_already) {
    const double weights = variant.network.weights();
    const auto parameters = static_cast<double>(variant.network.facts.parameters);
    const double room = weights - miss.lacking;
    // Suggest a very low-bit quantisation only if nothing else fits.
    const double fewest_bits = fits_already ? 3 : 1.6;
    if (parameters == 0 || 8 * room / parameters < fewest_bits) {
        return std::nullopt;
    }
    const double bits = 8 * room / parameters;
    return text::format(
        "a quantisation of about {} ({:.1f} bits per weight) would fit {}{}", size_text(room), bits,
        miss.plan.runs_on_cpu() ? "there" : describe(miss.plan), quant_to_try(variant, bits));
}

std::optional<std::string> unusable_gpu(const ModelVariant& variant, const Rules& rules,
                                        std::span<const NodeDevices> nodes) {
    for (const NodeDevices& node : nodes) {
        for (const Device* gpu : node.gpus) {
            if (!rules.can_use(*gpu)) {
                return text::format("{} cannot use {}{}", to_string(*variant.options.engine),
                                    label(*gpu), rules.instead_on(*gpu));
            }
        }
    }
    return std::nullopt;
}

}  // namespace

const Plan* best_when_idle(const SearchResult& result) {
    const auto idle = std::ranges::find(result.options, false, &RankedPlan::fits_now);
    return idle != result.options.end() ? &idle->plan : nullptr;
}

const Device* unread_device(const Plan& plan) {
    for (const Device* gpu : plan.gpus) {
        if (!memory_of(*gpu, When::now)) {
            return gpu;
        }
    }
    return plan.runs_on_cpu() && !memory_of(*plan.host, When::now) ? plan.host : nullptr;
}

std::string explain_miss(const ModelVariant& variant, const SearchResult& result) {
    if (!result.nearest) {
        const std::string_view engine = to_string(*variant.options.engine);
        const auto rules = make_rules(variant, variant.options);
        if (const auto count = variant.options.count; count > 1) {
            const std::string why = rules->why_not_on(*count);
            return why.empty()
                       ? text::format(
                             "no node has {} GPUs with memory available that {} can use together",
                             *count, engine)
                       : text::format("{} cannot split it over {} GPUs{}", engine, *count, why);
        }
        return text::format("{} can use none of the devices that have memory available{}", engine,
                            rules->why_not_on_cpu());
    }
    const auto& [plan, lacking] = *result.nearest;
    std::string words =
        text::format("it needs {} more to fit {}", size_text(lacking), describe(plan));
    if (variant.options.train) {
        words += make_rules(variant, variant.options)->why_more_on(plan);
        words += text::format("; including allocator and driver overhead, it uses {}{}",
                              size_text(plan.parts.front().total()),
                              plan.gpus.size() > 1 ? " on each GPU" : "");
    }
    const auto ram = plan.host != nullptr && plan.host->usable() ? plan.host->memory.available_bytes
                                                                 : std::nullopt;
    if (ram && plan.host_part.total() > to_double(*ram)) {
        words += text::format("; that placement needs {} of RAM, and {} is available",
                              size_text(plan.host_part.total()), to_string(*ram));
    }
    return words;
}

std::vector<std::string> advise(const ModelVariant& variant, const SearchResult& result,
                                std::span<const NodeDevices> nodes, const Requirement& need) {
    const Plan* best = result.best_now();
    if (best != nullptr && !best->runs_on_cpu()) {
        return {};
    }
    std::vector<std::string> hints;
    const auto add = [&](const std::optional<std::string>& hint) {
        if (hint) {
            hints.push_back(*hint);
        }
    };
    const Plan* idle = best_when_idle(result);
    if (idle != nullptr && unread_device(*idle) == nullptr &&
        (best == nullptr || idle->strategy < best->strategy)) {
        add(text::format("it would fit {} if nothing else ran there", describe(*idle)));
    }
    const auto rules = make_rules(variant, variant.options);
    add(unusable_gpu(variant, *rules, nodes));
    const auto& miss = best != nullptr ? result.nearest_on_gpus : result.nearest;
    if (!miss) {
        return hints;
    }
    if (best != nullptr) {
        add(text::format("it needs {} more to run entirely {}", size_text(miss->lacking),
                         describe(miss->plan)));
    } else if (result.needs_host) {
        add(text::format("a host with {} of RAM available would run it {}; try --assume-ram",
                         size_text(result.needs_host->host_part.total()),
                         describe(*result.needs_host)));
    }
    // Other options are tried only on the node that came closest, not on the whole fleet.
    const auto node = std::ranges::find_if(nodes, [&](const NodeDevices& each) {
        return each.host == &miss->plan.lead() || holds(each.gpus, &miss->plan.lead());
    });
    Devices usable = node->gpus;
    std::erase_if(usable, [&](const Device* gpu) { return !rules->can_use(*gpu); });
    const auto accelerator = [](const Device* gpu) { return gpu->accelerators.front(); };
    if (std::ranges::adjacent_find(usable, std::not_equal_to(), accelerator) != usable.end()) {
        add("berth does not split a model over the GPUs of different vendors");
    }
    if (result.nearest_on_gpus) {
        std::ranges::move(rules->hints(result.nearest_on_gpus->plan, usable),
                          std::back_inserter(hints));
    }
    if (variant.options.train) {
        std::ranges::move(advise_on_training(variant, miss->plan, *node, need),
                          std::back_inserter(hints));
        return hints;
    }
    const Trials trials(variant, {node, 1}, need, best != nullptr);
    add(trials.smaller_cache());
    add(trials.shorter_context());
    add(smaller_weights(variant, *miss, best != nullptr));
    return hints;
}

}  // namespace berth::placement
