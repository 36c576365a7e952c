// Writes the text of an answer about a model: where it fits, or how much it lacks and what to
// change.
#pragma once

#include "placement/model/search.hpp"

namespace berth::placement {

inline constexpr const char* how_to_run_unsized =
    "to run it, leave out --model and give --vram SIZE, or --vram auto to have it measured";

/// Why nothing fits now, as a clause.
std::string explain_miss(const ModelVariant& variant, const SearchResult& result);

/// The best plan that fits only when idle, if any.
const Plan* best_when_idle(const SearchResult& result);

/// A device of the plan whose available memory is unknown, if any.
const Device* unread_device(const Plan& plan);

/// Suggests changes that make the model fit, or move it entirely onto GPUs. Each suggested option
/// has been checked to work.
std::vector<std::string> advise(const ModelVariant& variant, const SearchResult& result,
                                std::span<const NodeDevices> nodes, const Requirement& need = {});

}  // namespace berth::placement
