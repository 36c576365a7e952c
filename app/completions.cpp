#include "describe/describe.hpp"
#include "flags.hpp"
#include "report.hpp"
#include "settings/json.hpp"
#include "settings/values.hpp"
#include "support/text.hpp"

namespace berth::app {
namespace {

std::string script_for(const std::string& shell) {
    if (shell.empty()) {
        throw Error(ErrorCode::invalid_argument, "SHELL is missing", "give bash, zsh or fish");
    }
    const std::string_view script = completion_script(shell);
    if (script.empty()) {
        settings::throw_error(shell, "bash, zsh or fish");
    }
    return std::string(script);
}

Exit run_completions(const Invocation& invocation) {
    const std::string script = script_for(invocation.shell_name);
    if (invocation.json) {
        print_json(invocation, settings::completions_to_json(script));
    } else {
        invocation.out.write(script);
    }
    return Exit::yes;
}

}  // namespace

Command completions_command() {
    const auto take = [](Invocation& call, const std::string& value) {
        call.shell_name = text::lower(value);
    };
    const Flag shell{.name = "SHELL",
                     .value_name = "SHELL",
                     .help = "The shell to print the script for. Values: {}.",
                     .take = take,
                     .required = true,
                     .choices = {"bash", "zsh", "fish"}};
    return {.name = "completions",
            .summary = "Print the Tab completion script for bash, zsh or fish",
            .details =
                "Tab then completes commands, flags, devices, catalog names, node names, "
                "job ids and labels.",
            .examples =
                "source <(berth completions bash)    # in ~/.bashrc\n"
                "source <(berth completions zsh)     # in ~/.zshrc, after compinit\n"
                "berth completions fish > ~/.config/fish/completions/berth.fish",
            .flags = {shell, json_flag()},
            .run = run_completions};
}

}  // namespace berth::app
