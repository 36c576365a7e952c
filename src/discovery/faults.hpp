// What a device's errors mean, and what to do about them. Pure.
#pragma once

#include <berth/inventory.hpp>

namespace berth::discovery {

/// One diagnostic for each kind of error that the device has, worst first. Level `error` means that
/// the card has failed, `warning` that it works but needs attention, and `info` is a note.
std::vector<Diagnostic> faults_of(const Device& device);

}  // namespace berth::discovery
