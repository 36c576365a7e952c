// Decides what Tab offers for a partly typed command line.
#include "describe/describe.hpp"
#include "describe/typed_line.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

namespace berth::app {
namespace {

using settings::Suggestion;
using settings::Suggestions;

/// A stuck driver, a locked store or a slow disk must not freeze the shell.
constexpr std::chrono::seconds completion_deadline{3};

struct Offer {
    std::string_view kind = "values";
    Suggestions values{};
};

void offer_word(Offer& offer, std::string_view word, std::string_view typed,
                std::string_view description = "") {
    if (text::starts_with_ignoring_case(word, typed)) {
        offer.values.push_back({std::string(word), std::string(description)});
    }
}

std::string_view first_sentence(std::string_view help) {
    return help.substr(0, std::min(help.find(". "), help.size() - 1));
}

Offer with_prefix(std::string_view prefix, Offer offer) {
    for (Suggestion& each : offer.values) {
        each.value.insert(0, prefix);
    }
    return offer;
}

Offer offer_values(const Flag& flag, const Invocation& given, std::string_view typed) {
    if (flag.value_name == "DIR") {
        return {"folders"};
    }
    if (flag.value_name == "FILE" || flag.value_name == "MODEL") {
        return {"files"};
    }
    const std::size_t start = flag.takes_list ? typed.rfind(',') + 1 : 0;
    const std::string_view item = typed.substr(start);
    Offer offer;
    if (flag.suggest != nullptr) {
        offer.values = flag.suggest(given, item);
    }
    for (const std::string_view choice : flag.choices) {
        offer_word(offer, choice, item);
    }
    // The command would read such a value as a flag.
    std::erase_if(offer.values, [](const Suggestion& each) { return each.value.starts_with('-'); });
    return with_prefix(typed.substr(0, start), std::move(offer));
}

Offer offer_commands(std::string_view typed) {
    Offer offer;
    for (const Command& command : all_commands()) {
        offer_word(offer, command.name, typed, command.summary);
    }
    return offer;
}

/// The words between the command's name and the cursor.
class EarlierWords {
public:
    EarlierWords(const Command& command, std::span<const std::string> words)
        : flags_(command.shown_flags()) {
        std::ranges::for_each(words, [this](const std::string& word) { read(word); });
    }

    [[nodiscard]] Offer offer_for(std::string_view typed) const {
        if (awaiting_value_ != nullptr) {
            return offer_values(*awaiting_value_, given_, typed);
        }
        const auto [name, value] = text::cut(typed, '=');
        if (const Flag* flag = find(name); flag != nullptr && name != typed) {
            return with_prefix(text::concat(name, "="), offer_values(*flag, given_, value));
        }
        if (const Flag* flag = next_argument(); flag != nullptr && !typed.starts_with('-')) {
            return offer_values(*flag, given_, typed);
        }
        Offer offer;
        for (const Flag& flag : flags_) {
            if (!flag.is_argument()) {
                offer_word(offer, flag.name, typed, first_sentence(flag.help));
            }
        }
        return offer;
    }

private:
    [[nodiscard]] const Flag* find(std::string_view name) const {
        const auto flag = std::ranges::find(flags_, name, &Flag::name);
        return flag != flags_.end() && flag->takes_value() ? &*flag : nullptr;
    }

    [[nodiscard]] const Flag* next_argument() const {
        const auto flag = std::ranges::find_if(flags_, &Flag::is_argument);
        return flag != flags_.end() && (flag->repeats || !has_argument_) ? &*flag : nullptr;
    }

    void read(const std::string& word) {
        const auto [name, value] = text::cut(word, '=');
        if (awaiting_value_ != nullptr) {
            take(std::exchange(awaiting_value_, nullptr), word);
        } else if (!word.starts_with('-')) {
            take(next_argument(), word);
            has_argument_ = true;
        } else if (name == word) {
            awaiting_value_ = find(name);
        } else {
            take(find(name), std::string(value));
        }
    }

    void take(const Flag* flag, const std::string& value) {
        try {
            if (flag != nullptr) {
                flag->take(given_, value);
            }
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it may be an unexpanded $VARIABLE
        }
    }

    std::vector<Flag> flags_;
    Invocation given_;
    const Flag* awaiting_value_ = nullptr;
    bool has_argument_ = false;
};

Offer offer_for_line(const TypedLine& line) {
    std::vector<std::string> words = line.words;
    words.erase(words.begin(), words.begin() + (words.empty() ? 0 : 1));
    const bool expects_command =
        words.empty() || (words.size() == 1 && (words[0] == "help" || words[0] == "--json"));
    if (expects_command && !line.current.starts_with('-')) {
        return offer_commands(line.current);
    }
    const Command command = take_command(words);
    Offer offer = EarlierWords(command, words).offer_for(line.current);
    if (line.words.size() == 1) {
        offer_word(offer, "--version", line.current, "Print the version");
    }
    return offer;
}

/// bash splits words at ":", "=" and an open quote, and replaces only the last piece.
std::vector<std::string> bash_replacements(const Suggestions& values, std::string_view line,
                                           std::string_view piece) {
    const TypedLine kept(line.substr(0, line.size() - std::min(piece.size(), line.size())));
    const std::string typed = TypedLine(line).current;
    std::vector<std::string> replacements;
    std::string_view common = values.empty() ? "" : std::string_view(values.front().value);
    for (const Suggestion& each : values) {
        // What is kept cannot be corrected, and labels are case-sensitive.
        if (each.value.starts_with(kept.current)) {
            replacements.push_back(kept.quoted_for_bash(each.value.substr(kept.current.size())));
        }
        common = {common.begin(), std::ranges::mismatch(common, each.value).in1};
    }
    // bash inserts the common prefix. An empty entry stops that from erasing what was typed.
    if (replacements.size() > 1 && common.size() < typed.size()) {
        replacements.emplace_back();
    }
    return replacements;
}

std::string completion_answer(const std::vector<std::string>& arguments) {
    Offer offer = offer_for_line(TypedLine(arguments.at(0)));
    std::erase_if(offer.values,
                  [](const Suggestion& each) { return text::printable(each.value) != each.value; });
    std::vector<std::string> lines;
    if (arguments.size() > 1) {
        lines = bash_replacements(offer.values, arguments[0], arguments[1]);
    } else {
        for (const Suggestion& each : offer.values) {
            lines.push_back(each.value + "\t" + text::printable(text::excerpt(each.description)));
        }
    }
    lines.emplace(lines.begin(), offer.kind);
    return text::join(lines, "\n") + "\n";
}

}  // namespace

void complete_and_exit(const std::vector<std::string>& arguments) {
    try {
        std::thread([] {
            std::this_thread::sleep_for(completion_deadline);
            std::_Exit(0);
        }).detach();
        Terminal(stdout).write(completion_answer(arguments));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): Tab never prints an error
    }
    std::_Exit(0);
}

}  // namespace berth::app
