#pragma once

#include <windows.h>

#include <algorithm>
#include <string_view>
#include <utility>

namespace berth::os {

/// Owns a handle. Windows has two invalid handle values, and both are stored as null.
class Handle {
public:
    Handle() = default;
    explicit Handle(HANDLE value) : value_(value == INVALID_HANDLE_VALUE ? nullptr : value) {}
    Handle(Handle&& other) noexcept : value_(std::exchange(other.value_, nullptr)) {}
    Handle& operator=(Handle&& other) noexcept {
        std::swap(value_, other.value_);
        return *this;
    }
    ~Handle() {
        if (value_ != nullptr) {
            ::CloseHandle(value_);
        }
    }

    [[nodiscard]] HANDLE get() const { return value_; }
    explicit operator bool() const { return value_ != nullptr; }

private:
    HANDLE value_ = nullptr;
};

inline bool write_all(HANDLE file, std::string_view data) {
    while (!data.empty()) {
        const auto size = static_cast<DWORD>(std::min<std::size_t>(data.size(), 1U << 20U));
        DWORD written = 0;
        if (::WriteFile(file, data.data(), size, &written, nullptr) == 0 || written == 0) {
            return false;
        }
        data.remove_prefix(written);
    }
    return true;
}

}  // namespace berth::os
