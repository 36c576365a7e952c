// Private files that one process writes and others read.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth::leases {

/// A file is written over in place, which needs no room in a full store. Its first line has the
/// size and the digest of the rest, which expose a read that met a write.
bool write_checked(const std::string& path, std::string_view content);

std::optional<std::string> read_checked(const std::string& path);

}  // namespace berth::leases
