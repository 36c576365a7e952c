// A job on this machine, under a lease.
#pragma once

#include <berth/run.hpp>

#include "jobs/monitor.hpp"
#include "jobs/sizing.hpp"

namespace berth::jobs {

/// The exit status of a job that reached its time limit. timeout(1) uses the same one.
inline constexpr int timed_out_status = 124;

inline void tell(const Job& job, const std::string& message) {
    if (job.on_message) {
        job.on_message(message);
    }
}

/// On the GPU of which it has most. Unknown where it has none.
std::optional<Bytes> reserved_vram(Lease& lease);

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
        std::string id_at_sender{};  ///< The same, unless another machine sent it.
        bool keeps_errors = false;
    };

    Attempt run(const Launch& launch, Monitor& monitor);

private:
    void limit_pytorch_for(const std::string& program);

    const Job& job_;
    Lease& lease_;
    Options options_;
    std::map<std::string, std::string> variables_;
    std::optional<std::string> checked_program_;
};

/// The memory of the largest GPU that could meet the need under `--vram auto`.
/// Throws Unsatisfied where none could.
Bytes largest_gpu_for(const Requirement& need, const Inventory& inventory);

/// Where no GPU has that size it reserves any whole ones, and changes `size` to say so.
Lease reserve_sized(const Requirement& need, Size& size,
                    const std::function<Lease(const Requirement&, bool exclusive)>& reserve);

bool ran_out_of_vram(const LeasedRun::Attempt& attempt, std::string_view last_output);

/// The larger of its lease and its peak.
Bytes vram_it_had(const JobResult& result);

std::string why_run_again(const JobResult& result);

/// Why nothing could be learned from a job that succeeded under `--vram auto`.
std::string why_no_peak(const JobResult& result);

}  // namespace berth::jobs
