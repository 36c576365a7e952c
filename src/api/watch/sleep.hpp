// Which GPUs would power down if nobody read them.
#pragma once

#include <berth/discover.hpp>

#include <string>
#include <vector>

namespace berth {

/// The ids of the GPUs that were idle at the last reading, are still awake, and may be suspended
/// by Linux. It reads only files that wake nothing.
std::vector<std::string> about_to_sleep(const Inventory& last, const Options& options);

}  // namespace berth
