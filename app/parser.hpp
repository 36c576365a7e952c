#pragma once

#include "command.hpp"

namespace berth::app {

/// Fills `invocation` and returns the command to run. Returns nothing if it printed the help or
/// the version. Throws Error for bad usage.
std::optional<Command> parse_arguments(std::vector<std::string> arguments, Invocation& invocation);

}  // namespace berth::app
