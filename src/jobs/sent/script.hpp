// A cluster gives each task of a batch only an index. These pieces of a POSIX shell script turn the
// index into the job's command. The shell never interprets a parameter's value.
#pragma once

#include "jobs/sent/backend.hpp"

namespace berth::jobs {

/// Quotes one word for a script.
std::string script_word(std::string_view word);

/// The bytes that a task adds to choose_task().
std::size_t script_size_of(const Task& task);

/// Script lines that set BERTH_JOB and the positional arguments for the task whose index is in
/// `index_variable`.
std::string choose_task(const Batch& batch, std::string_view index_variable);

/// A script line that execs the command, with the values that choose_task() has set.
std::string exec_line(const std::vector<std::string>& command,
                      const std::vector<std::string>& parameter_names);

}  // namespace berth::jobs
