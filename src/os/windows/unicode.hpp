// Between berth's UTF-8 and the UTF-16 of Windows.
#pragma once

#include <windows.h>

#include <string>
#include <string_view>

namespace berth::os {

std::wstring to_utf16(std::string_view text);
std::string to_utf8(std::wstring_view text);

/// The system's own words for an error.
std::string describe_error(DWORD error);

/// Calls a function that takes a buffer and its size and returns a length. Empty on failure.
template <class Call>
std::wstring text_from(const Call& call) {
    constexpr DWORD longest = 32768;
    std::wstring text(longest, L'\0');
    const DWORD length = call(text.data(), longest);
    text.resize(length < longest ? length : 0);
    return text;
}

}  // namespace berth::os
