#include "describe/describe.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

namespace berth::app {
namespace {

constexpr std::size_t help_width = 80;
constexpr std::size_t summary_column = 15;
constexpr std::size_t flag_help_column = 24;

std::string help_heading(const Terminal& out, std::string_view heading) {
    return "\n" + out.paint(text::concat(heading, ":"), Style::bold) + "\n";
}

/// A term, and its meaning wrapped at `column`. A long term gets a line of its own.
std::string help_entry(const Terminal& out, std::string_view term, std::string_view meaning,
                       std::size_t column) {
    std::string lead = text::concat("  ", term);
    lead += lead.size() + 2 > column ? "\n" + std::string(column, ' ')
                                     : std::string(column - lead.size(), ' ');
    return lead + out.with_columns(help_width).wrap(meaning, column);
}

std::string_view help_group(const Flag& flag) {
    return flag.is_argument() ? std::string_view("Arguments") : flag.group;
}

}  // namespace

std::string general_help(const Terminal& out) {
    std::string help = text::concat(overview, "\n\nUsage: berth [COMMAND] [OPTIONS]\n");
    for (const CommandGroup& group : command_groups()) {
        help += help_heading(out, group.heading);
        for (const MakeCommand make : group.commands) {
            const Command command = make();
            help += help_entry(out, command.name, command.summary, summary_column);
        }
    }
    return help +
           "\nRun `berth COMMAND --help` for a command's flags and examples, or `man berth`.\n"
           "Every command takes --json. `berth --version` prints the version.\n";
}

std::string command_help(const Terminal& out, const Command& command) {
    std::string help = text::concat(command.summary, "\n\nUsage: ", command.usage(), "\n");
    for (const std::string_view paragraph : text::lines(command.details)) {
        help += "\n" + out.with_columns(help_width).wrap(paragraph, 0);
    }
    help += help_heading(out, "Examples");
    for (const std::string_view line : text::split(command.examples, '\n')) {
        help += text::concat("  ", line, "\n");
    }
    const std::vector<Flag> flags = command.shown_flags();
    std::vector<std::string_view> groups;
    for (const Flag& flag : flags) {
        add_once(groups, help_group(flag));
    }
    // Arguments come first, and the general options last.
    std::ranges::stable_partition(groups, [](auto group) { return group == "Arguments"; });
    std::ranges::stable_partition(groups, [](auto group) { return group != general_group; });
    for (const std::string_view group : groups) {
        help += help_heading(out, group);
        for (const Flag& flag : flags) {
            if (help_group(flag) == group) {
                const std::string value = flag.takes_value() ? " " + flag.value_name : "";
                help += help_entry(out, flag.name + value, flag.full_help(), flag_help_column);
            }
        }
    }
    return help;
}

}  // namespace berth::app
