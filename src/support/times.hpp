#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace berth::text {

/// RFC 3339, to the second.
std::string utc(std::chrono::system_clock::time_point when);

/// Reads "2026-01-31T12:00:00Z" as milliseconds since 1970. A fraction of a second is dropped.
std::optional<std::int64_t> parse_utc(std::string_view text);

/// "45s", "3m07s", "2h05m". Empty if the length is unknown.
std::string duration(std::optional<double> length_seconds);

}  // namespace berth::text
