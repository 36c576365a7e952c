// A job on this machine, under a lease.
#pragma once

#include <berth/run.hpp>

#include "jobs/monitor.hpp"

namespace berth::jobs {

inline void tell(const Job& job, const std::string& message) {
    if (job.on_message) {
        job.on_message(message);
    }
}

/// Runs one command after another under a lease. It takes over signals.
class LeasedRun {
public:
    /// It refers to the job and the lease, and says what the user should hear of the lease.
    LeasedRun(const Job& job, Lease& lease, const Options& options);

    struct Attempt {
        JobResult result{};
        Measurements measurements{};
        std::string last_errors{};
    };

    struct Launch {
        std::vector<std::string> command{};
        std::string submitted_as{};  ///< The id of a submitted job.
        bool keeps_errors = false;
    };

    Attempt run(const Launch& launch, Monitor& monitor);

    /// On the GPU of which it has most. Unknown where it has none.
    [[nodiscard]] std::optional<Bytes> reserved_vram() const;

private:
    void limit_pytorch_for(const std::string& program);

    const Job& job_;
    Lease& lease_;
    Options options_;
    std::map<std::string, std::string> variables_;
    std::optional<std::string> checked_program_;
};

/// Reserves that much of each GPU. Where none has so much it reserves whole ones, and clears
/// `size`.
Lease reserve_learned(const Requirement& need, std::optional<Bytes>& size,
                      const std::function<Lease(const Requirement&)>& reserve);

/// Whether a job that ran on a learned size must be run again with more.
bool ran_out_of_vram(const LeasedRun::Attempt& attempt, std::string_view last_output);

/// Why nothing could be learned from a job that succeeded under `--vram auto`.
std::string why_no_peak(const JobResult& result);

}  // namespace berth::jobs
