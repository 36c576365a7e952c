#include "terminal.hpp"

#include <berth/error.hpp>

#include "support/format.hpp"
#include "support/text.hpp"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace berth::app {
namespace {

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

bool locale_is_utf8() {
    for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        if (!variable(name).empty()) {
            return text::contains_ignoring_case(variable(name), "utf");
        }
    }
    return false;
}

}  // namespace

Terminal::Terminal(std::FILE* stream) : stream_(stream), unicode_(locale_is_utf8()) {
    const auto width = terminal_width(stream);
    colour_ = width && variable("NO_COLOR").empty() && variable("TERM") != "dumb" &&
              enable_escapes(stream);
    if (const auto given = text::integer<std::uint16_t>(variable("COLUMNS")); given > 0) {
        columns_ = given;
    } else if (width) {
        columns_ = *width > 0 ? *width : 80;
    }
}

std::string Terminal::paint(std::string_view text, Style style) const {
    constexpr std::array codes{"0", "1", "2", "32", "33", "31"};
    std::string safe = text::printable(text);
    if (!colour_ || style == Style::plain || safe.empty()) {
        return safe;
    }
    return text::concat("\033[", codes.at(static_cast<std::size_t>(style)), "m", safe, "\033[0m");
}

void Terminal::write(std::string_view text) const {
    const bool written = std::fwrite(text.data(), 1, text.size(), stream_) == text.size();
    if ((!written || std::fflush(stream_) != 0) && stream_ == stdout) {
        throw Error(ErrorCode::system,
                    "cannot write to standard output: " + std::generic_category().message(errno));
    }
}

void Terminal::paragraph(std::string_view lead, std::string_view text, Style lead_style) const {
    // A single write, so that lines from jobs that share a terminal do not interleave.
    write(paint(lead, lead_style) + wrap(text, text::width(text::printable(lead))));
}

std::string Terminal::wrap(std::string_view text, std::size_t indent) const {
    const std::size_t limit = columns_.value_or(SIZE_MAX);
    const std::string safe = text::printable(text);
    std::string output;
    std::size_t used = indent;
    for (const std::string_view word : text::words(safe)) {
        const std::size_t width = text::width(word);
        if (used > indent && used + 1 + width > limit) {
            output += "\n" + std::string(indent, ' ');
            used = indent;
        } else if (used > indent) {
            output += ' ';
            ++used;
        }
        output += word;
        used += width;
    }
    return output + "\n";
}

}  // namespace berth::app
