// A job on this machine, under a lease.
#pragma once

#include <berth/run.hpp>

namespace berth::jobs {

inline void tell(const Job& job, const std::string& message) {
    if (job.on_message) {
        job.on_message(message);
    }
}

/// Runs the command to its end, and then releases the lease. It takes over signals.
JobResult run_here(const Job& job, Lease lease);

}  // namespace berth::jobs
