// How fast a plan generates tokens and reads a prompt.
#pragma once

#include "models/memory/rules.hpp"

namespace berth::models {

/// In tokens a second, for one sequence. All are empty where a device's bandwidth is unknown, and
/// all but the first where no measurements stand behind them.
struct Speeds {
    std::optional<double> likely{};  ///< With an empty context.
    std::optional<double> least{};   ///< With `most`, a range that holds it 19 times in 20.
    std::optional<double> most{};
    std::optional<double> full_context{};
    std::optional<double> prompt{};
};

Speeds estimate_speeds(const ModelVariant& variant, const Plan& plan);

}  // namespace berth::models
