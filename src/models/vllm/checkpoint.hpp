// Checkpoints that vLLM does not load as they are, on any GPU.
#pragma once

#include "models/contents.hpp"

namespace berth::models::vllm {

/// One sentence for each thing that the command needs beyond a stock install of this release.
std::vector<std::string> checkpoint_warnings(const Metadata& config);

}  // namespace berth::models::vllm
