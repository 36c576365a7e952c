// Helpers are never kept on Windows.
#include "os/kept_helper.hpp"

namespace berth::os {

struct KeptHelper::Child {};

bool helpers_can_stay() {
    return false;
}

KeptHelper::KeptHelper() = default;
KeptHelper::~KeptHelper() = default;

ProcessResult KeptHelper::ask(const Command& command, Deadline deadline,
                              const ReportHandler& on_report) {
    return run(command, deadline, on_report);
}

bool KeptHelper::is_waiting() {
    return false;
}

void KeptHelper::stop() {}

std::chrono::microseconds KeptHelper::processor_time() const {
    return {};
}

std::string await_request(Deadline /*deadline*/) {
    finish_helper();
}

void move_helpers_deadline(Deadline /*deadline*/) {}

}  // namespace berth::os
