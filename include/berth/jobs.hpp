// Jobs that outlive the program that submits them. See docs/jobs.md.
//
// A name is a submission ("12"), one of its jobs ("12.3"), or a label. A label means the latest
// submission with that label. Every call is thread-safe. Every call throws Error if a name matches
// nothing, if the job store fails, or on Windows.
#pragma once

#include <berth/run.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

inline constexpr std::size_t max_sweep_size = 100'000;

/// "{NAME}" in the command's arguments is replaced by each value in turn, as plain text.
struct Parameter {
    std::string name{};
    std::vector<std::string> values{};
};

/// Reads "seed=1..30" or "lr=1e-3,3e-4". Throws Error.
[[nodiscard]] Parameter parse_parameter(std::string_view text);

struct Sweep {
    /// One job runs for every combination of values. The last parameter changes fastest.
    std::vector<Parameter> each{};

    /// The sweep starts once these jobs have succeeded. If one of them does not, it is cancelled.
    std::vector<std::string> after{};
    std::optional<int> at_once{};  ///< The maximum number of jobs that run at the same time.
    int retries = 0;               ///< How many more times a failed job is tried.

    /// Limits the jobs in each state that submit() returns, like JobQuery::most_of_a_state.
    std::optional<std::size_t> most_returned{};
};

struct JobRecord {
    std::string id{};
    std::optional<std::string> label{};
    std::map<std::string, std::string> parameters{};
    std::vector<std::string> argv{};
    JobState state{};
    std::optional<std::string> reason{};  ///< Why the job is waiting or did not succeed.
    std::optional<int> exit_status{};
    int attempts = 0;
    std::string node{};
    std::vector<std::string> devices{};       ///< Device ids.
    std::vector<std::string> device_names{};  ///< Short names, such as "cuda:1".
    std::optional<Bytes> reserved_vram_bytes{};
    std::optional<Bytes> peak_vram_bytes{};
    std::optional<Bytes> peak_ram_bytes{};
    std::string submitted_at{};  ///< RFC 3339, in UTC, like the next two.
    std::optional<std::string> started_at{};
    std::optional<std::string> ended_at{};
    std::optional<double> run_seconds{};  ///< The latest attempt's run time so far.
    std::optional<std::string> log{};     ///< The log file's path, once the job has started.

    /// The last line of output, if the job did not succeed.
    std::optional<std::string> last_line{};
    std::optional<int> place{};  ///< The position among this user's waiting jobs, from 1.

    std::optional<std::string> url{};        ///< The node or cluster that the job was sent to.
    std::optional<std::string> remote_id{};  ///< The job's id on that node.
    bool stale = false;  ///< The node is unreachable, so `state` is the last state seen.
};

/// A summary of the jobs from one call to submit().
struct Submission {
    std::string id{};
    std::optional<std::string> label{};
    std::vector<std::string> command{};  ///< With "{NAME}" not yet replaced.
    std::size_t size = 0;
    std::map<JobState, std::size_t> counts{};  ///< States with no jobs are left out.
    std::optional<Bytes> peak_vram_bytes{};    ///< The largest peak of its finished jobs.

    /// From the first job's start to the last job's end, or to now.
    std::optional<double> run_seconds{};
    std::optional<double> remaining_seconds{};  ///< Estimated from the jobs that succeeded.
    std::vector<std::string> urls{};            ///< Where its jobs were sent.
    std::size_t stale = 0;                      ///< How many of its jobs are stale.

    [[nodiscard]] std::size_t count(JobState state) const {
        const auto found = counts.find(state);
        return found != counts.end() ? found->second : 0;
    }
    [[nodiscard]] std::size_t unfinished() const {
        return count(JobState::waiting) + count(JobState::running);
    }
};

struct JobList {
    std::vector<JobRecord> jobs{};
    std::vector<Submission> submissions{};  ///< The submissions that the jobs belong to.
    std::vector<std::string> hints{};       ///< Messages to show the user.
};

struct JobQuery {
    /// If empty, the unfinished and recent jobs are listed, or every job if `all` is set.
    std::vector<std::string> names{};
    bool all = false;
    std::optional<JobState> state{};

    /// Lists at most this many jobs in each state for each submission. Submission::counts still
    /// counts every job.
    std::optional<std::size_t> most_of_a_state{};

    /// Whether to download the logs of the named jobs that were sent to other nodes.
    bool fetch_logs = false;
};

/// Stores the jobs, and returns them once they are safely on disk. They run on this machine, with
/// this process's working folder, environment and umask. If `options.nodes` is set or the need's
/// location is `network`, they are sent to other nodes: see docs/clusters.md. The wait and the
/// callbacks in `job` are ignored. Throws Unsatisfied if the need could never be met.
JobList submit(const Requirement& need, const Job& job, const Sweep& sweep = {},
               const Options& options = {});

// Each call below also resumes waiting jobs after a reboot, and fetches the state of jobs that were
// sent to other nodes. Only `program` and `timeout` are read from `options`.

[[nodiscard]] JobList list_jobs(const JobQuery& query = {}, const Options& options = {});

struct WaitOptions {
    std::stop_token stop{};  ///< A stop ends the wait with an Error. The jobs keep running.

    /// Called periodically on the calling thread, with a summary of the awaited jobs.
    std::function<void(const Submission& sum)> on_progress{};

    /// Called on the calling thread when a node is unreachable or is not starting the jobs.
    std::function<void(const std::string&)> on_message{};
};

/// Waits until the named jobs have finished, and returns them. With no names, it waits for the
/// unfinished submissions and the latest one.
JobList wait_for_jobs(const std::vector<std::string>& names = {}, const WaitOptions& how = {},
                      const Options& options = {});

/// Cancels the jobs. Returns once every process of the running jobs has ended.
JobList cancel_jobs(const std::vector<std::string>& names, const Options& options = {});

/// Requeues the finished jobs that did not succeed, and returns them.
JobList retry_jobs(const std::vector<std::string>& names, const Options& options = {});

/// Removes the submissions whose last job ended at least `older_than` ago, with their logs, and
/// returns them. A submission is kept if an unfinished job depends on it.
JobList clean_jobs(std::chrono::milliseconds older_than = {}, const Options& options = {});

struct LogOptions {
    bool follow = false;  ///< Whether to keep reading until the jobs have finished.
    std::stop_token stop{};
    std::function<void(const std::string&)> on_message{};  ///< As for WaitOptions.
};

/// Passes the output of each job that `name` matches to `take`, in order and in pieces, on the
/// calling thread.
void read_logs(const std::string& name,
               const std::function<void(const JobRecord& job, std::string_view piece)>& take,
               const LogOptions& how = {}, const Options& options = {});

/// What `berth jobs --json` prints.
[[nodiscard]] std::string to_json(const JobList& list);

}  // namespace berth
