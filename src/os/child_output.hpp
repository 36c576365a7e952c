// The output of a child process, on every system. Each of a helper's reports ends in a NUL, and an
// empty report marks the end.
#pragma once

#include "os/process.hpp"

#include <string>
#include <string_view>

namespace berth::os {

inline constexpr std::string_view end_of_reports{"\0\0", 2};

/// All that came through a child's pipes.
struct ChildOutput {
    std::string output{};
    std::string errors{};
    std::string reports{};
};

/// Finds the reports in a stream as it grows.
class ReportSplitter {
public:
    /// `received` is the whole stream so far. Each complete report is passed on once.
    void pass_on(std::string_view received, const ReportHandler& on_report);

private:
    std::size_t next_report_ = 0;
    std::size_t searched_ = 0;
};

/// Adds the output to `outcome`, which already says how the process ended. A helper counts as
/// successful if and only if its reports are complete.
void add_output(ProcessResult& outcome, const Command& command, ChildOutput received);

}  // namespace berth::os
