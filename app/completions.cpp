#include "describe/describe.hpp"
#include "flags.hpp"
#include "report.hpp"
#include "settings/values.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::app {
namespace {

std::span<const std::string_view> shell_names() {
    static constexpr auto known = std::to_array<std::string_view>({"bash", "zsh", "fish"});
    return known;
}

std::string script_for(const std::string& shell) {
    if (shell == "bash") {
        return bash_completions(all_commands());
    }
    if (shell == "zsh") {
        return zsh_completions(all_commands());
    }
    if (shell == "fish") {
        return fish_completions(all_commands());
    }
    if (shell.empty()) {
        throw Error(ErrorCode::invalid_argument, "SHELL is missing", "name bash, zsh or fish");
    }
    settings::throw_error(shell, "bash, zsh or fish");
}

Exit run_completions(const Invocation& invocation) {
    const std::string script = script_for(invocation.shell_name);
    if (invocation.json) {
        print_json(invocation, settings::texts_to_json({{"script", script}}));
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
                     .help = "bash, zsh or fish",
                     .take = take,
                     .choices = shell_names,
                     .required = true};
    return {"completions",
            "Print a shell's completions for berth",
            "  source <(berth completions bash)     in ~/.bashrc\n"
            "  source <(berth completions zsh)      in ~/.zshrc, after compinit\n"
            "  berth completions fish > ~/.config/fish/completions/berth.fish",
            {shell, json_flag()},
            run_completions};
}

}  // namespace berth::app
