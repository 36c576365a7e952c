#include "describe/describe.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace berth::app {
namespace {

struct Term {
    std::string_view name;
    std::string_view meaning;
};

constexpr auto statuses = std::to_array<Term>({
    {"0", "Yes. list and fleet exit with 0 whatever they found."},
    {"1", "No: nothing meets the need, the model does not fit, or the doctor found a fault."},
    {"2", "Bad usage or input."},
    {"3", "Another failure, or a no that may be due to a driver or node that gave no answer."},
});

constexpr auto variables = std::to_array<Term>({
    {"BERTH_STATE_DIR", "The folder of the lease store, which all users must share."},
    {"BERTH_TOKEN", "The token that serve demands, and that goes to nodes named by --node."},
    {"BERTH_OLLAMA_REGISTRY", "The address of Ollama's registry, or off."},
    {"BERTH_LEASE", "Set by run. A run that inherits it divides that lease."},
    {"XDG_CONFIG_HOME", "Holds berth/config.toml, which lists other nodes; ~/.config by default."},
    {"XDG_CACHE_HOME", "Holds the cache in berth/, which is safe to delete; ~/.cache by default."},
    {"OLLAMA_HOST, OLLAMA_MODELS", "Ollama's server and store."},
    {"HF_TOKEN, HF_ENDPOINT, HF_HOME", "How the Hugging Face Hub and its cache are read."},
    {"CUDA_VISIBLE_DEVICES and its kind", "Hide devices."},
    {"NO_COLOR, COLUMNS", "No colour; the width that tables fit."},
});

/// One line of text, in which roff sees no request and changes no character.
std::string roff(std::string_view line) {
    std::string escaped = "\\&";
    for (const char letter : line) {
        switch (letter) {
            case '\\':
                escaped += "\\e";
                break;
            case '-':
                escaped += "\\-";
                break;
            case '\'':
                escaped += "\\(aq";
                break;
            case '`':
                escaped += "\\(ga";
                break;
            case '~':
                escaped += "\\(ti";
                break;
            default:
                escaped += letter;
        }
    }
    return escaped;
}

std::string entry(std::string_view name, std::string_view value, std::string_view meaning) {
    const std::string argument = value.empty() ? "" : text::concat(" \\fI", roff(value), "\\fR");
    return text::format(".TP\n\\fB{}\\fR{}\n{}\n", roff(name), argument, roff(meaning));
}

std::string entries(std::span<const Term> terms) {
    std::string page;
    for (const Term& term : terms) {
        page += entry(term.name, "", term.meaning);
    }
    return page;
}

std::string flag_entry(const Flag& flag) {
    return entry(flag.name, flag.is_argument() ? "" : flag.value_name,
                 flag.help_line() + (flag.repeats ? "; repeats" : ""));
}

std::string verbatim(std::string_view lines) {
    std::string page = ".PP\n.nf\n";
    for (const std::string_view line : text::split(lines, '\n')) {
        page += roff(line) + "\n";
    }
    return page + ".fi\n";
}

bool has_group(const Command& command, std::string_view group) {
    return std::ranges::count(command.flags, group, &Flag::group) != 0;
}

/// A group of flags that several commands take is described once, after them all.
bool is_shared(std::string_view group, const std::vector<Command>& commands) {
    const auto takes_it = [&](const Command& each) { return has_group(each, group); };
    return group != Flag{}.group && std::ranges::count_if(commands, takes_it) > 1;
}

std::vector<std::string> shared_groups(const std::vector<Command>& commands) {
    std::vector<std::string> groups;
    for (const Command& command : commands) {
        for (const Flag& flag : command.flags) {
            if (is_shared(flag.group, commands) && std::ranges::count(groups, flag.group) == 0) {
                groups.push_back(flag.group);
            }
        }
    }
    return groups;
}

std::string command_section(const Command& command, const std::vector<Command>& commands) {
    std::string page =
        text::format(".SS \"{}\"\n{}.\n", roff(command.usage()), roff(command.summary));
    std::vector<std::string> groups;
    for (const std::string& group : shared_groups(commands)) {
        if (has_group(command, group)) {
            groups.push_back(text::concat("\\fB", roff(group), "\\fR"));
        }
    }
    page += groups.empty() ? "" : "It takes the flags under " + text::join(groups, "; ") + ".\n";
    for (const Flag& flag : command.flags) {
        if (!flag.is_hidden() && !is_shared(flag.group, commands)) {
            page += flag_entry(flag);
        }
    }
    return page + verbatim(command.examples);
}

std::string group_section(const std::string& group, const std::vector<Command>& commands) {
    const Command& first = *std::ranges::find_if(
        commands, [&](const Command& each) { return has_group(each, group); });
    std::string page = text::format(".SS \"{}\"\n", roff(group));
    for (const Flag& flag : first.flags) {
        page += flag.group == group ? flag_entry(flag) : "";
    }
    return page;
}

}  // namespace

std::string man_page(const std::vector<Command>& commands) {
    std::string page = text::format(R"(.TH BERTH 1 "" "berth {}" "User Commands"
.nh
.ad l
.SH NAME
berth \- find CPUs, GPUs and AI runtimes, and say where a job should run
.SH SYNOPSIS
\fBberth\fR [\fICOMMAND\fR] [\fIOPTIONS\fR]
.SH DESCRIPTION
{}
Without a command it lists them.
Each command takes \fB\-\-help\fR, and \fBberth \-\-version\fR prints the version.
Sizes are binary: 8GiB, 8GB and 8G are the same.
.SH COMMANDS
)",
                                    version(), overview);
    for (const Command& command : commands) {
        page += command_section(command, commands);
    }
    page += ".SH SHARED FLAGS\n";
    for (const std::string& group : shared_groups(commands)) {
        page += group_section(group, commands);
    }
    page += ".SH EXIT STATUS\n" + entries(statuses);
    page += ".SH ENVIRONMENT\n" + entries(variables);
    return page + ".SH SEE ALSO\nThe manual, which is installed in share/doc/berth.\n";
}

}  // namespace berth::app
