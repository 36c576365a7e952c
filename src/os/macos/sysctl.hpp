#pragma once

#include <sys/sysctl.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace berth::os {

/// Values are four or eight bytes wide. Every Mac is little-endian, so both fit this buffer.
inline std::optional<std::uint64_t> sysctl_number(const std::string& name) {
    std::uint64_t value = 0;
    std::size_t size = sizeof value;
    const bool given = ::sysctlbyname(name.c_str(), &value, &size, nullptr, 0) == 0;
    return given ? std::optional(value) : std::nullopt;
}

inline std::optional<std::string> sysctl_text(const char* name) {
    std::array<char, 257> value{};
    std::size_t size = value.size() - 1;
    const bool given = ::sysctlbyname(name, value.data(), &size, nullptr, 0) == 0;
    return given ? std::optional<std::string>(value.data()) : std::nullopt;
}

}  // namespace berth::os
