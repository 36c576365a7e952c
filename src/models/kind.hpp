// What a model is, told from its config.
#pragma once

#include <berth/enums.hpp>

#include "models/header.hpp"

namespace berth::models {

/// Empty where the config does not tell.
std::optional<ModelKind> kind_of(const Metadata& config);

/// Whether its class ends in labels or vectors, as a reward model's does.
bool gives_no_text(const Metadata& config);

bool is_for_diffusers(const Header& header);
bool is_for_mlx(const Metadata& config);

/// Whether it is of a kind that vLLM serves, or of no known kind.
bool vllm_serves(const Header& header);

}  // namespace berth::models
