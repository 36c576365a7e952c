// Builds one variant's entry in a list of many models. Defined in fit.cpp.
#pragma once

#include "placement/model/search.hpp"

namespace berth::placement {

/// The result has only the given placement, which must fit now, and no hints.
Variant with_one_placement(const Inventory& inventory, const ModelVariant& source,
                           const RankedPlan& option);

}  // namespace berth::placement
