// Private files that one process writes and others read.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth::leases {

/// A file is overwritten in place, which works even if the store is full. Its first line holds the
/// size and digest of the rest, so a reader can detect a concurrent write.
bool write_checked(const std::string& path, std::string_view content);

std::optional<std::string> read_checked(const std::string& path);

}  // namespace berth::leases
