// How an engine lays a model out over devices.
#pragma once

#include "models/contents.hpp"

#include <memory>
#include <span>

namespace berth::models {

enum class When : std::uint8_t { now, idle };

using Devices = std::vector<const Device*>;

/// What one device holds.
struct Part {
    double weights = 0;
    double cache = 0;
    double compute = 0;
    double overhead = 0;
    double read = 0;  ///< For each token.
    int layers = 0;

    [[nodiscard]] double total() const { return weights + cache + compute + overhead; }
};

struct Plan {
    Strategy strategy{};
    Devices gpus{};
    const Device* host = nullptr;  ///< Null where the inventory does not describe it.
    std::vector<Part> parts{};     ///< One for each GPU.
    Part host_part{};
    int cpu_expert_layers = 0;  ///< The first so many layers keep their experts on the CPU.
    bool side_by_side = false;  ///< Whether the GPUs work on a token at once, and not in turn.

    [[nodiscard]] bool runs_on_cpu() const { return strategy >= Strategy::experts_on_cpu; }
    [[nodiscard]] const Device& lead() const { return gpus.empty() ? *host : *gpus.front(); }
};

/// An engine's rules for one variant at one context. They refer to the variant.
class Rules {
public:
    virtual ~Rules() = default;

    /// The whole model on one device.
    [[nodiscard]] virtual Part whole() const = 0;

    /// Whether the engine has a build for the GPU.
    [[nodiscard]] virtual bool can_use(const Device& gpu) const = 0;

    /// The memory that the engine could take of the device.
    [[nodiscard]] virtual std::optional<double> room(const Device& device, When when) const;

    /// Takes a plan's strategy and devices, and gives the nearest to a fit that they allow. It may
    /// leave out a GPU that has no room. Empty where the engine cannot run the model that way.
    [[nodiscard]] virtual std::optional<Plan> arrange(Plan plan, When when) const = 0;

    /// Sizes a plan that was arranged for another context, and moves nothing.
    virtual void resize(Plan& plan) const = 0;

    /// Sets `argv`, and adds to `environment`.
    virtual void write_command(const Plan& plan, Placement& placement) const = 0;

    [[nodiscard]] virtual std::vector<std::string> assumptions(bool with_gpus) const = 0;

    /// The bytes that the plan lacks: 0 where it fits, and empty where that is unknown.
    [[nodiscard]] std::optional<double> shortfall(const Plan& plan, When when) const;

    [[nodiscard]] bool fits(const Plan& plan, When when) const {
        return shortfall(plan, when) == 0.0;
    }
};

/// For a variant whose accuracy is not unknown.
std::unique_ptr<Rules> make_rules(const ModelVariant& variant, const ModelOptions& options);
std::unique_ptr<Rules> llama_cpp_rules(const ModelVariant& variant, const ModelOptions& options);
std::unique_ptr<Rules> vllm_rules(const ModelVariant& variant, const ModelOptions& options);

/// Throws Error for options that the engine would refuse.
void check_options(const ModelVariant& variant);

/// The cache's types, of any engine.
std::span<const std::string_view> cache_type_names();

/// The bytes of one number in the cache. Empty for a type that the engine lacks.
std::optional<double> cache_number_size(Engine engine, std::string_view type);

/// What is available now, or would be if nothing else ran.
std::optional<Bytes> memory_of(const Device& device, When when);

/// Empty where the bandwidth of a device that does a part of the work is unknown.
std::optional<double> tokens_per_second(const Plan& plan);

}  // namespace berth::models
