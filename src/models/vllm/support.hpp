// What vLLM refuses to start with.
#pragma once

#include "models/contents.hpp"

namespace berth::models::vllm {

/// The release whose rules these are.
inline constexpr std::string_view release = "0.36";

/// The longest sequence that it takes for a checkpoint. Empty where it takes any.
std::optional<std::uint64_t> longest_sequence(const Metadata& config);

/// What the GPU lacks for this model, as a clause. Empty if it lacks nothing.
std::string missing_feature(const ModelVariant& variant, const ModelOptions& options,
                            const Device& gpu);

/// Whether it loads the model in 32 bits, since the GPU has no bfloat16 and float16 would overflow.
bool needs_32_bits(const Metadata& config, const Device& gpu);

/// Whether tensor parallelism can cut every layer into so many slices.
bool divides_among(const ModelVariant& variant, double gpus);

/// Whether each GPU must hold whole experts, since a slice of one would cut an FP8 block.
bool needs_whole_experts(const Metadata& config, double gpus);

/// For an architecture that vLLM has dropped, the last release that ran it.
std::optional<std::string_view> last_release_for(const Metadata& config);

/// Whether a version, such as "0.10.2", is before a release, such as "0.36".
bool is_before(std::string_view version, std::string_view other);

}  // namespace berth::models::vllm
