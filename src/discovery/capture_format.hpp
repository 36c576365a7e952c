// The layout of a capture, which `berth capture` writes and --root reads:
//
//   sys/, proc/         the kernel's files; a missing file gives unknown facts
//   dev/                a file for each device node, which says "granted" or "denied";
//                       without dev/, access to every node is granted
//   berth-capture.json  {"format": 1, "variables": {"CUDA_VISIBLE_DEVICES": "0"}}
//   .dockerenv          present if the machine was a container
//   answers/PROBE.json  the answer of a driver or runtime, in the form of `berth list --json`
//
// Any one of sys/, proc/ and berth-capture.json is enough. tests/machines/ has examples. Control
// groups are renamed to group1, group2 and so on.
//
// A replay runs the same code as a live discovery. It uses no driver, process, CPU instruction or
// variable of the machine that it runs on, and resolves symbolic links inside the folder. It
// borrows only the list of PCI names, if the folder has none.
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
