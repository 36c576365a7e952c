// Finds how much larger a job could be and still fit on the devices of its plan.
#pragma once

#include "placement/model/search.hpp"

namespace berth::placement {

std::uint64_t max_context(const ModelVariant& variant, const Plan& plan, When when);

/// The length of each sequence stays the same.
int max_batch(const ModelVariant& variant, const Plan& plan, When when);

/// For training.
std::uint64_t max_sequence(const ModelVariant& variant, const Plan& plan, When when);

}  // namespace berth::placement
