#include "support/times.hpp"

#include "support/format.hpp"

#include <algorithm>

namespace berth::text {

std::string utc(std::chrono::system_clock::time_point when) {
    const auto now = std::chrono::floor<std::chrono::seconds>(when);
    const auto day = std::chrono::floor<std::chrono::days>(now);
    const std::chrono::year_month_day date(day);
    const std::chrono::hh_mm_ss time(now - day);
    return text::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(date.year()),
                        static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                        time.hours().count(), time.minutes().count(), time.seconds().count());
}

std::string duration(std::optional<double> length_seconds) {
    if (!length_seconds) {
        return {};
    }
    const auto seconds = static_cast<long long>(std::clamp(*length_seconds, 0.0, 1e12));
    if (seconds < 60) {
        return text::format("{}s", seconds);
    }
    if (seconds < 3600) {
        return text::format("{}m{:02}s", seconds / 60, seconds % 60);
    }
    if (seconds < 86400) {
        return text::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
    }
    return text::format("{}d{:02}h", seconds / 86400, seconds / 3600 % 24);
}

}  // namespace berth::text
