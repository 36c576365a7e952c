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

    /// Whether a signal that ends the command also ends all that it has started. Only Linux can.
    bool ends_tree = false;
};

/// It shares the standard streams and the terminal. Signals for this process are passed on, and
/// this process stops when job control stops the command.
JobResult run_in_foreground(const ForegroundCommand& command);

/// Ends this process in the same way, so that a shell sees Ctrl-C for what it was.
[[noreturn]] void end_like(const JobResult& ending);

}  // namespace berth::os
