// File operations on real paths. Discovery uses Machine instead.
#pragma once

#include <berth/bytes.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::os {

enum class Access : std::uint8_t { missing, denied, granted };
enum class FileKind : std::uint8_t { missing, file, folder, other };

/// The first `limit` bytes of a regular file. It never blocks on a pipe or opens a device.
std::optional<std::string> read_file(const std::string& path, std::size_t limit);

/// A whole file or pipe that the user named; "-" is standard input. Throws Error.
std::string read_input(const std::string& path, Bytes limit);

/// Creates the path's parent folders, ignoring failures.
void make_folders(const std::string& path);

/// Replaces the file atomically, and creates its parent folders.
bool write_file(const std::string& path, std::string_view content);
void remove_file(const std::string& path);

/// Unsorted, and empty where the folder cannot be read.
std::vector<std::string> list_folder(const std::string& path);

std::optional<std::string> read_link(const std::string& path);
std::optional<std::string> real_path(const std::string& path);
FileKind kind_of(const std::string& path);
bool is_program(const std::string& path);

/// Whether another user owns some part of the path below a world-writable folder such as /tmp.
bool may_be_planted(const std::string& path);

/// False for a Linux-style absolute path on Windows, which would look for it on the current drive.
bool is_native_path(std::string_view path);

/// Whether a device could be opened for reading and writing. It does not open or wake it.
Access device_access(const std::string& path);

/// Text that changes whenever the file, or a folder's list of names, does.
std::string stamp(const std::string& path);

/// The text before the last slash.
inline std::string folder_of(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    return std::string(slash == std::string_view::npos ? "." : path.substr(0, slash));
}

/// The text after the last slash.
inline std::string name_of(std::string_view path) {
    return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace berth::os
