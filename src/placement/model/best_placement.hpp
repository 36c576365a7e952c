// One variant's part of an answer, for a list of many models. fit.cpp has it.
#pragma once

#include "placement/model/search.hpp"

namespace berth::placement {

/// With that placement alone, which fits now, and with no advice.
Variant with_one_placement(const Inventory& inventory, const ModelVariant& source,
                           const RankedPlan& option);

}  // namespace berth::placement
