#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace berth::text {

/// RFC 3339, to the second.
std::string utc(std::chrono::system_clock::time_point when);

/// "45s", "3m07s", "2h05m". Empty where it is unknown.
std::string duration(std::optional<double> length_seconds);

}  // namespace berth::text
