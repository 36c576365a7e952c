#include <berth/bytes.hpp>
#include <berth/error.hpp>

#include "support/format.hpp"
#include "support/text.hpp"

#include <array>
#include <cmath>
#include <ostream>

namespace berth {
namespace {

constexpr std::array<std::string_view, 6> unit_names{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};

std::optional<std::uint64_t> unit_size(std::string_view written) {
    const std::string unit = text::lower(written);
    if (unit.empty() || unit == "b") {
        return 1;
    }
    const std::size_t letter = std::string_view("kmgtp").find(unit.front());
    const std::string rest = unit.substr(1);
    const bool known_ending = rest.empty() || rest == "i" || rest == "b" || rest == "ib";
    if (letter == std::string_view::npos || !known_ending) {
        return std::nullopt;
    }
    return std::uint64_t{1} << (10 * (letter + 1));
}

[[noreturn]] void throw_error(std::string_view written, std::string_view problem,
                              const std::string& hint = "write it as 8GiB, 7.5GB or 512MiB") {
    throw Error(ErrorCode::invalid_argument,
                text::format("'{}' {}", text::excerpt(written), problem), hint);
}

}  // namespace

Bytes parse_bytes(std::string_view text) {
    const std::string_view written = text::trim(text);
    const std::string_view amount = written.substr(0, written.find_first_not_of("0123456789."));
    const std::string_view unit = text::trim(written.substr(amount.size()));
    if (!amount.empty() && unit.starts_with(',')) {
        throw_error(written, "has a comma, which could mark decimals or thousands",
                    "use a point for decimals and nothing for thousands: 7.5GiB, 8192MiB");
    }
    const auto value = text::number(amount);
    const auto scale = unit_size(unit);
    if (!value || !scale) {
        throw_error(written, "is not a size");
    }
    const double exact = *value * static_cast<double>(*scale);
    if (exact >= 0x1p63) {
        throw_error(written, "is too large a size");
    }
    // A whole number skips floating point, which would round it above 2^53.
    const auto whole = text::integer<std::uint64_t>(amount);
    const Bytes size{whole ? *whole * *scale : static_cast<std::uint64_t>(std::ceil(exact))};
    if (unit.empty() && size < 1_MiB) {
        throw_error(written, "has no unit, so it would mean bytes",
                    size == Bytes{} ? "to ask for no memory, leave the size out"
                                    : text::format("did you mean {0}GiB or {0}MiB?", amount));
    }
    return size;
}

std::string to_string(Bytes size) {
    std::size_t unit = 0;
    while (unit + 1 < unit_names.size() && size.count() >> (10 * (unit + 1)) != 0) {
        ++unit;
    }
    // Integer arithmetic, because resolve() prints a size for each device that it rejects.
    const std::size_t shift = 10 * unit;
    const std::uint64_t one = std::uint64_t{1} << shift;
    const std::uint64_t fraction = ((size.count() & (one - 1)) * 100 + one / 2) >> shift;
    const std::uint64_t hundredths = ((size.count() >> shift) * 100) + fraction;

    std::string result = std::to_string(hundredths / 100);
    if (hundredths % 100 != 0) {
        result += '.';
        result += static_cast<char>('0' + (hundredths / 10 % 10));
    }
    if (hundredths % 10 != 0) {
        result += static_cast<char>('0' + (hundredths % 10));
    }
    result += ' ';
    result += unit_names[unit];
    return result;
}

std::ostream& operator<<(std::ostream& stream, Bytes size) {
    return stream << to_string(size);
}

}  // namespace berth
