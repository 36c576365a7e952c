// How fast a plan generates tokens and reads a prompt.
#pragma once

#include "models/memory/rules.hpp"

namespace berth::models {

/// In tokens per second, for one sequence. All are empty if a device's bandwidth is unknown. All
/// but `likely` are empty if no measurements support them.
struct Speeds {
    std::optional<double> likely{};  ///< With an empty context.
    /// The real speed is between `least` and `most` in 19 cases out of 20.
    std::optional<double> least{};
    std::optional<double> most{};
    std::optional<double> full_context{};
    std::optional<double> prompt{};
};

Speeds estimate_speeds(const ModelVariant& variant, const Plan& plan);

}  // namespace berth::models
