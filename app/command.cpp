#include "command.hpp"

#include "settings/synonyms.hpp"
#include "support/format.hpp"
#include "support/spelling.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth::app {
namespace {

/// Builds only the commands up to the one that is wanted, which keeps start-up fast.
Command command_called(const std::string& word) {
    std::vector<std::string> known;
    for (const CommandGroup& group : command_groups()) {
        for (const MakeCommand make : group.commands) {
            Command command = make();
            if (text::equals_ignoring_case(command.name, word)) {
                return command;
            }
            known.push_back(command.name);
        }
    }
    std::vector<std::string_view> names(known.begin(), known.end());
    names.emplace_back("--version");
    std::optional<std::string> meant = settings::synonym_of(word, names);
    if (!meant) {
        meant = text::close_name(word, names);
    }
    throw Error(ErrorCode::invalid_argument,
                text::format("unknown command '{}'", text::excerpt(word)),
                meant ? text::concat("did you mean ", *meant, "?")
                      : "the commands are " + text::join(known, ", "));
}

}  // namespace

std::string Flag::full_help() const {
    std::string full = help;
    if (const std::size_t mark = full.find("{}"); mark != std::string::npos) {
        full.replace(mark, 2, text::join(choices, ", "));
    }
    if (takes_list) {
        return full + " Takes a comma-separated list, and can be repeated.";
    }
    return repeats && !is_argument() ? full + " Can be repeated." : full;
}

std::string Command::usage() const {
    std::string line = "berth " + name + " [OPTIONS]";
    for (const Flag& flag : flags) {
        if (flag.is_argument()) {
            const std::string word = flag.name + (flag.repeats ? "..." : "");
            line += flag.required ? " " + word : " [" + word + "]";
        }
    }
    return takes_command ? line + " -- COMMAND [ARGUMENTS]" : line;
}

std::vector<Flag> Command::shown_flags() const {
    std::vector<Flag> shown = flags;
    std::erase_if(shown, [](const Flag& flag) { return flag.group.empty(); });
    shown.push_back({.name = "--help", .help = "Print this help. The short form is -h."});
    return shown;
}

std::span<const CommandGroup> command_groups() {
    static constexpr std::array see{list_command, top_command, show_command, topology_command,
                                    doctor_command};
    static constexpr std::array choose{fit_command, resolve_command, check_command,
                                       catalog_command};
    static constexpr std::array run{run_command,   submit_command, jobs_command,
                                    logs_command,  wait_command,   cancel_command,
                                    retry_command, clean_command,  leases_command};
    static constexpr std::array connect{fleet_command, serve_command};
    static constexpr std::array other{bench_command, tune_command, capture_command,
                                      completions_command};
    static constexpr auto groups = std::to_array<CommandGroup>({
        {"See your devices", see},
        {"Size a model or choose a device", choose},
        {"Run jobs and share GPUs", run},
        {"Use several machines", connect},
        {"Other tools", other},
    });
    return groups;
}

std::vector<Command> all_commands() {
    std::vector<Command> commands;
    for (const CommandGroup& group : command_groups()) {
        for (const MakeCommand make : group.commands) {
            commands.push_back(make());
        }
    }
    return commands;
}

Command take_command(std::vector<std::string>& arguments) {
    Command fallback = list_command();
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
        const bool has_value = flag != fallback.flags.end() && flag->takes_value();
        word += has_value && word + 1 != arguments.end() ? 1 : 0;
    }
    return fallback;
}

}  // namespace berth::app
