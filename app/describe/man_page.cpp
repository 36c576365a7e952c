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
    {"0", "Success, or the answer is yes. list and fleet exit with 0 whatever they find."},
    {"1",
     "The answer is no: no device is suitable, the model does not fit, the kernel cannot be "
     "launched, no catalog entry matches, an awaited job did not succeed, or doctor found a "
     "fault."},
    {"2", "Invalid usage or input."},
    {"3",
     "Any other failure. berth also exits with 3 instead of 1 if a driver or node timed out, "
     "crashed or was unreachable, because the answer might otherwise have been yes."},
    {"124", "run only: the job reached its time limit."},
    {"125", "run only: berth itself failed. This replaces the statuses 1 to 3."},
    {"126", "run only: the command cannot be run."},
    {"127", "run only: the command was not found."},
});

constexpr auto variables = std::to_array<Term>({
    {"BERTH_STATE_DIR",
     "The folder of the lease store. It must be on a local file system and the same for all "
     "users. Default: /run/lock if everyone can write to it, and otherwise /var/tmp."},
    {"BERTH_TOKEN",
     "The token that serve requires from clients. Other commands send it to the HTTP nodes given "
     "with --node."},
    {"XDG_CONFIG_HOME", "Contains berth/config.toml, which lists other nodes. Default: ~/.config."},
    {"XDG_STATE_HOME",
     "Contains berth/, which holds your jobs and their logs. Default: ~/.local/state."},
    {"XDG_CACHE_HOME", "Contains berth/, a cache that is safe to delete. Default: ~/.cache."},
    {"CUDA_VISIBLE_DEVICES, CUDA_DEVICE_ORDER, ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES, "
     "GPU_DEVICE_ORDINAL, ZE_AFFINITY_MASK",
     "berth reads these as the drivers do. It lists the devices that they hide as hidden, and "
     "never chooses those devices."},
    {"VIRTUAL_ENV, CONDA_PREFIX, PATH, PYTHONPATH",
     "Select the Python environment in which berth looks for runtimes such as PyTorch."},
    {"OLLAMA_HOST", "The address of the Ollama server. Default: 127.0.0.1:11434."},
    {"OLLAMA_MODELS",
     "The folder of Ollama's models. Default: ~/.ollama/models, then the folder of Ollama's Linux "
     "service."},
    {"BERTH_OLLAMA_REGISTRY",
     "The registry to ask for an Ollama model that is not on this disk, or off to ask none. "
     "Default: Ollama's own registry."},
    {"HF_TOKEN, HF_TOKEN_PATH",
     "The token for private and gated models on the Hugging Face Hub, or a file that contains it. "
     "Default: the file $HF_HOME/token. The token is sent only to the Hub's own host."},
    {"HF_ENDPOINT", "The URL of a mirror of the Hub."},
    {"HF_HUB_CACHE, HUGGINGFACE_HUB_CACHE, HF_HOME",
     "Locate the Hugging Face cache. The first variable that is set applies."},
    {"HF_HUB_OFFLINE", "If set to 1, berth reads only the Hugging Face cache."},
    {"HF_HUB_DOWNLOAD_TIMEOUT",
     "Seconds to wait for each reply from the Hub. berth adds one second for every 128 KiB that it "
     "requests. Default: 10."},
    {"https_proxy, http_proxy, no_proxy", "Proxies for requests to the Hub, as in curl(1)."},
    {"REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE, SSL_CERT_FILE",
     "The certificate authorities to trust for the Hub. The first variable that names a file "
     "applies."},
    {"NO_COLOR", "If set and not empty, turns colour off."},
    {"COLUMNS",
     "The width of tables. To fit, berth shortens names and then drops columns. Default: the "
     "terminal's width."},
});

constexpr auto job_variables = std::to_array<Term>({
    {"BERTH_LEASE",
     "The job's lease. A berth run inside the job takes its devices from this lease."},
    {"BERTH_JOB", "The id of a submitted job."},
    {"BERTH_MEMORY_VARIABLES",
     "Records which memory variables of PyTorch, JAX and TensorFlow were set by berth and not by "
     "you."},
});

/// Escapes one line of text, so that roff prints it literally.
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
    return entry(flag.name, flag.takes_value() ? flag.value_name : "", flag.full_help());
}

std::string examples_block(std::string_view lines) {
    std::string page = ".PP\nExamples:\n.PP\n.nf\n";
    for (const std::string_view line : text::split(lines, '\n')) {
        page += roff(text::concat("  ", line)) + "\n";
    }
    return page + ".fi\n";
}

