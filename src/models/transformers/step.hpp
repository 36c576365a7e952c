// The memory of one step of training or inference, on one GPU.
#pragma once

#include <berth/model.hpp>

#include "models/transformers/architecture.hpp"

namespace berth::models::torch {

/// Bytes of live tensors.
struct Parts {
    double weights = 0;
    double gradients = 0;
    double optimizer = 0;
    double activations = 0;
    double cache = 0;

    [[nodiscard]] double total() const {
        return weights + gradients + optimizer + activations + cache;
    }
};

struct StepMemory {
    Parts at_peak{};
    Parts largest{};        ///< Each part's own peak.
    double persistent = 0;  ///< What is allocated once, and never freed.
};

/// The options must have their defaults filled in.
StepMemory memory_of_step(const Architecture& model, const ModelOptions& options);

}  // namespace berth::models::torch
