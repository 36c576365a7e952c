// How much larger a job the devices of a plan that fits would still hold.
#pragma once

#include "placement/model/search.hpp"

namespace berth::placement {

std::uint64_t max_context(const ModelVariant& variant, const Plan& plan, When when);

/// The sequences keep their length.
int max_batch(const ModelVariant& variant, const Plan& plan, When when);

/// For training.
std::uint64_t max_sequence(const ModelVariant& variant, const Plan& plan, When when);

}  // namespace berth::placement
