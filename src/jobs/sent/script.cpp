#include "jobs/sent/script.hpp"

#include "jobs/submitted/store.hpp"
#include "jobs/sweep.hpp"
#include "support/format.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

namespace berth::jobs {
namespace {

std::string case_of(const Task& task) {
    std::string line = text::format("{}) set -- {}", task.index, task.number);
    for (const std::string& value : unpack(task.values)) {
        line += " " + script_word(value);
    }
    return line + ";;\n";
}

}  // namespace

std::string script_word(std::string_view word) {
    // sbatch rejects a script that contains CRLF, so an empty pair of quotes follows each CR.
    return text::join(text::split(text::shell_word(word), '\r'), "\r''");
}

std::size_t script_size_of(const Task& task) {
    return case_of(task).size();
}

std::string choose_task(const Batch& batch, std::string_view index_variable) {
    std::string lines = text::format("case ${} in\n", index_variable);
    for (const Task& task : batch.tasks) {
        lines += case_of(task);
    }
    return lines + text::format("*) exit {};;\nesac\nexport BERTH_JOB={}.$1\n", own_failure,
                                batch.submission);
}

std::string exec_line(const std::vector<std::string>& command,
                      const std::vector<std::string>& parameter_names) {
    // An argument cannot contain NUL, so a pair of NULs can mark where a value goes.
    const std::string mark(1, '\0');
    Values references;
    for (const std::string& name : parameter_names) {
        const std::size_t position = references.size() + 2;
        references[name] = text::format("{0}\"${{{1}}}\"{0}", mark, position);
    }
    // This makes the error for a missing program say "berth" instead of the script's long path.
    std::string line = R"(exec /bin/sh -c 'exec "$@"' berth)";
    for (const std::string& argument : fill_in(command, references)) {
        line += argument.empty() ? " ''" : " ";
        bool is_reference = false;
        for (const std::string_view piece : text::split(argument, '\0')) {
            line += is_reference || piece.empty() ? std::string(piece) : script_word(piece);
            is_reference = !is_reference;
        }
    }
    return line;
}

}  // namespace berth::jobs
