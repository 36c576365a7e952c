// The size of vLLM's cache on one GPU.
#pragma once

#include "models/memory/network.hpp"

namespace berth::models::vllm {

struct CacheSetting {
    double length;       ///< The tokens of a sequence.
    double batch;        ///< --max-num-batched-tokens
    double gpus;         ///< --tensor-parallel-size
    double number_size;  ///< The bytes of a number in a key or a value.
    int generation;      ///< The GPU's major compute capability, or 0.
};

/// The cache that vLLM requires for one sequence of full length.
double sequence_cache(const Network& network, const CacheSetting& setting);

}  // namespace berth::models::vllm
