// A helper process that stays alive after its reports, to answer further requests.
#pragma once

#include "os/process.hpp"

#include <memory>

namespace berth::os {

/// The first argument of every helper. A kept helper never counts as part of a job.
inline constexpr std::string_view probe_request = "__probe";

/// False on Windows, where each request starts a helper.
bool helpers_can_stay();

/// Not thread-safe.
class KeptHelper {
public:
    KeptHelper();
    KeptHelper(const KeptHelper&) = delete;
    KeptHelper& operator=(const KeptHelper&) = delete;
    ~KeptHelper();

    /// Like run(), but if a helper is already waiting, it is sent the command's arguments, which
    /// must not contain spaces. The helper is killed afterwards unless it has called
    /// await_request().
    ProcessResult ask(const Command& command, Deadline deadline, const ReportHandler& on_report);

    [[nodiscard]] bool is_waiting();

    /// Kills the helper and everything that it has started.
    void stop();

    /// The waiting helper's CPU time, which os::processor_time() includes only after the helper
    /// exits. Zero if the system does not report it.
    [[nodiscard]] std::chrono::microseconds processor_time() const;

private:
    struct Child;
    std::unique_ptr<Child> child_;
};

/// In a helper: marks the reports as complete, and returns the arguments of the next request. The
/// helper exits if no request arrives by the deadline.
std::string await_request(Deadline deadline);

/// In a helper: replaces the deadline at which it dies.
void move_helpers_deadline(Deadline deadline);

}  // namespace berth::os
