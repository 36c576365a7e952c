#include "os/child_output.hpp"

#include "support/format.hpp"
#include "support/text.hpp"

namespace berth::os {

void add_output(ProcessResult& outcome, const Command& command, ChildOutput received) {
    if (received.reports.ends_with(end_of_reports)) {
        outcome.end = ProcessResult::End::exited;
    } else if (command.is_helper && outcome.end == ProcessResult::End::exited) {
        outcome.end = ProcessResult::End::crashed;
        outcome.cause = text::format("it exited with status {}", outcome.status);
    }
    outcome.output = std::move(received.output);
    outcome.errors = std::move(received.errors);
    auto reports = text::split(received.reports, '\0');
    reports.pop_back();  // unfinished, or empty
    std::erase(reports, "");
    outcome.reports.assign(reports.begin(), reports.end());
}

}  // namespace berth::os
