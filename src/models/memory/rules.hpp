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
    double read = 0;  ///< Bytes read per token.
    int layers = 0;

    // Parts of `compute`.
    double gradients = 0;
    double optimizer = 0;

    [[nodiscard]] double total() const { return weights + cache + compute + overhead; }
};

struct Plan {
    Strategy strategy{};
    Devices gpus{};
    const Device* host = nullptr;  ///< Null if the inventory does not describe the host.
    std::vector<Part> parts{};     ///< One for each GPU.
    Part host_part{};
    /// This many layers, from the first, keep their experts on the CPU.
    int cpu_expert_layers = 0;
    /// Whether the GPUs work on a token in parallel rather than in turn.
    bool side_by_side = false;

    [[nodiscard]] bool runs_on_cpu() const { return strategy >= Strategy::experts_on_cpu; }
    [[nodiscard]] const Device& lead() const { return gpus.empty() ? *host : *gpus.front(); }
};

/// An engine's rules for one variant at one context size. Keeps a reference to the variant.
class Rules {
public:
    virtual ~Rules() = default;

    /// The whole model on one device.
    [[nodiscard]] virtual Part whole() const = 0;

    /// Whether the engine has a build for the GPU.
    [[nodiscard]] virtual bool can_use(const Device& gpu) const = 0;

    /// How much of the device's memory the engine could use.
    [[nodiscard]] virtual std::optional<double> room(const Device& device, When when) const;

    /// Completes a plan from its strategy and devices, coming as close to fitting as they allow. It
    /// may drop a GPU that has no room. Empty if the engine cannot run the model that way.
    [[nodiscard]] virtual std::optional<Plan> arrange(Plan plan, When when) const = 0;

    /// Recomputes the sizes of a plan that was arranged for another context, without moving layers.
    virtual void resize(Plan& plan) const = 0;

    /// Sets `argv`, and adds to `environment`.
    virtual void write_command(const Plan& plan, Placement& placement) const = 0;

    [[nodiscard]] virtual std::vector<std::string> assumptions(bool with_gpus) const = 0;

    /// The whole model's memory. An engine may override this to report more parts.
    [[nodiscard]] virtual ModelMemory memory() const;

    // This and warnings() take the best plan, the nearest miss, or null.

    [[nodiscard]] virtual std::vector<std::string> assumed_calls(const Plan* /*plan*/) const {
        return {};
    }

    /// Ways in which the command may not do what was asked.
    [[nodiscard]] virtual std::vector<std::string> warnings(const Plan* /*plan*/) const {
        return {};
    }

    /// Warns if the installed runtime is a different release from the one that these rules
    /// describe.
    [[nodiscard]] virtual std::optional<std::string> warn_of(const Runtime& /*installed*/) const {
        return std::nullopt;
    }

    /// Engine-specific hints for a plan that does not fit on a node with these GPUs.
    [[nodiscard]] virtual std::vector<std::string> hints(const Plan& /*miss*/,
                                                         const Devices& /*gpus*/) const {
        return {};
    }

    /// What the user should know once the plan fits. May be empty.
    [[nodiscard]] virtual std::string next_step(const Plan& /*plan*/) const { return {}; }

    /// Clauses to append to a message that the engine cannot use this GPU, this many GPUs, or a
    /// CPU.
    [[nodiscard]] virtual std::string instead_on(const Device& /*gpu*/) const { return {}; }
    [[nodiscard]] virtual std::string why_not_on(int /*gpus*/) const { return {}; }
    [[nodiscard]] virtual std::string why_not_on_cpu() const { return {}; }

    /// A clause that says why the plan's GPUs need more memory than memory() reports, if they do.
    [[nodiscard]] virtual std::string why_more_on(const Plan& /*plan*/) const { return {}; }

    [[nodiscard]] virtual bool estimates_speed() const { return true; }

    /// Whether placements report `max_batch` and `max_sequence`.
    [[nodiscard]] virtual bool has_batches() const { return false; }

    /// The bytes that the plan lacks: 0 if it fits, and empty if that is unknown.
    [[nodiscard]] std::optional<double> shortfall(const Plan& plan, When when) const;

    [[nodiscard]] bool fits(const Plan& plan, When when) const {
        return shortfall(plan, when) == 0.0;
    }

    std::optional<int> count;  ///< The number of GPUs, if the model's options fix it.
};

/// "on 2x NVIDIA GeForce RTX 3090, with 12 of 80 layers on the CPU".
std::string describe(const Plan& plan);

/// What is available now, or would be if nothing else ran.
std::optional<Bytes> memory_of(const Device& device, When when);

/// Empty if the bandwidth of any device that does work is unknown.
std::optional<double> tokens_per_second(const Plan& plan);

}  // namespace berth::models
