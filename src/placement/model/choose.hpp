// Resolves a need that names a model.
#pragma once

#include <berth/resolve.hpp>

#include "placement/rank.hpp"

namespace berth::placement {

/// Returns the devices of the best placement that fits now, and leaves those of the next best in
/// `candidates`, in order. The others are added to the answer's `rejected`. It also sets the
/// answer's `reason`, `model_bytes` and `hints`.
std::vector<Candidate> choose_for_model(std::vector<Candidate>& candidates,
                                        const Inventory& inventory, const Requirement& need,
                                        Resolution& answer);

/// Whether an engine that runs the model has a build for the GPU.
bool can_run_on(const Model& model, const Device& gpu);

}  // namespace berth::placement
