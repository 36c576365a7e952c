// Runs a command in the foreground, and takes over this process's signals to forward them.
#pragma once

#include <berth/run.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace berth::os {

struct ForegroundCommand {
    std::vector<std::string> arguments{};  ///< The first is looked up on the PATH. No shell runs.
    std::map<std::string, std::string> variables{};  ///< Added to this process's environment.
    std::optional<std::intptr_t> inherited{};        ///< A descriptor or handle to pass on.
    std::function<void(int pid)> on_start{};
    std::function<void()> on_exit{};  ///< Called before the command's leftover processes are ended.

    /// Whether a signal that ends the command also ends its descendants. Linux only.
    bool ends_tree = false;

    /// A submitted job gets its own process group, and its leftover processes always end with it.
    bool is_submitted = false;

    /// If set, receives the end of the command's standard error, which then goes through a pipe.
    std::string* last_errors = nullptr;
};

/// The command shares the standard streams and the terminal. Signals to this process are forwarded,
/// and this process stops when job control stops the command.
JobResult run_in_foreground(const ForegroundCommand& command);

/// Call it from another thread. Sends SIGTERM to the running command and its descendants, and
/// SIGKILL after a grace period. Returns once they are gone.
void end_foreground_command();

/// Whether a signal has asked this process to end since it began to run commands.
bool was_asked_to_end();

/// Exits with the command's status or signal, so that a shell can tell when Ctrl-C ended it.
[[noreturn]] void end_like(const JobResult& ending);

}  // namespace berth::os
