#include "jobs/here.hpp"

#include "os/foreground.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace berth::jobs {

JobResult run_here(const Job& job, Lease lease) {
    for (const std::string& hint : lease.hints()) {
        tell(job, hint);
    }
    if (job.on_lease) {
        job.on_lease(lease);
    }
    const auto adopt = [&](int pid) {
        try {
            lease.adopt(pid);
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
            // It has ended already, or the disk is full. While berth lives, its children count.
        }
    };
    const std::vector<std::string> command = job.command.empty() ? lease.argv() : job.command;
    JobResult result = os::run_in_foreground({.arguments = command,
                                              .variables = lease.environment(),
                                              .inherited = lease.native_handle(),
                                              .on_start = adopt});
    lease.release();
    if (!result.problem.empty()) {
        result.problem =
            text::format("cannot run '{}': {}", text::excerpt(command.front()), result.problem);
    }
    return result;
}

}  // namespace berth::jobs
