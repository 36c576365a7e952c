// The configurations with which vLLM refuses to start.
#pragma once

#include "models/contents.hpp"

#include <span>

namespace berth::models::vllm {

/// The vLLM release that these rules describe.
inline constexpr std::string_view release = "0.36";

/// The longest sequence that vLLM accepts for a checkpoint. Empty if there is no limit.
std::optional<std::uint64_t> longest_sequence(const Metadata& config);

/// What the GPU lacks for this model, as a clause. Empty if it lacks nothing.
std::string missing_feature(const ModelVariant& variant, const ModelOptions& options,
                            const Device& gpu);

/// Whether vLLM loads the model in 32 bits, because the GPU has no bfloat16 and float16 would
/// overflow.
bool needs_32_bits(const Metadata& config, const Device& gpu);

/// Whether tensor parallelism can split every layer across this many GPUs.
bool divides_among(const ModelVariant& variant, double gpus);

/// Whether each GPU must hold whole experts, since a slice of one would cut a group of
/// weights that share a scale.
bool needs_whole_experts(const Metadata& config, double gpus);

/// Whether one dtype works on all these GPUs. vLLM chooses it from the first GPU only.
bool share_a_type(std::span<const Device* const> gpus);

/// Whether a version, such as "0.10.2", is before a release, such as "0.36".
bool is_before(std::string_view version, std::string_view other);

}  // namespace berth::models::vllm
