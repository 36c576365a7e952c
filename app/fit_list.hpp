// What `berth fit` prints when no model is named.
#pragma once

#include "command.hpp"

namespace berth::app {

void print_known_models(const Invocation& invocation, const Inventory& inventory,
                        const Fit& answer);

/// The command that says more of the first model, on the same devices and with the same options.
void print_details_line(const Invocation& invocation, const Fit& answer);

}  // namespace berth::app
