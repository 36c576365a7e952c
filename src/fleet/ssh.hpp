// A machine that the user's own `ssh` reaches.
#pragma once

#include "fleet/answer.hpp"

namespace berth::remote {

/// The arguments of `ssh` that run `script` there under sh, with $berth naming the program.
std::vector<std::string> ssh_arguments(const Address& address, std::vector<std::string> options,
                                       std::string_view script);

/// Like ssh_arguments(), as a command that never prompts.
os::Command ssh_tool(const Address& address, std::string_view script);

/// Throws Error where `ssh` itself fails.
os::ProcessResult run_ssh(const Address& address, const os::Command& command,
                          os::Deadline deadline);

/// What follows the line `mark`. A login script may print first.
std::optional<std::string_view> after_mark(std::string_view output, std::string_view mark);

/// For a machine without berth: a script that prints the kernel's files and nvidia-smi's output.
std::string scan_script();

/// Runs discovery's own probes over what that script printed. Throws Error.
Member read_scan(std::string_view output);

}  // namespace berth::remote
