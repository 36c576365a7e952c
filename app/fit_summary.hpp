#pragma once

#include <berth/fit.hpp>

#include "terminal.hpp"

namespace berth::app {

/// What the model is, how it is run, and what that needs.
void print_summary(const Terminal& out, const Variant& variant);

}  // namespace berth::app
