// Finds the GPUs that would power down if berth stopped reading them.
#pragma once

#include <berth/discover.hpp>

#include <string>
#include <vector>

namespace berth {

/// The ids of the GPUs that were idle at the last reading, are still awake, and can be suspended by
/// Linux. The check itself wakes no GPU.
std::vector<std::string> about_to_sleep(const Inventory& last, const Options& options);

}  // namespace berth
