#pragma once

#include "placement/model/search.hpp"

namespace berth::placement {

/// The changes that were tried on that node and make a fine-tune fit, the least harmful first.
std::vector<std::string> advise_on_training(const ModelVariant& variant, const Plan& miss,
                                            const NodeDevices& node, const Requirement& need);

}  // namespace berth::placement
