// Recording this machine for a bug report or a test. See docs/doctor.md.
#pragma once

#include <berth/discover.hpp>

#include <string>

namespace berth {

/// Writes everything that discovery reads into a new or empty folder, which Options::root can
/// replay. Returns the replayed inventory. Throws Error if the folder is not empty or cannot be
/// written.
Inventory capture(const std::string& folder, const Options& options = {});

}  // namespace berth