/// A group of flags that several commands take. It is described once, after all the commands.
struct SharedGroup {
    std::string_view heading;
    std::vector<Flag> flags;
};

std::vector<Flag> flags_under(const Command& command, std::string_view heading) {
    std::vector<Flag> flags = command.flags;
    std::erase_if(flags, [&](const Flag& flag) { return flag.group != heading; });
    return flags;
}

std::vector<SharedGroup> shared_groups() {
    const std::vector<Command> commands = all_commands();
    std::vector<SharedGroup> groups;
    for (const Command& command : commands) {
        for (const Flag& flag : command.flags) {
            const auto takes_group = [&](const Command& each) {
                return std::ranges::count(each.flags, flag.group, &Flag::group) != 0;
            };
            if (flag.group != general_group && std::ranges::count_if(commands, takes_group) > 1 &&
                std::ranges::count(groups, flag.group, &SharedGroup::heading) == 0) {
                groups.push_back({flag.group, flags_under(command, flag.group)});
            }
        }
    }
    return groups;
}

std::string command_section(const Command& command, const std::vector<SharedGroup>& groups) {
    std::string page =
        text::format(".SS \"{}\"\n{}.\n", roff(command.usage()), roff(command.summary));
    for (const std::string_view paragraph : text::lines(command.details)) {
        page += ".PP\n" + roff(paragraph) + "\n";
    }
    std::vector<Flag> own = command.flags;
    std::erase_if(own, [](const Flag& flag) { return flag.group.empty(); });
    std::vector<std::string> references;
    for (const SharedGroup& group : groups) {
        if (flags_under(command, group.heading).empty()) {
            continue;
        }
        std::string reference = text::concat("\\fB", roff(group.heading), "\\fR");
        for (const Flag& shared : group.flags) {
            if (std::ranges::count(command.flags, shared.name, &Flag::name) == 0) {
                reference += roff(text::concat(" (except ", shared.name, ")"));
            }
            std::erase_if(own, [&](const Flag& flag) { return flag.help == shared.help; });
        }
        references.push_back(std::move(reference));
    }
    for (const Flag& flag : own) {
        page += flag_entry(flag);
    }
    if (!references.empty()) {
        page += ".PP\nAlso takes these SHARED FLAGS: " + text::join(references, "; ") + ".\n";
    }
    return page + examples_block(command.examples);
}

std::string in_capitals(std::string_view heading) {
    std::string capitals;
    for (const char letter : heading) {
        capitals += letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
    }
    return capitals;
}

}  // namespace

std::string man_page() {
    std::string page = text::format(R"(.TH BERTH 1 "" "berth {}" "User Commands"
.nh
.ad l
.SH NAME
berth \- find CPUs, GPUs and AI runtimes, size models, and run jobs
.SH SYNOPSIS
\fBberth\fR [\fICOMMAND\fR] [\fIOPTIONS\fR]
.SH DESCRIPTION
{}
Without a command, it runs \fBberth list\fR.
Every command takes \fB\-\-help\fR and \fB\-\-json\fR.
\fBberth \-\-version\fR prints the version.
Results go to standard output, and all other messages go to standard error.
.PP
A \fISIZE\fR is always binary: 8GiB, 8GB and 8G are equal.
A number without a unit means bytes, and must be at least 1 MiB.
A \fIDURATION\fR is a number of seconds, or has units: 500ms, 90s, 5m, 1h30m, 2d.
The names of devices, accelerators and features are not case-sensitive.
)",
                                    version(), overview);
    const std::vector<SharedGroup> shared = shared_groups();
    for (const CommandGroup& group : command_groups()) {
        page += text::format(".SH \"COMMANDS: {}\"\n", in_capitals(group.heading));
        for (const MakeCommand make : group.commands) {
            page += command_section(make(), shared);
        }
    }
    page += ".SH SHARED FLAGS\n";
    for (const SharedGroup& group : shared) {
        page += text::format(".SS \"{}\"\n", roff(group.heading));
        for (const Flag& flag : group.flags) {
            page += flag_entry(flag);
        }
    }
    page += ".SH EXIT STATUS\n" + entries(statuses);
    page += ".PP\nOtherwise, \\fBberth run\\fR exits with the status of its command.\n";
    page += ".SH ENVIRONMENT\n" + entries(variables);
    page += ".SS Variables that berth sets for a job\n" + entries(job_variables);
    return page + ".SH SEE ALSO\nThe manual, which is installed in share/doc/berth.\n";
}

}  // namespace berth::app
