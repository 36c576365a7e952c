// A token's time on a device: reading, arithmetic, and a fixed cost for each layer.
// docs/accuracy.md has the measured error.
//
// On a GPU, a token's time is the sum of four terms. GPUs with different layers work in turn.
// - Reading: the bytes of the weights, with only the active experts, over the peak bandwidth.
// - Arithmetic: the number of those weights, over the GPU's cores.
// - Layers: a fixed cost for each layer, and more for a layer with experts.
// - Context: the bytes of the cache that the token attends to, over the peak bandwidth.
//
// A prompt has the first three terms with other costs, and its 512 tokens share one reading of all
// the weights. speed_table.hpp has the costs.
//
// A figure is left out if no measurements support it:
// - A GPU whose vendor, cores or peak bandwidth is unknown has no prompt rate.
// - vLLM, and any placement on the CPU, has only `tokens_per_second`.
// - Latent attention, and attention without flash attention, has no figure for a full context.
#include "models/memory/speed.hpp"

#include "core/device.hpp"
#include "models/memory/speed_table.hpp"

#include <algorithm>
#include <cmath>

namespace berth::models {
namespace {

constexpr double nanosecond = 1e-9;
constexpr double microsecond = 1e-6;
constexpr double prompt_batch = 512;

// These five are assumed, and not fitted.
constexpr double share_of_measured = 0.95;
constexpr double cpu_share_of_peak = 0.88;
constexpr double cpu_unpacking_share = 0.75;
constexpr double cpu_layer_seconds = 60e-6;
constexpr double exchange_seconds = 60e-6;  ///< Per layer, for GPUs that work in parallel.

/// Facts about the model that a Part lacks. The defaults describe a dense model of 4.5 bits per
/// weight.
struct TokenWork {
    double weights_per_byte = 8 / 4.5;
    double expert_layer_share = 0;
    double cache_per_layer = 0;  ///< The bytes that a token reads.
};

/// The closest row of the table, and the measured error of such a match.
struct KnownCosts {
    const GpuCosts* costs;
    SpeedRange range;
};

const GpuCosts* costs_named(const std::optional<std::string>& name) {
    const auto row = std::ranges::find_if(
        gpu_costs, [&](const GpuCosts& each) { return !each.name.empty() && name == each.name; });
    return row == gpu_costs.end() ? nullptr : &*row;
}

KnownCosts costs_of(const Device& gpu) {
    if (gpu.cores > 0 && gpu.memory.bandwidth_bytes_per_second > 0U) {
        if (const GpuCosts* costs = costs_named(gpu.architecture)) {
            return {costs, range_for_new_device};
        }
        if (const GpuCosts* costs = costs_named(gpu.vendor)) {
            return {costs, range_for_new_architecture};
        }
    }
    return {&gpu_costs.back(), range_for_new_vendor};
}

double peak_rate(const Device& device) {
    return static_cast<double>(device.memory.bandwidth_bytes_per_second.value_or(0));
}

double measured_rate(const Device& device) {
    return static_cast<double>(device.measured.read_bytes_per_second.value_or(0));
}

/// The costs were fitted to peak bandwidths. A measured rate only caps the peak, or replaces an
/// unknown one.
double gpu_read_rate(const Device& gpu, const GpuCosts& costs) {
    const double fitted = peak_rate(gpu) / costs.reading;
    const double measured = measured_rate(gpu);
    if (fitted == 0) {
        return measured * share_of_measured;
    }
    return measured > 0 ? std::min(fitted, measured) : fitted;
}

double weights_per_core(const Device& gpu, const Part& part, const TokenWork& work) {
    return part.read * work.weights_per_byte / std::max(gpu.cores.value_or(1), 1);
}

std::optional<double> gpu_seconds(const Device& gpu, const Part& part, const TokenWork& work) {
    const GpuCosts& costs = *costs_of(gpu).costs;
    const double rate = gpu_read_rate(gpu, costs);
    if (rate == 0) {
        return std::nullopt;
    }
    const double cache = part.layers * work.cache_per_layer * costs.cache_reading / costs.reading;
    const double arithmetic = weights_per_core(gpu, part, work) * costs.weight_ns * nanosecond;
    const double layer_us = costs.layer_us + (work.expert_layer_share * costs.routing_us);
    return ((part.read + cache) / rate) + arithmetic + (part.layers * layer_us * microsecond);
}

std::optional<double> cpu_seconds(const Device& cpu, const Part& part) {
    const double measured = measured_rate(cpu) * share_of_measured;
    const double rate = measured > 0 ? measured : peak_rate(cpu) * cpu_share_of_peak;
    if (rate == 0) {
        return std::nullopt;
    }
    return (part.read / (rate * cpu_unpacking_share)) + (part.layers * cpu_layer_seconds);
}

std::optional<double> generation_rate(const Plan& plan, const TokenWork& work) {
    double total = 0;
    for (std::size_t index = 0; index < plan.gpus.size(); ++index) {
        const auto time = gpu_seconds(*plan.gpus[index], plan.parts[index], work);
        if (!time) {
            return std::nullopt;
        }
        total = plan.side_by_side ? std::max(total, *time) : total + *time;
    }
    if (plan.side_by_side && plan.gpus.size() > 1) {
        total += plan.parts.front().layers * exchange_seconds;
    }
    if (plan.runs_on_cpu()) {
        const auto time =
            plan.host != nullptr ? cpu_seconds(*plan.host, plan.host_part) : std::nullopt;
        if (!time) {
            return std::nullopt;
        }
        total += *time;
    }
    return total > 0 && std::isfinite(total) ? std::optional(1 / total) : std::nullopt;
}

/// A batch reads every weight once, including all experts, and passes through the GPUs in turn.
std::optional<double> prompt_rate(const Plan& plan, const TokenWork& work) {
    double total = 0;
    for (std::size_t index = 0; index < plan.gpus.size(); ++index) {
        const Device& gpu = *plan.gpus[index];
        const Part& part = plan.parts[index];
        const GpuCosts& costs = *costs_of(gpu).costs;
        // The GTX 16 series has no tensor cores, and is several times slower than its architecture.
        const bool is_unlike = gpu.architecture == "Turing" && gpu.tensor_units == 0;
        if (costs.name.empty() || is_unlike) {
            return std::nullopt;
        }
        total += part.weights / prompt_batch / peak_rate(gpu) * costs.batch_reading;
        total += weights_per_core(gpu, part, work) * costs.prompt_weight_ns * nanosecond;
        total += part.layers * costs.prompt_layer_us * microsecond;
    }
    return total > 0 && std::isfinite(total) ? std::optional(1 / total) : std::nullopt;
}

TokenWork work_of(const Network& network) {
    double read = network.output + network.tied;
    double expert_layers = 0;
    for (const Layer& layer : network.layers) {
        read += network.read_by_token(layer);
        expert_layers += layer.experts > 0 ? 1 : 0;
    }
    const double looked_up = network.tied > 0 ? 0 : network.vocabulary * network.width;
    const auto active = static_cast<double>(network.facts.active_parameters.value_or(0));
    const auto layers = static_cast<double>(network.layers.size());
    return {.weights_per_byte = std::max(active - looked_up, 0.0) / std::max(read, 1.0),
            .expert_layer_share = expert_layers / std::max(layers, 1.0)};
}

/// Assumes 16 bits for every cache type, because no measurement shows that a quantised cache is
/// faster to read. Empty for attention whose time does not depend on reading the cache.
std::optional<double> full_cache_per_layer(const ModelVariant& variant) {
    const ModelOptions& options = variant.options;
    const std::vector<Layer>& layers = variant.network.layers;
    if (!options.flash_attention || layers.empty() ||
        std::ranges::any_of(layers, &Layer::is_latent)) {
        return std::nullopt;
    }
    const std::uint64_t each =
        options.context.value_or(0) / static_cast<std::uint64_t>(options.parallel);
    const auto tokens =
        static_cast<double>(std::min(each, variant.network.longest_sequence().value_or(each)));
    double bytes = 0;
    for (const Layer& layer : layers) {
        const double seen = layer.window > 0 ? std::min(tokens, layer.window) : tokens;
        bytes += layer.kv_heads * (layer.key_length + layer.value_length) * 2 * seen;
    }
    return bytes / static_cast<double>(layers.size());
}

SpeedRange range_of(const Plan& plan, const ModelOptions& options) {
    // Ollama runs llama.cpp's kernels, but the measurements are of llama.cpp itself.
    SpeedRange widest =
        options.engine == Engine::llama_cpp ? range_for_new_device : range_for_new_vendor;
    for (const Device* gpu : plan.gpus) {
        const SpeedRange range = costs_of(*gpu).range;
        widest = {std::min(widest.least, range.least), std::max(widest.most, range.most)};
    }
    return widest;
}

}  // namespace

std::optional<double> tokens_per_second(const Plan& plan) {
    return generation_rate(plan, {});
}

Speeds estimate_speeds(const ModelVariant& variant, const Plan& plan) {
    TokenWork work = work_of(variant.network);
    Speeds speeds{.likely = generation_rate(plan, work)};
    if (!speeds.likely || plan.runs_on_cpu() || variant.options.engine == Engine::vllm) {
        return speeds;
    }
    const SpeedRange range = range_of(plan, variant.options);
    speeds.least = *speeds.likely * range.least;
    speeds.most = *speeds.likely * range.most;
    speeds.prompt = prompt_rate(plan, work);
    if (const auto cache = full_cache_per_layer(variant)) {
        work.cache_per_layer = *cache;
        speeds.full_context = generation_rate(plan, work);
    }
    return speeds;
}

}  // namespace berth::models
