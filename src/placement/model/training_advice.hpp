#pragma once

#include "placement/model/search.hpp"

namespace berth::placement {

/// Lists changes that make a fine-tune fit, least harmful first. Each one was checked on `node`.
std::vector<std::string> advise_on_training(const ModelVariant& variant, const Plan& miss,
                                            const NodeDevices& node, const Requirement& need);

}  // namespace berth::placement
