#include "os/child_output.hpp"

#include "support/format.hpp"

namespace berth::os {

void ReportSplitter::pass_on(std::string_view received, const ReportHandler& on_report) {
    for (auto end = received.find('\0', searched_); end != std::string_view::npos;
         end = received.find('\0', next_report_)) {
        if (end != next_report_ && on_report) {
            on_report(received.substr(next_report_, end - next_report_));
        }
        next_report_ = end + 1;
    }
    searched_ = received.size();
}

void add_output(ProcessResult& outcome, const Command& command, ChildOutput received) {
    if (received.reports.ends_with(end_of_reports)) {
        outcome.end = ProcessResult::End::exited;
    } else if (command.is_helper && outcome.end == ProcessResult::End::exited) {
        outcome.end = ProcessResult::End::crashed;
        outcome.cause = text::format("it exited with status {}", outcome.status);
    }
    outcome.output = std::move(received.output);
    outcome.errors = std::move(received.errors);
}

}  // namespace berth::os
