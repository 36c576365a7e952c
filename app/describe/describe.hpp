// The help, the man page and shell completion. All three come from the commands' definitions.
#pragma once

#include "command.hpp"

namespace berth::app {

/// What `berth --help` prints.
std::string general_help(const Terminal& out);

/// What `berth COMMAND --help` prints.
std::string command_help(const Terminal& out, const Command& command);

std::string man_page();

/// The script for "bash", "zsh" or "fish". Empty for any other name.
std::string_view completion_script(std::string_view shell);

/// Answers `berth __complete LINE [PIECE]`, which the scripts run on each Tab, and exits.
/// LINE is the command line up to the cursor, as typed. The first line of the answer is "files",
/// "folders" or "values". Each further line is a value, a tab and a description.
/// Only bash passes PIECE, the end of LINE that it will replace. It gets quoted replacements for
/// PIECE instead, with no descriptions.
[[noreturn]] void complete_and_exit(const std::vector<std::string>& arguments);

}  // namespace berth::app
