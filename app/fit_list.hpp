// What `berth fit` prints when no model is named.
#pragma once

#include "command.hpp"

namespace berth::app {

void print_known_models(const Invocation& invocation, const Inventory& inventory,
                        const Fit& answer);

/// Prints the command that shows the best model in detail, with the same devices and options.
void print_details_line(const Invocation& invocation, const Fit& answer);

}  // namespace berth::app
