// How a subcommand describes itself. Only parser.cpp sees the argument parser, which is slow
// to compile.
#pragma once

#include <berth/berth.hpp>

#include "serve/settings.hpp"
#include "settings/answers.hpp"
#include "settings/suggestions.hpp"
#include "terminal.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace berth::app {

using Exit = settings::Status;

inline constexpr std::string_view overview =
    "berth finds CPUs, GPUs and AI runtimes, sizes models, and runs jobs on them.";

/// The heading of the flags that belong to no other group.
inline constexpr std::string_view general_group = "Options";

/// The parsed command line. Each subcommand reads its own part.
struct Invocation : settings::Settings {
    Invocation() { reserve.wait = forever; }

    std::string folder;
    std::string shell_name;
    std::vector<std::string> catalog_words;
    bool json = false;
    bool shell = false;
    serve::Settings serve;
    std::chrono::milliseconds interval{2000};
    bool follow = false;
    bool dry_run = false;
    bool gives_commands_status = false;  ///< If set, berth's own failures exit with 125.
    Terminal out{stdout};
    Terminal err{stderr};
};

struct Flag {
    std::string name{};        ///< "--vram", or a word in capitals for a positional argument.
    std::string value_name{};  ///< Empty for a switch.

    /// Whole sentences: the meaning, the accepted values and the default. "{}" lists `choices`.
    std::string help{};

    /// Called with each value given. Throws Error for a bad value.
    std::function<void(Invocation&, const std::string&)> take{};
    bool repeats = false;
    bool takes_list = false;                 ///< Whether commas separate several values.
    bool required = false;                   ///< Affects only the usage line.
    std::string_view group = general_group;  ///< The heading in the help. Empty hides the flag.

    /// The fixed words and the live values that Tab offers.
    std::vector<std::string_view> choices{};
    settings::Suggestions (*suggest)(const Invocation& earlier, std::string_view typed){};

    [[nodiscard]] bool is_argument() const { return !name.starts_with('-'); }
    [[nodiscard]] bool takes_value() const { return !is_argument() && !value_name.empty(); }

    /// `help`, with the choices filled in and a note on repeating the flag.
    [[nodiscard]] std::string full_help() const;
};

struct Command {
    std::string name{};
    std::string summary{};
    std::string details{};   ///< One paragraph on each line.
    std::string examples{};  ///< Lines for a shell. The tests run each of them.
    std::vector<Flag> flags{};
    Exit (*run)(const Invocation&){};
    bool takes_command = false;  ///< After "--".
    bool gives_commands_status = false;

    [[nodiscard]] std::string usage() const;

    /// Without the hidden flags, and with --help.
    [[nodiscard]] std::vector<Flag> shown_flags() const;
};

using MakeCommand = Command (*)();

/// The commands for one task, with the most common first.
struct CommandGroup {
    std::string_view heading;
    std::span<const MakeCommand> commands;
};

std::span<const CommandGroup> command_groups();
std::vector<Command> all_commands();

/// Removes the command's name from the arguments, and returns that command. The default is `list`,
/// whose flags may also come before the name. Throws Error for an unknown name.
Command take_command(std::vector<std::string>& arguments);

Command list_command();
Command resolve_command();
Command check_command();
Command fit_command();
Command catalog_command();
Command run_command();
Command submit_command();
Command jobs_command();
Command logs_command();
Command wait_command();
Command cancel_command();
Command retry_command();
Command clean_command();
Command leases_command();
Command show_command();
Command topology_command();
Command tune_command();
Command doctor_command();
Command capture_command();
Command bench_command();
Command fleet_command();
Command serve_command();
Command top_command();
Command completions_command();

}  // namespace berth::app
