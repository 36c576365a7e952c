// Child processes that cannot outlast a deadline.
#pragma once

#include "os/deadline.hpp"
#include "os/system.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::os {

struct Command {
    std::string program{};
    std::vector<std::string> arguments{};
    Environment environment{};

    /// A helper gets a report channel in addition to its standard streams, and everything that it
    /// starts is killed with it. Other commands are started by helpers, so they die with their
    /// helper.
    bool is_helper = false;

    std::size_t max_output_bytes = std::size_t{1} << 20U;

    std::string input{};  ///< Its standard input, which is always empty on Windows.
};

struct ProcessResult {
    enum class End : std::uint8_t { exited, crashed, timed_out, not_started };

    End end = End::not_started;
    int status = 0;        ///< The exit status.
    std::string cause{};   ///< Why it crashed or did not start.
    std::string output{};  ///< Cut at the command's limit.
    std::string errors{};  ///< The first 1 MiB.

    /// Identifies a helper process that survived being killed, for example because it is stuck in a
    /// driver.
    std::optional<std::string> survivor{};
};

/// Gets each of a helper's reports as soon as it arrives, because a caller with a deadline cannot
/// wait for a hung helper to be killed and collected.
using ReportHandler = std::function<void(std::string_view report)>;

/// No shell is involved.
ProcessResult run(const Command& command, Deadline deadline, const ReportHandler& on_report = {});

/// Whether a ProcessResult's survivor is still there.
bool still_alive(std::string_view survivor);

/// In a helper: arranges to die, with its children, at the deadline or when its parent is gone.
void become_helper(Deadline deadline);

/// In a helper: sends one report. Thread-safe.
void send_report(std::string_view report);

/// In a helper: marks the reports as complete, and exits without running a driver's clean-up.
[[noreturn]] void finish_helper();

}  // namespace berth::os
