// The interface for sending submitted jobs to each kind of node. Jobs are sent in batches: a Slurm
// array, a Kubernetes Job, or a submission to berth on an SSH node. Back ends never touch the job
// store.
#pragma once

#include <berth/jobs.hpp>

#include "jobs/choice.hpp"

#include <span>

namespace berth::jobs {

/// One job's state, as its node reports it. Times are milliseconds since 1970.
struct Report {
    JobState state{};
    std::optional<std::string> reason{};
    std::optional<std::int64_t> exit_status{};
    std::int64_t attempts = 0;
    std::optional<std::string> node{};
    std::vector<std::string> devices{};
    std::vector<std::string> device_names{};
    std::optional<Bytes> reserved_vram{};
    std::optional<Bytes> peak_vram{};
    std::optional<Bytes> peak_ram{};
    std::optional<std::int64_t> started_at{};
    std::optional<std::int64_t> ended_at{};
    std::optional<std::string> last_line{};
};

/// A piece of a job's output that has not been copied to this machine yet.
struct LogPiece {
    std::string text{};
    std::string cursor{};  ///< Where the next piece starts. Each back end has its own format.
    bool has_more = false;
};

/// One job within a batch.
struct Task {
    std::int64_t number{};  ///< Its number in the submission.
    std::int64_t index{};   ///< Its number on the node.
    std::string values{};   ///< Parameter values, as pack() writes them.
    JobState state{};       ///< The last state seen.
    bool is_cancelled = false;
    bool is_cancel_sent = false;
    std::string log_cursor{};

    std::optional<Report> report{};
    std::optional<LogPiece> log{};
};

struct Batch {
    std::int64_t id{};
    std::int64_t submission{};
    std::string name{};  ///< Globally unique.
    Address address{};

    /// Also needed to find the batch again: an SSH node's host name, a Slurm cluster's name, or
    /// "NAMESPACE/CONTEXT".
    std::string scope{};
    std::optional<std::string> remote_id{};  ///< Set once the node is known to have the batch.
    std::string logs{};                      ///< The submission's log folder.
    std::vector<Task> tasks{};               ///< Only the tasks that this call concerns.
};

/// What all the jobs of a submission share.
struct SharedSettings {
    Job job{};
    std::vector<std::string> parameter_names{};
    std::string folder{};
    int umask{};
    os::Environment variables{};
    int retries{};
    std::chrono::milliseconds timeout{};

    /// The node's own ids of the jobs that must succeed first.
    std::vector<std::string> after{};
};

/// A node or cluster that can take the jobs.
struct Destination {
    Choice choice;
    std::string node{};  ///< The name to show in messages.
    std::string scope{};
    std::size_t room = 1;  ///< How many of the jobs it could run together.

    // The limits of one batch.
    std::size_t most_jobs = max_sweep_size;
    std::size_t most_script_bytes = SIZE_MAX;
};

struct Delivery {
    const Destination& destination;
    const SharedSettings& shared;
    std::optional<int> at_once{};

    /// The submission's earlier batches that may still run there.
    std::vector<std::string> earlier_batches{};
    std::vector<std::string>& hints;
};

/// The node answered with a refusal. If `send` throws this, the node has not accepted the batch.
/// After any other Error, it may have.
class Refused : public Error {
public:
    using Error::Error;
};

/// Each function throws Error.
struct Backend {
    /// Sets the batch's `remote_id`.
    void (*send)(Batch& batch, const Delivery& delivery, os::Deadline deadline) = nullptr;

    /// Resolves an interrupted send. If the batch arrived, sets its `remote_id`. Otherwise, makes
    /// sure that it never runs, even if it arrives later.
    void (*settle)(Batch& batch, os::Deadline deadline) = nullptr;

    /// Sets each task's `report`. All the batches must have the same address and scope.
    void (*look)(std::span<Batch* const> batches, os::Deadline deadline) = nullptr;

    /// `is_all` says that the batch has no other unfinished task.
    void (*cancel)(const Batch& batch, bool is_all, os::Deadline deadline) = nullptr;

    /// Sets each task's `log`. Null if the jobs write directly to the store's folder.
    void (*fetch_logs)(Batch& batch, os::Deadline deadline) = nullptr;

    /// Removes a finished batch's data from the node. Null if a batch leaves nothing there.
    void (*remove)(const Batch& batch, os::Deadline deadline) = nullptr;

    /// Whether cancelling a running job deletes its log, so that the log must be fetched first.
    bool cancel_deletes_logs = false;
};

extern const Backend slurm_backend;
extern const Backend kubernetes_backend;
extern const Backend ssh_backend;

/// The node's name for messages, or its short address if it has no name.
inline std::string name_of_node(const Address& address) {
    return address.name.empty() ? address.place : address.name;
}

inline const Backend& backend_of(const Address& address) {
    if (address.kind == Kind::slurm) {
        return slurm_backend;
    }
    return address.kind == Kind::kubernetes ? kubernetes_backend : ssh_backend;
}

/// The maximum number of tasks in one job array on the cluster.
std::size_t slurm_array_limit(os::Deadline deadline);

/// The namespace and context that the address currently resolves to.
std::string kubernetes_scope(const Address& address, os::Deadline deadline);

/// Pins the address to the namespace and context in `scope`, whatever kubectl's current ones are.
Address in_kubernetes_scope(Address address, std::string_view scope);

/// These set the reason and the exit status that the job would have on this machine.
void note_exit(Report& report, int status);
void note_time_limit(Report& report);

}  // namespace berth::jobs
