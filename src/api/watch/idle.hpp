// Tracks memory that is held on a GPU with no load.
#pragma once

#include <berth/watch.hpp>

#include <span>

namespace berth {

/// Fills in the idle fields of the last sample, which must come from this reading of `device`.
void note_idle(std::span<Sample> samples, const Device& device);

}  // namespace berth
