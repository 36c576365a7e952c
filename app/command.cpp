#include "command.hpp"

#include "support/text.hpp"

#include <array>

namespace berth::app {

std::string Flag::help_line() const {
    return text::join(text::words(help), " ");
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

std::span<const MakeCommand> command_makers() {
    static constexpr std::array makers{
        list_command,   show_command,    topology_command, resolve_command,    check_command,
        fit_command,    catalog_command, run_command,      submit_command,     jobs_command,
        logs_command,   wait_command,    cancel_command,   retry_command,      clean_command,
        leases_command, fleet_command,   serve_command,    top_command,        tune_command,
        bench_command,  doctor_command,  capture_command,  completions_command};
    return makers;
}

std::vector<Command> all_commands() {
    std::vector<Command> commands;
    commands.reserve(command_makers().size());
    for (const MakeCommand make : command_makers()) {
        commands.push_back(make());
    }
    return commands;
}

}  // namespace berth::app
