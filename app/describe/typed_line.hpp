// A shell command line that is still being typed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth::app {

struct TypedLine {
    /// Splits the line and removes its quoting. Nothing is expanded.
    explicit TypedLine(std::string_view line);

    /// Quotes `text` so that bash reads it literally when it is appended to this line.
    [[nodiscard]] std::string quoted_for_bash(std::string_view text) const;

    std::vector<std::string> words;  ///< The finished words.
    std::string current;             ///< The word at the cursor, which may be empty.
    char open_quote = 0;             ///< The quote that `current` has not closed yet.
};

}  // namespace berth::app
