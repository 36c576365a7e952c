#include "jobs/sent/backend.hpp"

#include "jobs/here.hpp"
#include "support/format.hpp"

namespace berth::jobs {

void note_exit(Report& report, int status) {
    report.state = status == 0 ? JobState::succeeded : JobState::failed;
    report.exit_status = status;
    if (status != 0) {
        report.reason = text::format("it exited with status {}", status);
    }
}

void note_time_limit(Report& report) {
    report.state = JobState::timed_out;
    report.exit_status = timed_out_status;
    report.reason = "it reached its time limit";
}

}  // namespace berth::jobs
