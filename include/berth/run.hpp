// Running a command under a lease, or on another node. See docs/scheduling.md.
#pragma once

#include <berth/lease.hpp>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace berth {

struct Job {
    /// The program and its arguments. The program is looked up on the PATH, and no shell is used.
    /// If the need has a model and the job stays on this machine, this may be empty: berth then
    /// runs the engine's command.
    std::vector<std::string> command{};
    ReserveOptions reserve{.wait = forever};

    /// Binds the command to the CPUs near its GPUs, among those that this process may use.
    bool bind_cpus = false;

    std::string image{};       ///< If set, the job runs as a Kubernetes Job in this image.
    bool on_terminal = false;  ///< Whether a job that goes over SSH gets a terminal.

    /// Ends this process's group once nothing reads its standard error, for example after an SSH
    /// client has disconnected.
    bool end_with_connection = false;

    /// Receives messages for the user, such as hints and where the job goes. It is called on the
    /// calling thread.
    std::function<void(const std::string&)> on_message{};

    /// Called just before the command starts on this machine.
    std::function<void(const Lease&)> on_lease{};

    /// Once the job has run for this long, all of its processes are ended.
    std::optional<std::chrono::milliseconds> time_limit{};

    /// Sets the need's `vram` from the peaks of earlier runs. See docs/scheduling.md.
    bool auto_vram = false;
    OverLimit over_limit = OverLimit::warn;
};

/// Where and how a job would run.
struct Dispatch {
    std::string url{};  ///< The node's URL. Empty for this machine.
    Resolution resolution{};
    bool must_wait = false;  ///< Whether it would queue at that node.

    /// For this machine, the job's command. For another node, the `ssh` or `srun` command.
    std::vector<std::string> argv{};
    std::map<std::string, std::string> environment{};
    std::string manifest{};  ///< For Kubernetes, set instead of `argv`.
};

struct JobResult {
    /// The exit status, as in a shell: 126 if the command cannot be run, 127 if it is not found,
    /// and 128 + N after signal N.
    int status = 0;
    int signal = 0;          ///< The signal that ended the job, or 0.
    std::string problem{};   ///< Why the job did not start.
    bool timed_out = false;  ///< If true, `status` is 124.
    std::chrono::milliseconds duration{};

    // The peak use on the job's fullest GPU, and on the host. Empty if it could not be measured.
    std::optional<Bytes> peak_vram_bytes{};
    std::optional<Bytes> peak_ram_bytes{};

    /// The memory reserved on one GPU. For an exclusive lease, this is the GPU's total memory.
    std::optional<Bytes> reserved_vram_bytes{};

    /// The size to request next time: the peak plus a margin. Empty if that is most of the GPU.
    std::optional<Bytes> suggested_vram_bytes{};
};

// A job stays on this machine unless the need's location is `network`, the options name nodes, or
// `configured_nodes` is true.

/// Returns what run() would do now, without reserving or starting anything. Thread-safe.
/// Throws Unsatisfied if the job would have to wait on this machine, or could not run anywhere.
[[nodiscard]] Dispatch dry_run(const Requirement& need, const Job& job,
                               const Options& options = {});

/// Waits for a lease, and runs the job to its end on this process's standard streams.
/// Use it only in a program whose whole purpose is that job: it takes over the process's signals
/// and reaps its children. Other programs should call reserve() and start the command themselves.
/// Throws the same errors as reserve(), and Error if a node fails.
JobResult run(const Requirement& need, const Job& job, const Options& options = {});

/// Exits with the job's status or signal, so that a shell can tell when Ctrl-C ended the job.
[[noreturn]] void exit_like(const JobResult& result);

/// What `berth run --dry-run --json` prints.
[[nodiscard]] std::string to_json(const Dispatch& dispatch);

}  // namespace berth
