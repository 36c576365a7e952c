// What each kind of node does with submitted jobs. They go there in batches: a Slurm array, a
// Kubernetes Job, or a submission to the berth on an SSH node. No back end touches the job store.
#pragma once

#include <berth/jobs.hpp>

#include "jobs/choice.hpp"

#include <span>

namespace berth::jobs {

/// What a node says of one job. Times are milliseconds since 1970.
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

/// The output of a job that has not been copied here yet.
struct LogPiece {
    std::string text{};
    std::string cursor{};  ///< Where the next piece starts, in the back end's own terms.
    bool has_more = false;
};

/// A job as a part of its batch.
struct Task {
    std::int64_t number{};  ///< In its submission.
    std::int64_t index{};   ///< What the node knows it by.
    std::string values{};   ///< Packed.
    JobState state{};       ///< As it was last seen.
    bool is_cancelled = false;
    bool is_cancel_sent = false;
    std::string log_cursor{};

    std::optional<Report> report{};
    std::optional<LogPiece> log{};
};

struct Batch {
    std::int64_t id{};
    std::int64_t submission{};
    std::string name{};  ///< No other batch has it, anywhere.
    Address address{};

    /// What else it takes to find it again: an SSH node's host name, a Slurm cluster's name, or
    /// "NAMESPACE/CONTEXT".
    std::string scope{};
    std::optional<std::string> remote_id{};  ///< Once the node is known to have it.
    std::string logs{};                      ///< The submission's folder.
    std::vector<Task> tasks{};               ///< Those that the call is about.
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
    std::string node{};  ///< For people.
    std::string scope{};
    std::size_t room = 1;  ///< How many of the jobs it could run together.

    // Of one batch.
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

/// The node has answered, and the answer is no. From `send`, it shows that the node has not taken
/// the batch; after any other Error it may have.
class Refused : public Error {
public:
    using Error::Error;
};

/// Each function throws Error.
struct Backend {
    /// Sets the batch's `remote_id`.
    void (*send)(Batch& batch, const Delivery& delivery, os::Deadline deadline);

    /// For a batch whose sending was cut off: sets its `remote_id` if it has arrived, and otherwise
    /// makes sure that it never runs, even if it arrives later.
    void (*settle)(Batch& batch, os::Deadline deadline);

    /// Sets each task's `report`. The batches have one address and one scope.
    void (*look)(std::span<Batch* const> batches, os::Deadline deadline);

    /// `is_all` says that the batch has no other unfinished task.
    void (*cancel)(const Batch& batch, bool is_all, os::Deadline deadline);

    /// Sets each task's `log`. Null where the jobs write to the store's folder themselves.
    void (*fetch_logs)(Batch& batch, os::Deadline deadline);

    /// Removes what a finished batch has left there. Null where it leaves nothing.
    void (*remove)(const Batch& batch, os::Deadline deadline);

    /// Whether cancelling a running job deletes its log, so that the log must be fetched first.
    bool cancel_deletes_logs = false;
};

extern const Backend slurm_backend;
extern const Backend kubernetes_backend;
extern const Backend ssh_backend;

/// For a message: its name in the config or its own, or else its URL.
inline std::string name_of_node(const Address& address) {
    return address.name.empty() ? address.place : address.name;
}

inline const Backend& backend_of(const Address& address) {
    if (address.kind == Kind::slurm) {
        return slurm_backend;
    }
    return address.kind == Kind::kubernetes ? kubernetes_backend : ssh_backend;
}

/// The most tasks that the cluster takes in one array.
std::size_t slurm_array_limit(os::Deadline deadline);

/// The namespace and context that the address means now.
std::string kubernetes_scope(const Address& address, os::Deadline deadline);

/// With that namespace and context, whichever are the current ones.
Address in_kubernetes_scope(Address address, std::string_view scope);

/// With the reason and the exit status that a job on this machine would have.
void note_exit(Report& report, int status);
void note_time_limit(Report& report);

}  // namespace berth::jobs
