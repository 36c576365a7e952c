// What a child sends to its parent, on every system. A helper's reports are texts that each end in
// a NUL, and then an empty one.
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

/// Adds the output to an outcome that says how the process ended. A helper has ended well exactly
/// if its reports are whole.
void add_output(ProcessResult& outcome, const Command& command, ChildOutput received);

}  // namespace berth::os
