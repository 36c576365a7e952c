// Combines the headers of a model's files into one set of weights.
#pragma once

#include "models/readers/parser.hpp"

namespace berth::models::readers {

struct Shard {
    std::string name{};  ///< For messages. Empty if the caller's message already names the file.
    const FileHeader* header{};
};

/// Throws Error if the shards are not one complete set, or hold no tensors.
Weights join_shards(std::span<const Shard> shards, std::vector<std::string>& notes);

/// The quantisation that the metadata states, or else the type that holds the most bytes.
std::string quantization_of(const Weights& weights);

}  // namespace berth::models::readers
