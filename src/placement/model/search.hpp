// Finds the ways to place one variant in an inventory.
#pragma once

#include <berth/requirement.hpp>

#include "models/engine.hpp"
#include "placement/rank.hpp"

#include <span>

namespace berth::placement {

using namespace models;  // NOLINT(google-build-using-namespace): this folder is about them

/// The devices of one node. A placement never spans nodes.
struct NodeDevices {
    Devices gpus{};  ///< Best first.
    const Device* host = nullptr;
    bool may_offload = true;
    bool may_run_on_cpu = true;
};

/// Sorted by node name. `may_use` selects the GPUs, and decides whether a CPU may run the model
/// alone.
std::vector<NodeDevices> devices_by_node(const Inventory& inventory, Policy policy,
                                         const std::function<bool(const Device&)>& may_use);

struct RankedPlan {
    RankedPlan(Plan arranged, When when, Policy policy);

    Plan plan;
    bool fits_now;
    Candidate rank;  ///< The rank of the plan's worst device, with the plan's own speed.
};

struct SearchResult {
    std::vector<RankedPlan> options{};  ///< Best first.

    /// A plan that does not fit now. `nearest` is the one that lacks the least memory, and
    /// `nearest_on_gpus` is the nearest of those that use only GPUs.
    struct Miss {
        Plan plan;
        double lacking;
    };
    std::optional<Miss> nearest{};
    std::optional<Miss> nearest_on_gpus{};

    /// A plan whose GPUs have room, but whose host has an unknown amount of RAM.
    std::optional<Plan> needs_host{};

    [[nodiscard]] const Plan* best_now() const {
        return !options.empty() && options.front().fits_now ? &options.front().plan : nullptr;
    }
};

/// Uses only the parts of the need that concern a group: count, totals, accelerator and policy.
SearchResult search(const Rules& rules, std::span<const NodeDevices> nodes,
                    const Requirement& need = {});

/// Whether the variant has under half the parameters of another variant of the same model.
/// Quantising does not change the parameter count, so such a file is a draft model and is never
/// chosen.
bool is_draft_model(const ModelVariant& variant, std::span<const ModelVariant> variants);

/// Returns the index of the variant to run. `strategies` has each variant's best way to fit now.
std::optional<std::size_t> choose_variant(std::span<const ModelVariant> variants,
                                          std::span<const std::optional<Strategy>> strategies);

}  // namespace berth::placement
