// A model's parts, drawn against a device's memory.
#pragma once

#include <berth/fit.hpp>

#include "terminal.hpp"

namespace berth::app {

std::string parts_bar(const Terminal& out, const PlacedPart& part, Bytes room);
std::string parts_legend(const Terminal& out, bool trains);

}  // namespace berth::app
