// Standard output and error, as a terminal or as a pipe.
#pragma once

#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::app {

enum class Style : std::uint8_t { plain, bold, dim, green, yellow, red };

class Terminal {
public:
    explicit Terminal(std::FILE* stream);

    /// The width to fit. A pipe has none, unless COLUMNS gives one.
    [[nodiscard]] std::optional<std::size_t> columns() const { return columns_; }
    [[nodiscard]] bool unicode() const { return unicode_; }
    [[nodiscard]] bool colour() const { return colour_; }

    [[nodiscard]] Terminal with_columns(std::size_t columns) const {
        Terminal resized = *this;
        resized.columns_ = columns;
        return resized;
    }

    /// Makes the text printable, and colours it on a terminal.
    [[nodiscard]] std::string paint(std::string_view text, Style style = Style::plain) const;

    /// Writes the text as it is. Throws Error if it cannot.
    void write(std::string_view text) const;

    /// Writes `lead` and then the text, made printable and wrapped to the width of `lead`.
    void paragraph(std::string_view lead, std::string_view text,
                   Style lead_style = Style::plain) const;

    /// Wraps text that starts at column `indent`. Later lines are indented to that column.
    [[nodiscard]] std::string wrap(std::string_view text, std::size_t indent) const;

private:
    std::FILE* stream_;
    std::optional<std::size_t> columns_;
    bool colour_ = false;
    bool unicode_ = false;
};

/// The terminal's width, or 0 if the terminal reports none. Empty if the stream is not a terminal.
/// Each OS has its own implementation.
std::optional<std::size_t> terminal_width(std::FILE* stream);

/// Makes a terminal obey escape sequences, and returns whether it does.
bool enable_escapes(std::FILE* stream);

/// From now on, Ctrl-C prints `advice` on standard error before it ends the program. The text must
/// live as long as the program. Does nothing on Windows.
void advise_on_interrupt(std::string_view advice);

/// Sets up the standard streams for UTF-8, and returns the program's arguments as UTF-8.
std::vector<std::string> start_in_utf8(int argc, char** argv);

}  // namespace berth::app
