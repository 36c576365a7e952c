// Small operations on text. They never depend on the locale.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::text {

/// Without white space or NUL bytes at either end.
std::string_view trim(std::string_view text);

/// Keeps empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The lines, trimmed, with empty lines left out.
std::vector<std::string_view> lines(std::string_view text);
std::vector<std::string_view> words(std::string_view text);

/// The text before and after the first separator. The second part is empty if there is no
/// separator.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator);

/// The rest of the line that starts with `key` and then a colon, an equals sign or a space.
std::optional<std::string_view> value_of(std::string_view text, std::string_view key);

std::string lower(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);
bool starts_with_ignoring_case(std::string_view text, std::string_view prefix);
bool contains_ignoring_case(std::string_view text, std::string_view part);

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

/// The whole text as an integer; a hexadecimal one may start with 0x.
template <class Integer>
std::optional<Integer> integer(std::optional<std::string_view> text, int base = 10) {
    std::string_view digits = trim(text.value_or(""));
    if (base == 16 && starts_with_ignoring_case(digits, "0x")) {
        digits.remove_prefix(2);
    }
    Integer value{};
    const char* last = digits.data() + digits.size();
    const auto [end, error] = std::from_chars(digits.data(), last, value, base);
    if (error != std::errc{} || end != last) {
        return std::nullopt;
    }
    return value;
}

/// The whole text as a finite number.
std::optional<double> number(std::string_view text);

template <class Parts>
std::string join(const Parts& parts, std::string_view separator) {
    std::string joined;
    std::string_view before;
    for (const auto& part : parts) {
        joined.append(before).append(part);
        before = separator;
    }
    return joined;
}

/// Concatenates with one allocation, which matters for text that is built for every device of a
/// fleet.
template <class... Parts>
std::string concat(const Parts&... parts) {
    std::string whole;
    whole.reserve((std::string_view(parts).size() + ...));
    (whole.append(parts), ...);
    return whole;
}

/// "1 GPU", "2 GPUs".
std::string counted(std::size_t count, std::string_view noun);

/// The start of a long text, for a message.
std::string excerpt(std::string_view text, std::size_t limit = 80);

/// With U+FFFD in place of each byte that is not UTF-8.
std::string valid_utf8(std::string_view text);

/// Safe on a terminal: valid UTF-8, with control and direction characters written as escapes.
std::string printable(std::string_view text);

}  // namespace berth::text
