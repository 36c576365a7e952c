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

/// In the order of the nodes' names. `may_use` chooses the GPUs, and whether a CPU may work alone.
std::vector<NodeDevices> devices_by_node(const Inventory& inventory, Policy policy,
                                         const std::function<bool(const Device&)>& may_use);

struct RankedPlan {
    RankedPlan(Plan arranged, When when, Policy policy);

    Plan plan;
    bool fits_now;
    Candidate rank;  ///< That of its least device, with the plan's own speed.
};

struct SearchResult {
    std::vector<RankedPlan> options{};  ///< Best first.

    /// Of the plans that do not fit now, the one that lacks least; and that among those on GPUs.
    struct Miss {
        Plan plan;
        double lacking;
    };
    std::optional<Miss> nearest{};
    std::optional<Miss> nearest_on_gpus{};

    /// A plan that needs only RAM on a host whose memory is unknown.
    std::optional<Plan> needs_host{};

    [[nodiscard]] const Plan* best_now() const {
        return !options.empty() && options.front().fits_now ? &options.front().plan : nullptr;
    }
};

/// Of the need it heeds what concerns a group: the count, the totals, the accelerator, the policy.
SearchResult search(const Rules& rules, std::span<const NodeDevices> nodes,
                    const Requirement& need = {});

/// Whether it has under half the parameters of another of the same model. Quantising keeps them, so
/// it is a draft under a name of its own, and never the one to run.
bool is_draft_model(const ModelVariant& variant, std::span<const ModelVariant> variants);

/// Takes the best way in which each variant fits now, and gives the index of the one to run.
std::optional<std::size_t> choose_variant(std::span<const ModelVariant> variants,
                                          std::span<const std::optional<Strategy>> strategies);

}  // namespace berth::placement
