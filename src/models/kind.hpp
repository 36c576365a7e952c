// Determines a model's kind from its config.
#pragma once

#include <berth/enums.hpp>

#include "models/header.hpp"

namespace berth::models {

/// Empty if the config does not show the kind.
std::optional<ModelKind> kind_of(const Metadata& config);

/// Whether the model outputs labels or vectors instead of text, as a reward model does.
bool gives_no_text(const Metadata& config);

bool is_for_diffusers(const Header& header);
bool is_for_mlx(const Metadata& config);

/// True for the kinds that vLLM serves, and for an unknown kind.
bool vllm_serves(const Header& header);

}  // namespace berth::models
