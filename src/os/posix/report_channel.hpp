// Where a helper finds the pipe for its reports.
#pragma once

#include <string_view>

namespace berth::os {

inline constexpr int report_descriptor = 3;

/// The last report of a kept helper. It then reads requests from standard input, one per line.
inline constexpr std::string_view waiting_report = "waiting";

}  // namespace berth::os
