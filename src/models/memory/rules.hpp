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

    // Parts of `compute`.
    double gradients = 0;
    double optimizer = 0;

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

    /// What the whole model takes. An engine that knows more parts adds them.
    [[nodiscard]] virtual ModelMemory memory() const;

    // These two take the best plan, or the nearest miss, or null.

    [[nodiscard]] virtual std::vector<std::string> assumed_calls(const Plan* /*plan*/) const {
        return {};
    }

    /// Where the command may not do what was asked.
    [[nodiscard]] virtual std::vector<std::string> warnings(const Plan* /*plan*/) const {
        return {};
    }

    /// Where that runtime is another release of the engine than the one that these rules are for.
    [[nodiscard]] virtual std::optional<std::string> warn_of(const Runtime& /*installed*/) const {
        return std::nullopt;
    }

    /// What is particular to the engine, for a plan that does not fit on a node with those GPUs.
    [[nodiscard]] virtual std::vector<std::string> hints(const Plan& /*miss*/,
                                                         const Devices& /*gpus*/) const {
        return {};
    }

    /// What a user should know once the plan fits, or nothing.
    [[nodiscard]] virtual std::string next_step(const Plan& /*plan*/) const { return {}; }

    /// Clauses to add where it cannot use that GPU, so many GPUs, or a CPU.
    [[nodiscard]] virtual std::string instead_on(const Device& /*gpu*/) const { return {}; }
    [[nodiscard]] virtual std::string why_not_on(int /*gpus*/) const { return {}; }
    [[nodiscard]] virtual std::string why_not_on_cpu() const { return {}; }

    [[nodiscard]] virtual bool estimates_speed() const { return true; }

    /// Whether its placements say how large a batch and a sequence they hold.
    [[nodiscard]] virtual bool has_batches() const { return false; }

    /// The bytes that the plan lacks: 0 where it fits, and empty where that is unknown.
    [[nodiscard]] std::optional<double> shortfall(const Plan& plan, When when) const;

    [[nodiscard]] bool fits(const Plan& plan, When when) const {
        return shortfall(plan, when) == 0.0;
    }

    std::optional<int> count;  ///< Of GPUs, where the model's options fix it.
};

/// "on 2x NVIDIA GeForce RTX 3090, with 12 of 80 layers on the CPU".
std::string describe(const Plan& plan);

/// What is available now, or would be if nothing else ran.
std::optional<Bytes> memory_of(const Device& device, When when);

/// Empty where the bandwidth of a device that does a part of the work is unknown.
std::optional<double> tokens_per_second(const Plan& plan);

}  // namespace berth::models
