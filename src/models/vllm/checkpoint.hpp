// Checkpoints that vLLM does not load as they are, on any GPU.
#pragma once

#include "models/contents.hpp"

namespace berth::models::vllm {

/// What the command needs beyond this release as it comes, a sentence for each.
std::vector<std::string> checkpoint_warnings(const Metadata& config);

}  // namespace berth::models::vllm
