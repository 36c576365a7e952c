#include "describe/typed_line.hpp"

#include "support/lists.hpp"

#include <utility>

namespace berth::app {
namespace {

constexpr std::string_view special_in_double_quotes = "\"\\$`";
constexpr std::string_view special_in_bash = " \"'\\$`!#&()*;<>?[]^{|}~";

std::string quote_character(char letter, char open_quote) {
    // Neither can be escaped inside its quotes, so the quotes are closed and opened again.
    if ((open_quote == '\'' && letter == '\'') || (open_quote == '"' && letter == '!')) {
        return {open_quote, '\\', letter, open_quote};
    }
    const bool is_special = (open_quote == '"' && holds(special_in_double_quotes, letter)) ||
                            (open_quote == 0 && holds(special_in_bash, letter));
    return is_special ? std::string{'\\', letter} : std::string{letter};
}

}  // namespace

TypedLine::TypedLine(std::string_view line) {
    bool in_word = false;
    for (std::size_t index = 0; index < line.size(); ++index) {
        const char letter = line[index];
        if (open_quote == 0 && holds(std::string_view(" \t\n"), letter)) {
            if (std::exchange(in_word, false)) {
                words.push_back(std::exchange(current, ""));
            }
            continue;
        }
        in_word = true;
        const std::string_view next = line.substr(index + 1, 1);
        const bool can_escape =
            open_quote == 0 ||
            (open_quote == '"' && special_in_double_quotes.find(next) != std::string_view::npos);
        if (letter == '\\' && can_escape) {
            current += next;
            ++index;
        } else if (letter == open_quote) {
            open_quote = 0;
        } else if (open_quote == 0 && (letter == '"' || letter == '\'')) {
            open_quote = letter;
        } else {
            current += letter;
        }
    }
}

std::string TypedLine::quoted_for_bash(std::string_view text) const {
    std::string quoted;
    for (const char letter : text) {
        quoted += quote_character(letter, open_quote);
    }
    // Readline takes a quote at either end of a replacement for the word's own quote.
    if (open_quote != 0 && quoted.starts_with(open_quote)) {
        quoted.insert(0, 1, open_quote);
    }
    if (open_quote != 0 && quoted.ends_with(open_quote)) {
        quoted += open_quote;
    }
    return quoted;
}

}  // namespace berth::app
