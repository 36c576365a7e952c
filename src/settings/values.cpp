#include "settings/values.hpp"

#include <berth/lease.hpp>

#include "fleet/address.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <cmath>
#include <map>

namespace berth::settings {

void throw_error(std::string_view value, std::string_view expected) {
    throw Error(ErrorCode::invalid_argument,
                text::format("'{}' is not {}", text::excerpt(value), expected));
}

int parse_whole(std::string_view value, int least) {
    const auto number = text::integer<int>(value);
    if (!number || *number < least) {
        throw_error(value, text::format("a whole number of {} or more", least));
    }
    return *number;
}

std::uint64_t parse_large_count(std::string_view value) {
    const auto count = text::integer<std::uint64_t>(value);
    if (!count || *count == 0) {
        throw_error(value, "a whole number of 1 or more");
    }
    return *count;
}

Bytes parse_small_size(std::string_view value) {
    const auto count = text::integer<std::uint64_t>(value);
    return count ? Bytes{*count} : parse_bytes(value);
}

std::uint64_t parse_tokens(std::string_view value) {
    std::string digits = text::lower(text::trim(value));
    for (std::size_t end = digits.size();
         end > 4 && (digits[end - 4] == ',' || digits[end - 4] == '_'); end -= 4) {
        digits.erase(end - 4, 1);
    }
    std::uint64_t unit = 1;
    if (digits.ends_with('k') || digits.ends_with('m')) {
        unit = digits.back() == 'k' ? 1U << 10U : 1U << 20U;
        digits.pop_back();
    }
    const auto count = text::integer<std::uint32_t>(digits);
    if (!count || *count == 0) {
        throw_error(value, "a number of tokens, such as 8192 or 32k");
    }
    return *count * unit;
}

bool parse_switch(std::string_view value) {
    const std::string word = text::lower(text::trim(value));
    if (word == "on" || word == "true" || word == "1") {
        return true;
    }
    if (word != "off" && word != "false" && word != "0") {
        throw_error(value, "true or false, on or off");
    }
    return false;
}

namespace {

/// Parses a duration such as "90" or "1h 30m".
std::optional<double> milliseconds_of(std::string_view value) {
    const std::string written = text::join(text::words(text::lower(value)), "");
    if (const auto seconds = text::number(written)) {
        return *seconds * 1e3;
    }
    std::string_view rest = written;
    const std::map<std::string_view, double> units{{"ms", 1},    {"s", 1e3},  {"m", 6e4},
                                                   {"min", 6e4}, {"h", 36e5}, {"d", 864e5}};
    double total = 0;
    do {
        const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789."));
        rest.remove_prefix(digits.size());
        const std::string_view name = rest.substr(0, rest.find_first_of("0123456789."));
        rest.remove_prefix(name.size());
        const auto number = text::number(digits);
        if (!number || !units.contains(name)) {
            return std::nullopt;
        }
        total += *number * units.at(name);
    } while (!rest.empty());
    return total;
}

}  // namespace

std::chrono::milliseconds parse_seconds(std::string_view value) {
    const auto total = milliseconds_of(value);
    if (!total || *total <= 0 || *total > 864e5) {
        throw_error(value, "a number of seconds above 0 and up to 86400");
    }
    return std::chrono::milliseconds(std::llround(std::ceil(*total)));
}

std::chrono::milliseconds parse_duration(std::string_view value) {
    if (const std::string word = text::lower(text::trim(value));
        word == "forever" || word == "inf") {
        return forever;
    }
    const auto total = milliseconds_of(value);
    if (!total || *total < 0) {
        throw Error(ErrorCode::invalid_argument,
                    text::format("'{}' is not a duration", text::excerpt(value)),
                    "write it like 0, 30s, 5m, 1h30m or forever");
    }
    return *total < 1e15 ? std::chrono::milliseconds(std::llround(std::ceil(*total))) : forever;
}

std::string parse_path(std::string_view value) {
    if (value.empty()) {
        throw_error(value, "a path");
    }
    return std::string(value);
}

std::string parse_token(std::string_view written, std::string_view place) {
    return remote::checked_token(written, place);
}

std::string read_token_file(const std::string& path) {
    std::string written;
    try {
        written = os::read_input(path, 64_KiB);
    } catch (const Error& error) {
        throw Error(error.code(), text::format("{}: {}", path, error.what()));
    }
    return parse_token(written, path);
}

std::string node_name(const std::string& given) {
    return given.empty() ? os::host_name() : given;
}

}  // namespace berth::settings
