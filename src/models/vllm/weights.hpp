// The weights as vLLM holds them, which differs slightly from the checkpoint.
#pragma once

#include "models/contents.hpp"

namespace berth::models::vllm {

/// vLLM loads a 32-bit checkpoint in 16 bits. Returns whether that applies to this one.
bool narrow_to_16_bits(Header& header);

/// Removes the tensors that vLLM does not load.
void drop_unused_tensors(Weights& weights);

/// The weight bytes on each GPU. `generation` is the GPUs' major compute capability, or 0.
double weights_slice(const ModelVariant& variant, double gpus, int generation);

}  // namespace berth::models::vllm
