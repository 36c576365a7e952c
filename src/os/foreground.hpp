// Running a command as though it were this process. It takes over signals.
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
    std::vector<std::string> arguments{};  ///< The first is looked for on the PATH. No shell runs.
    std::map<std::string, std::string> variables{};  ///< Set on top of this process's.
    std::optional<std::intptr_t> inherited{};        ///< A descriptor or handle to pass on.
    std::function<void(int pid)> on_start{};
    std::function<void()> on_exit{};  ///< Before what it has left running is ended.

    /// Whether a signal that ends the command also ends all that it has started. Only Linux can.
    bool ends_tree = false;

    /// A submitted job leads a group of its own, and what it leaves running always ends with it.
    bool is_submitted = false;

    /// Takes the end of its standard error, which then passes through a pipe.
    std::string* last_errors = nullptr;
};

/// It shares the standard streams and the terminal. Signals for this process are passed on, and
/// this process stops when job control stops the command.
JobResult run_in_foreground(const ForegroundCommand& command);

/// From another thread: ends the running command and all that it has started, by SIGTERM and after
/// a grace by SIGKILL. It returns once they are gone.
void end_foreground_command();

/// Whether a signal has asked this process to end since it began to run commands.
bool was_asked_to_end();

/// Ends this process in the same way, so that a shell sees Ctrl-C for what it was.
[[noreturn]] void end_like(const JobResult& ending);

}  // namespace berth::os
