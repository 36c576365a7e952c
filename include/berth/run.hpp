// Running a command under a lease, or on another node. docs/sharing.md has the rules.
#pragma once

#include <berth/lease.hpp>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace berth {

struct Job {
    /// The program, which is looked for on the PATH, and its arguments. No shell reads them. With a
    /// model in the need and a job that stays here, it may be empty: the engine's command runs.
    std::vector<std::string> command{};
    ReserveOptions reserve{.wait = forever};

    /// Keeps the command on the CPUs near its GPUs, within those that this process may use.
    bool bind_cpus = false;

    std::string image{};       ///< Makes it a Kubernetes Job in this image.
    bool on_terminal = false;  ///< Whether a job that goes over SSH gets a terminal.

    /// Ends this process's group once nothing reads its standard error, as when an SSH client is
    /// gone.
    bool end_with_connection = false;

    /// Told what the user should hear: hints, and where the job goes. On the calling thread.
    std::function<void(const std::string&)> on_message{};

    /// Called just before the command starts on this machine.
    std::function<void(const Lease&)> on_lease{};

    /// All of its processes are ended once it has run for this long.
    std::optional<std::chrono::milliseconds> time_limit{};

    /// Learns the need's `vram` from the command's earlier peaks. docs/jobs.md has the rule.
    bool auto_vram = false;
    OverLimit over_limit = OverLimit::warn;
};

/// Where and how a job would run.
struct Dispatch {
    std::string url{};  ///< Of the node. Empty for this machine.
    Resolution resolution{};
    bool must_wait = false;  ///< Whether it would queue at that node.

    /// The command itself for this machine, and otherwise that of `ssh` or `srun`.
    std::vector<std::string> argv{};
    std::map<std::string, std::string> environment{};
    std::string manifest{};  ///< For Kubernetes, in place of `argv`.
};

struct JobResult {
    int status = 0;  ///< As a shell gives it: 126 cannot be run, 127 not found, 128 + a signal.
    int signal = 0;  ///< The one that ended it.
    std::string problem{};   ///< Why it did not start.
    bool timed_out = false;  ///< Its status is then 124.
    std::chrono::milliseconds duration{};

    // On the fullest of its GPUs, and on the host. Unknown where they could not be measured.
    std::optional<Bytes> peak_vram_bytes{};
    std::optional<Bytes> peak_ram_bytes{};
    std::optional<Bytes> reserved_vram_bytes{};  ///< On one GPU. All of it, if it was leased whole.

    /// The peak with a margin, to ask for next time. Empty where that is most of the GPU.
    std::optional<Bytes> suggested_vram_bytes{};
};

// A job stays on this machine unless the need's location is `network`, the options name nodes, or
// `configured_nodes` is true.

/// What run() would do now. It reserves and starts nothing, and is thread-safe.
/// Throws Unsatisfied where the job would have to wait on this machine, or could run nowhere.
[[nodiscard]] Dispatch dry_run(const Requirement& need, const Job& job,
                               const Options& options = {});

/// Waits for room, and runs the job to its end on this process's standard streams.
/// It is for a program whose work is that one job: from then on it handles the process's signals,
/// and collects its children. Other programs call reserve(), and start the command themselves.
/// Throws what reserve() does, and Error for a node that fails.
JobResult run(const Requirement& need, const Job& job, const Options& options = {});

/// Ends this process as the job ended, so that a shell sees Ctrl-C for what it was.
[[noreturn]] void exit_like(const JobResult& result);

/// What `berth run --dry-run --json` prints.
[[nodiscard]] std::string to_json(const Dispatch& dispatch);

}  // namespace berth
