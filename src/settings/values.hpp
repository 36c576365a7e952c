// Numbers, times and paths as people write them. Each function throws Error for a bad value.
#pragma once

#include <berth/bytes.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace berth::settings {

/// Throws "'VALUE' is not EXPECTED".
[[noreturn]] void throw_error(std::string_view value, std::string_view expected);

int parse_whole(std::string_view value, int least);
std::uint64_t parse_large_count(std::string_view value);

/// Like parse_bytes(), but also accepts a number below 1 MiB without a unit.
Bytes parse_small_size(std::string_view value);

/// "32768", "32,768", "32k".
std::uint64_t parse_tokens(std::string_view value);

/// "on", "off", "true", "false".
bool parse_switch(std::string_view value);

/// A duration above 0 and up to one day.
std::chrono::milliseconds parse_seconds(std::string_view value);

/// "90", "500ms", "1h30m", "forever".
std::chrono::milliseconds parse_duration(std::string_view value);

std::string parse_path(std::string_view value);

/// A server's token. An Error names `place`, and never the token.
std::string parse_token(std::string_view written, std::string_view place);
std::string read_token_file(const std::string& path);

/// `given`, or else this machine's host name.
std::string node_name(const std::string& given);

}  // namespace berth::settings
