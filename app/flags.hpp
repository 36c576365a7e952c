// The flags that several subcommands share.
#pragma once

#include "command.hpp"

namespace berth::app {

/// The flag for the setting called `name`. A name in capitals gives a positional argument, and an
/// empty `value_name` gives a switch.
Flag setting_flag(const std::string& name, std::string value_name, std::string help);

std::vector<Flag> in_group(std::string_view group, std::vector<Flag> flags);
std::vector<Flag> joined_flags(std::initializer_list<std::vector<Flag>> parts);

/// Makes Tab offer these words for the flag's value.
Flag with_choices(std::vector<std::string_view> choices, Flag flag);

/// Makes Tab offer the jobs that pass the filter.
template <settings::JobFilter Filter>
Flag offering_jobs(Flag flag) {
    flag.suggest = [](const Invocation&, std::string_view typed) {
        return settings::suggest_jobs(Filter, typed);
    };
    return flag;
}

Flag json_flag();
Flag timeout_flag();
Flag image_flag();
Flag visible_as_flag();
Flag node_flag(std::string help);

/// The optional DEVICE argument.
Flag device_argument();

/// Pass "MODEL" for the argument, or "--model" for the flag. `purpose` starts the help.
Flag model_flag(const std::string& name, std::string_view purpose);

/// --engine, --context and the rest.
std::vector<Flag> model_option_flags();

/// Where the devices come from, with --timeout and --json.
std::vector<Flag> source_flags();

/// What the job needs, without the model's options.
std::vector<Flag> need_flags();

/// need_flags() for `run` and `submit`, followed by the flags about the job itself.
std::vector<Flag> job_flags();

}  // namespace berth::app
