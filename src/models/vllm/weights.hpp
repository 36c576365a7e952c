// The weights as vLLM holds them, which is not quite as the checkpoint has them.
#pragma once

#include "models/contents.hpp"

namespace berth::models::vllm {

/// It loads a checkpoint of 32-bit numbers as 16-bit ones. Returns whether this is one.
bool narrow_to_16_bits(Header& header);

/// Removes the tensors that it has no use for.
void drop_unused_tensors(Weights& weights);

/// The bytes on each of so many GPUs. `generation` is their major compute capability, or 0.
double weights_slice(const ModelVariant& variant, double gpus, int generation);

}  // namespace berth::models::vllm
