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

/// The most memory that the lease reserves on any one GPU. Empty if it has no GPU.
std::optional<Bytes> reserved_vram(Lease& lease);

/// Runs one command after another under a lease. It takes over signals.
class LeasedRun {
public:
    /// Keeps references to the job and the lease, and reports the lease's hints to the user.
    LeasedRun(const Job& job, Lease& lease, const Options& options);

    struct Attempt {
        JobResult result{};
        Measurements measurements{};
        std::string last_errors{};
    };

    struct Launch {
        std::vector<std::string> command{};
        std::string submitted_as{};  ///< The id of a submitted job.
        std::string id_at_sender{};  ///< The job's id on the machine that submitted it.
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
/// Throws Unsatisfied if there is none.
Bytes largest_gpu_for(const Requirement& need, const Inventory& inventory);

/// If no GPU is large enough for `size`, reserves any whole GPUs instead and updates `size`.
Lease reserve_sized(const Requirement& need, Size& size,
                    const std::function<Lease(const Requirement&, bool exclusive)>& reserve);

bool ran_out_of_vram(const LeasedRun::Attempt& attempt, std::string_view last_output);

/// The larger of the job's reservation and its peak.
Bytes vram_it_had(const JobResult& result);

std::string why_run_again(const JobResult& result);

/// Explains why a successful job under `--vram auto` has no measured peak.
std::string why_no_peak(const JobResult& result);

/// A hint if `program` is the bare name of a file in the current folder, which is not searched.
std::optional<std::string> how_to_run_local_file(const std::string& program);

}  // namespace berth::jobs
