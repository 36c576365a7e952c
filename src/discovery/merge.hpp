// Merges the probes' reports into one entry for each physical device or partition. Pure.
#pragma once

#include <berth/inventory.hpp>

namespace berth::discovery {

/// If two reports give the same fact, the earlier one wins. A partitioned card is listed as its
/// partitions, which inherit its shared facts. Devices are sorted, and each has a unique id.
Inventory merge(std::vector<Inventory> reports);

}  // namespace berth::discovery
