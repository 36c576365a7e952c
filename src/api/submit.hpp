// The steps of submit(). They are also used for jobs that another machine sends here.
#pragma once

#include "api/open_store.hpp"

namespace berth {

/// Throws Error.
void validate_submission(const Requirement& need, const Job& job, const Sweep& sweep,
                         const Options& options);

struct MachineCheck {
    Options options{};    ///< The options for the jobs' probes.
    Bytes largest_gpu{};  ///< Only with `--vram auto`.
    std::vector<std::string> hints{};
};

/// Throws Unsatisfied for a need that this machine can never meet.
MachineCheck check_machine(const Requirement& need, const Job& job, Options options);

/// Reads one request of another machine's berth from standard input, and prints the answer.
void answer_jobs_request();

}  // namespace berth
