// Converts between berth's paths, in UTF-8 with forward slashes, and Windows paths.
//
// A Windows file name cannot contain a colon, but the PCI addresses in a capture do. WSL, Cygwin
// and MSYS2 store U+F03A instead, and so does berth.
#pragma once

#include <string>
#include <string_view>

namespace berth::os {

/// Absolute, and of any length.
std::wstring to_native_path(std::string_view path);
std::string from_native_path(std::wstring_view path);

/// Whether the path names a drive or a server, so that it does not depend on the working folder.
bool is_absolute(std::string_view path);

}  // namespace berth::os
