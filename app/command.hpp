// How a subcommand describes itself. Only parser.cpp sees the argument parser, which is slow
// to compile.
#pragma once

#include <berth/berth.hpp>

#include "serve/settings.hpp"
#include "settings/answers.hpp"
#include "terminal.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace berth::app {

using Exit = settings::Status;

inline constexpr std::string_view overview =
    "berth finds CPUs, GPUs and AI runtimes, and says where a job should run.";

/// What the command line said. Each subcommand reads its own part.
struct Invocation : settings::Settings {
    Invocation() { reserve.wait = forever; }

    std::string folder;
    std::string shell_name;
    std::vector<std::string> catalog_words;
    bool json = false;
    bool shell = false;
    BenchOptions bench;
    serve::Settings serve;
    std::chrono::milliseconds interval{2000};
    bool follow = false;
    bool dry_run = false;
    bool gives_commands_status = false;  ///< Then berth's own failures all have one status.
    Terminal out{stdout};
    Terminal err{stderr};
};

struct Flag {
    std::string name{};        ///< "--vram", or a word in capitals for a positional argument.
    std::string value_name{};  ///< Empty for a switch.
    std::string help{};

    /// Takes each value given. Throws Error for a bad one.
    std::function<void(Invocation&, const std::string&)> take{};
    bool repeats = false;
    std::string group = "Options";
    std::span<const std::string_view> (*choices)(){};  ///< For a shell to offer.
    bool required = false;                             ///< Only usage lines go by it.

    [[nodiscard]] bool is_argument() const { return !name.starts_with('-'); }
    [[nodiscard]] bool is_hidden() const { return group.empty(); }

    /// The help, without the breaks that fit it to --help.
    [[nodiscard]] std::string help_line() const;
};

struct Command {
    std::string name;
    std::string summary;
    std::string examples;
    std::vector<Flag> flags;
    Exit (*run)(const Invocation&);
    bool takes_command = false;  ///< After "--".
    bool gives_commands_status = false;

    [[nodiscard]] std::string usage() const;
};

using MakeCommand = Command (*)();

/// The first is the default. Only those that are needed are made, which a warm `list` notices.
std::span<const MakeCommand> command_makers();
std::vector<Command> all_commands();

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
