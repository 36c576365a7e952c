#include "parser.hpp"

#include "describe/describe.hpp"
#include "settings/synonyms.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/spelling.hpp"
#include "support/text.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace berth::app {
namespace {

void add_flag(CLI::App& parser, const Flag& flag, Invocation& invocation) {
    const auto take = [&flag, &invocation](const CLI::results_t& values) {
        try {
            if (values.size() > 1 && !flag.repeats && !flag.value_name.empty()) {
                throw Error(ErrorCode::invalid_argument, "this flag can be given only once");
            }
            for (const std::string& value : values) {
                flag.take(invocation, value);
            }
        } catch (const Error& error) {
            throw Error(error.code(), text::format("{}: {}", flag.name, error.what()),
                        error.hint());
        }
        return true;
    };
    if (flag.value_name.empty()) {
        parser.add_flag_callback(flag.name, [take] { take({""}); });
        return;
    }
    CLI::Option* option = parser.add_option(flag.name, take, "")
                              ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (flag.is_argument() && flag.repeats) {
        option->expected(1, CLI::detail::expected_max_vector_size)->allow_extra_args();
    }
}

/// A hint about what the user probably meant by a word that the parser did not accept.
std::optional<std::string> guess_at(const std::string& word, const Command& command,
                                    const Invocation& invocation) {
    if (!word.starts_with('-')) {
        if (command.takes_command && invocation.job.command.empty()) {
            return "put -- before the command";
        }
        if (!invocation.options.assume.empty()) {
            return R"(quote a name that has spaces: --assume "RTX 4090")";
        }
        return std::nullopt;
    }
    const std::string_view written = text::cut(word, '=').first;
    std::vector<std::string_view> names(command.flags.size());
    std::ranges::transform(command.flags, names.begin(), &Flag::name);
    if (const auto synonym = settings::synonym_of(written, names)) {
        return synonym->starts_with('-') ? text::concat("did you mean ", *synonym, "?")
                                         : text::concat("write the ", *synonym, " without a flag");
    }
    std::vector<std::string> takers;
    for (const Command& other : all_commands()) {
        if (std::ranges::count(other.flags, written, &Flag::name) != 0) {
            takers.push_back(other.name);
        }
    }
    if (!takers.empty()) {
        return text::format("`berth {}` does not take {}; commands that do: {}", command.name,
                            written, text::join(takers, ", "));
    }
    const auto meant = text::close_name(written, names);
    return meant ? std::optional(text::concat("did you mean ", *meant, "?")) : std::nullopt;
}

/// Returns false after it has printed help.
bool parse(const Command& command, std::vector<std::string> arguments, Invocation& invocation) {
    CLI::App parser("", "berth " + command.name);
    parser.allow_windows_style_options(false)->allow_extras();
    for (const Flag& flag : command.flags) {
        add_flag(parser, flag, invocation);
    }
    const std::string hint =
        text::format("see `{} --help`, or `berth --help` for the commands", parser.get_name());
    std::ranges::reverse(arguments);
    try {
        parser.parse(arguments);
    } catch (const CLI::CallForHelp&) {
        invocation.out.write(command_help(invocation.out, command));
        return false;
    } catch (const CLI::ArgumentMismatch& error) {
        const std::string_view flag = text::cut(error.what(), ':').first;
        throw Error(ErrorCode::invalid_argument, text::concat(flag, ": the value is missing"),
                    hint);
    } catch (const CLI::ParseError& error) {
        throw Error(ErrorCode::invalid_argument, error.what(), hint);
    }
    if (const auto extra = parser.remaining(); !extra.empty()) {
        const char* kind = extra.front().starts_with('-') ? "unknown flag" : "unexpected argument";
        throw Error(ErrorCode::invalid_argument,
                    text::format("{} '{}'", kind, text::excerpt(extra.front())),
                    guess_at(extra.front(), command, invocation).value_or(hint));
    }
    return true;
}

/// Handles --help, --version and __man_page. Returns false for any other word.
bool answer_about_berth(const std::string& word, const Invocation& invocation) {
    if (word == "--help" || word == "-h") {
        invocation.out.write(general_help(invocation.out));
    } else if (word == "--version") {
        invocation.out.write(text::format("berth {}\n", version()));
    } else if (word == "__man_page") {  // for the build
        invocation.out.write(man_page());
    } else {
        return false;
    }
    return true;
}

}  // namespace

std::optional<Command> parse_arguments(std::vector<std::string> arguments, Invocation& invocation) {
    if (!arguments.empty() && arguments.front() == "__complete") {
        complete_and_exit({arguments.begin() + 1, arguments.end()});
    }
    if (!arguments.empty() && arguments.front() == "help") {
        arguments.erase(arguments.begin());
        arguments.emplace_back("--help");
    }
    if (!arguments.empty() && answer_about_berth(arguments.front(), invocation)) {
        return std::nullopt;
    }
    // Set before parsing, so that a mistake in the arguments is also reported as JSON.
    invocation.json =
        holds(std::span(arguments.begin(), std::ranges::find(arguments, "--")), "--json");

    Command command = take_command(arguments);
    invocation.gives_commands_status = command.gives_commands_status;
    if (const auto mark = std::ranges::find(arguments, "--");
        command.takes_command && mark != arguments.end()) {
        invocation.job.command.assign(mark + 1, arguments.end());
        arguments.erase(mark, arguments.end());
    }
    if (!parse(command, std::move(arguments), invocation)) {
        return std::nullopt;
    }
    if (!command.takes_command) {
        settings::refuse_auto_vram(invocation);
    }
    return command;
}

}  // namespace berth::app
