#pragma once

#include "models/memory/rules.hpp"

namespace berth::models {

/// The llama-server command that places the model as the plan does.
std::vector<std::string> llama_server_command(const ModelVariant& variant, const Plan& plan,
                                              When when);

}  // namespace berth::models
