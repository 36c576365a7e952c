// Sizes of memory.
#pragma once

#include <compare>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace berth {

/// A number of bytes. A plain integer never converts to Bytes implicitly. Addition saturates, and
/// subtraction stops at zero.
class Bytes {
public:
    constexpr Bytes() = default;
    constexpr explicit Bytes(std::uint64_t count) : count_(count) {}

    [[nodiscard]] constexpr std::uint64_t count() const { return count_; }

    friend constexpr auto operator<=>(Bytes, Bytes) = default;

    friend constexpr Bytes operator+(Bytes left, Bytes right) {
        const std::uint64_t sum = left.count_ + right.count_;
        return Bytes{sum < left.count_ ? UINT64_MAX : sum};
    }
    friend constexpr Bytes operator-(Bytes left, Bytes right) {
        return Bytes{left.count_ > right.count_ ? left.count_ - right.count_ : 0};
    }
    friend constexpr Bytes operator*(Bytes size, std::uint64_t times) {
        const bool overflows = times != 0 && size.count_ > UINT64_MAX / times;
        return Bytes{overflows ? UINT64_MAX : size.count_ * times};
    }

private:
    std::uint64_t count_ = 0;
};

/// Parses "8GiB", "8GB", "8g", "7.5 GB" or "8192MiB". Every unit is binary, as GPU vendors use
/// them. A number without a unit is bytes, and must be at least 1 MiB. Throws Error.
[[nodiscard]] Bytes parse_bytes(std::string_view text);

/// Formats the size with at most two decimals: "23.99 GiB", "512 MiB".
[[nodiscard]] std::string to_string(Bytes size);
std::ostream& operator<<(std::ostream& stream, Bytes size);

inline namespace literals {

constexpr Bytes operator""_KiB(unsigned long long count) {
    return Bytes{1ULL << 10U} * count;
}
constexpr Bytes operator""_MiB(unsigned long long count) {
    return Bytes{1ULL << 20U} * count;
}
constexpr Bytes operator""_GiB(unsigned long long count) {
    return Bytes{1ULL << 30U} * count;
}
constexpr Bytes operator""_TiB(unsigned long long count) {
    return Bytes{1ULL << 40U} * count;
}
constexpr Bytes operator""_GiB(long double count) {
    return Bytes{static_cast<std::uint64_t>(count * (1ULL << 30U))};
}

}  // namespace literals
}  // namespace berth
