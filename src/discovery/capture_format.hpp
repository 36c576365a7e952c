// The files that a --root folder may hold besides sys/, proc/ and dev/. See docs/captures.md.
#pragma once

#include <berth/inventory.hpp>

#include "os/machine.hpp"

namespace berth::discovery {

inline constexpr int capture_format = 1;
inline constexpr std::string_view manifest_path = "/berth-capture.json";

std::string answer_path(std::string_view probe);

/// Throws Error if the folder is not a capture, or if berth's own files in it are malformed.
os::Machine open_root(const std::string& root);

/// What a probe answered when the capture was made. Empty if nothing was stored.
Inventory read_answer(const os::Machine& machine, std::string_view probe);

}  // namespace berth::discovery
