#pragma once

#include "models/contents.hpp"

namespace berth::models::torch {

/// The Python calls to transformers and peft that correspond to the options.
std::vector<std::string> assumed_calls(const Architecture& model, const ModelOptions& options,
                                       bool is_split);

/// Under FSDP, mixed precision would keep a 32-bit copy of every 16-bit weight that is trained.
bool trains_without_autocast(const ModelOptions& options);

}  // namespace berth::models::torch
