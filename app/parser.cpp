#include "parser.hpp"

#include "describe/describe.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/spelling.hpp"
#include "support/text.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace berth::app {
namespace {

constexpr std::size_t help_column = 28;

constexpr const char* general_examples = R"(Examples:
  berth                             list devices and runtimes
  berth resolve --vram 8GiB         the best GPU with 8 GiB available, and why
  berth fit                         the models that this machine can run
  berth fit hf:ORG/REPO             which of its quantisations fit, and how fast
  berth check --accelerator cuda    exit with 0 if there is such a device
  berth --json > machine.json       every command takes --json
  berth resolve --help              a command's own flags

Exit status: 0 yes, 1 no, 2 bad usage or input, 3 another failure.)";

void add_flag(CLI::App& parser, const Flag& flag, Invocation& invocation) {
    const auto take = [&flag, &invocation](const CLI::results_t& values) {
        try {
            if (values.size() > 1 && !flag.repeats && !flag.value_name.empty()) {
                throw Error(ErrorCode::invalid_argument, "it can be given only once");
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
        parser.add_flag_callback(flag.name, [take] { take({""}); }, flag.help)->group(flag.group);
        return;
    }
    CLI::Option* option =
        parser.add_option(flag.name, take, flag.help + (flag.repeats ? "; repeats" : ""))
            ->type_name(flag.is_argument() ? "" : flag.value_name)
            ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
            ->group(flag.group);
    if (flag.is_argument() && flag.repeats) {
        option->expected(1, CLI::detail::expected_max_vector_size)->allow_extra_args();
    }
}

class HelpFormatter : public CLI::Formatter {
public:
    explicit HelpFormatter(std::string usage) : usage_(std::move(usage)) {
        column_width(help_column);
    }

    std::string make_usage(const CLI::App* /*parser*/, std::string /*name*/) const override {
        return "Usage: " + usage_ + "\n";
    }

private:
    std::string usage_;
};

/// What was likely meant by a word that no flag took.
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
    // What other programs call these.
    constexpr auto elsewhere =
        std::to_array<std::pair<std::string_view, std::string_view>>({{"--gpus", "--count"},
                                                                      {"--ctx", "--context"},
                                                                      {"--ctx-size", "--context"},
                                                                      {"--port", "--listen"},
                                                                      {"--host", "--listen"},
                                                                      {"--memory", "--vram"},
                                                                      {"--mem", "--ram"},
                                                                      {"--name", "--label"},
                                                                      {"-f", "--follow"},
                                                                      {"--model", "MODEL"},
                                                                      {"--device", "DEVICE"}});
    const std::string_view written = text::cut(word, '=').first;
    std::vector<std::string_view> names;
    names.reserve(command.flags.size());
    for (const Flag& flag : command.flags) {
        if (holds(elsewhere, std::pair<std::string_view, std::string_view>(written, flag.name))) {
            return flag.is_argument() ? text::concat("write the ", flag.name, " without a flag")
                                      : text::concat("did you mean ", flag.name, "?");
        }
        names.push_back(flag.name);
    }
    for (const Command& other : all_commands()) {
        if (std::ranges::count(other.flags, written, &Flag::name) != 0) {
            return text::format("it is a flag of `berth {}`", other.name);
        }
    }
    const auto meant = text::close_name(written, names);
    return meant ? std::optional(text::concat("did you mean ", *meant, "?")) : std::nullopt;
}

/// Returns false after it has printed help.
bool parse(const Command& command, std::vector<std::string> arguments, Invocation& invocation) {
    CLI::App parser(command.summary, "berth " + command.name);
    parser.formatter(std::make_shared<HelpFormatter>(command.usage()));
    parser.footer("Examples:\n" + command.examples);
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
        invocation.out.write(parser.help());
        return false;
    } catch (const CLI::ArgumentMismatch& error) {
        const std::string_view flag = text::cut(error.what(), ':').first;
        throw Error(ErrorCode::invalid_argument, text::concat(flag, ": its value is missing"),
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

void print_overview(const Invocation& invocation) {
    CLI::App parser(std::string(overview), "berth");
    parser.formatter(std::make_shared<HelpFormatter>("berth [COMMAND] [OPTIONS]"));
    parser.footer(general_examples);
    parser.add_flag("--version")->description("Print the version and exit");
    for (const Command& command : all_commands()) {
        parser.add_subcommand(command.name, command.summary);
    }
    invocation.out.write(parser.help());
}

Command command_called(const std::string& word) {
    std::vector<std::string> known;
    for (const MakeCommand make : command_makers()) {
        Command command = make();
        if (text::equals_ignoring_case(command.name, word)) {
            return command;
        }
        known.push_back(command.name);
    }
    const auto meant = text::close_name(word, {known.begin(), known.end()});
    throw Error(ErrorCode::invalid_argument,
                text::format("unknown command '{}'", text::excerpt(word)),
                meant ? text::concat("did you mean ", *meant, "?")
                      : "the commands are " + text::join(known, ", "));
}

/// Takes the command's name out of the arguments. The default command's flags may stand before it.
Command take_command(std::vector<std::string>& arguments) {
    Command fallback = command_makers().front()();
    for (auto word = arguments.begin(); word != arguments.end(); ++word) {
        if (!word->starts_with('-')) {
            const std::string name = std::move(*word);
            arguments.erase(word);
            return name == fallback.name ? std::move(fallback) : command_called(name);
        }
        const auto flag = std::ranges::find(fallback.flags, *word, &Flag::name);
        if (flag == fallback.flags.end() && !text::contains(*word, "=")) {
            break;
        }
        const bool has_value = flag != fallback.flags.end() && !flag->value_name.empty();
        word += has_value && word + 1 != arguments.end() ? 1 : 0;
    }
    return fallback;
}

/// Returns whether the word asks about berth itself, and was answered.
bool answer_about_berth(const std::string& word, const Invocation& invocation) {
    if (word == "--help" || word == "-h") {
        print_overview(invocation);
    } else if (word == "--version") {
        invocation.out.write(text::format("berth {}\n", version()));
    } else if (word == "__man_page") {  // for the build
        invocation.out.write(man_page(all_commands()));
    } else {
        return false;
    }
    return true;
}

}  // namespace

std::optional<Command> parse_arguments(std::vector<std::string> arguments, Invocation& invocation) {
    if (!arguments.empty() && arguments.front() == "help") {
        arguments.erase(arguments.begin());
        arguments.emplace_back("--help");
    }
    if (!arguments.empty() && answer_about_berth(arguments.front(), invocation)) {
        return std::nullopt;
    }
    // Known before parsing, so that a mistake in the arguments is also reported as JSON.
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
