#include "jobs/sent/kubernetes_status.hpp"

#include "fleet/kubectl.hpp"
#include "jobs/kubernetes_pod.hpp"
#include "jobs/submitted/outcome.hpp"
#include "leases/demand.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <set>

namespace berth::jobs {
namespace {

/// Limited, because a selector is part of a URL.
constexpr std::size_t values_in_a_selector = 250;

/// Each refresh reads the node, times and exit status of at most this many newly finished jobs.
/// More pods could not be read in time.
constexpr std::size_t most_details_in_a_look = 1000;

constexpr std::string_view index_key = "batch.kubernetes.io/job-completion-index";

struct Pod {
    std::string order{};  ///< A sort key, which starts with the creation time.
    int earlier_failures = 0;
    PodProgress progress{};
};

struct JobStatus {
    bool exists = false;
    std::set<std::int64_t> completed{};
    std::set<std::int64_t> failed{};
    std::string failure{};  ///< Why the whole Job has ended early.
    std::map<std::int64_t, std::map<std::string, Pod>> pods{};  ///< By index, and then by order.

    [[nodiscard]] bool has_result(const Task& task) const {
        return completed.contains(task.index) || failed.contains(task.index);
    }
};

/// Parses a list such as "0,3-5".
std::set<std::int64_t> indexes_in(json::Value list) {
    std::set<std::int64_t> indexes;
    for (const std::string_view range : text::split(list.text().value_or(""), ',')) {
        const auto [from, to] = text::cut(range, '-');
        const std::int64_t first = text::integer<std::uint16_t>(from).value_or(UINT16_MAX);
        const std::int64_t last = text::integer<std::uint16_t>(to.empty() ? from : to).value_or(0);
        for (std::int64_t index = first; index <= last; ++index) {
            indexes.insert(indexes.end(), index);
        }
    }
    return indexes;
}

void read_job(json::Value job, JobStatus& status) {
    status.exists = true;
    status.completed = indexes_in(job["status"]["completedIndexes"]);
    status.failed = indexes_in(job["status"]["failedIndexes"]);
    for (const json::Value condition : job["status"]["conditions"].items()) {
        if (condition["type"].text() == "Failed" && condition["status"].text() == "True") {
            status.failure = "its Job has ended: " + text::excerpt(text_of(condition["reason"]));
        }
    }
}

void read_pod(json::Value pod, JobStatus& status) {
    const json::Value metadata = pod["metadata"];
    const json::Value annotations = metadata["annotations"];
    Pod read{
        .earlier_failures = text::integer<std::uint16_t>(
                                annotations["batch.kubernetes.io/job-index-failure-count"].text())
                                .value_or(0),
        .progress = progress_of(pod)};
    // Two attempts may be created within one second.
    read.order = text::format("{}/{:05}/{}", text_of(metadata["creationTimestamp"]),
                              read.earlier_failures, read.progress.pod);
    const std::int64_t index =
        text::integer<std::int64_t>(annotations[index_key].text()).value_or(-1);
    status.pods[index][read.order] = read;
}

/// Reads the objects whose label has one of the values. The selector is appended to `query`.
void for_each_labelled(const Address& address, const std::string& query, std::string_view label,
                       std::span<const std::string> values, os::Deadline deadline,
                       const std::function<void(json::Value)>& read) {
    while (!values.empty()) {
        const auto some = values.first(std::min(values_in_a_selector, values.size()));
        for_each_item(address, text::format("{}{}+in+({})&", query, label, text::join(some, ",")),
                      deadline, read);
        values = values.subspan(some.size());
    }
}

std::string pods_in(const Address& address) {
    return text::format("/api/v1/namespaces/{}/pods?", address.kubernetes_namespace);
}

void read_pods_of(const Batch& batch, const std::vector<std::string>& indexes, JobStatus& status,
                  os::Deadline deadline) {
    const Address address = kubernetes_address_of(batch);
    for_each_labelled(
        address, text::format("{}labelSelector=job-name%3D{},", pods_in(address), batch.name),
        index_key, indexes, deadline, [&](json::Value pod) { read_pod(pod, status); });
}

/// Reads the Jobs and then their live pods, so that the pod data is never older than the Job data.
std::map<std::string, JobStatus> read_jobs(std::span<Batch* const> batches, os::Deadline deadline) {
    const Address address = kubernetes_address_of(*batches.front());
    std::vector<std::string> names;
    std::ranges::transform(batches, std::back_inserter(names), &Batch::name);
    std::map<std::string, JobStatus> jobs;
    for_each_labelled(address,
                      text::format("/apis/batch/v1/namespaces/{}/jobs?labelSelector=",
                                   address.kubernetes_namespace),
                      "berth/batch", names, deadline, [&](json::Value job) {
                          read_job(job, jobs[text_of(job["metadata"]["name"])]);
                      });
    for_each_labelled(
        address,
        pods_in(address) +
            "fieldSelector=status.phase!%3DSucceeded,status.phase!%3DFailed&labelSelector=",
        "job-name", names, deadline, [&](json::Value pod) {
            read_pod(pod, jobs[text_of(pod["metadata"]["labels"]["job-name"])]);
        });
    return jobs;
}

/// Reads the pods of jobs that have ended since the last refresh, failed jobs first.
void read_ended_pods(const Batch& batch, JobStatus& job, std::size_t& allowance,
                     os::Deadline deadline) {
    std::vector<std::string> indexes;
    for (const bool completed : {false, true}) {
        for (const Task& task : batch.tasks) {
            const bool has_ended = job.has_result(task) || (task.state == JobState::running &&
                                                            !job.pods.contains(task.index));
            if (has_ended && job.completed.contains(task.index) == completed && allowance > 0) {
                indexes.push_back(std::to_string(task.index));
                --allowance;
            }
        }
    }
    read_pods_of(batch, indexes, job, deadline);
}

void add_failure(const PodProgress& pod, Report& report) {
    if (pod.timed_out) {
        note_time_limit(report);
    } else if (pod.status.value_or(0) != 0) {
        note_exit(report, *pod.status);
        report.reason = pod.failure.empty() ? report.reason : pod.failure;
    } else {
        report.state = JobState::failed;
        report.reason = pod.failure.empty() ? "its pod failed" : pod.failure;
    }
    report.last_line = pod.started_at ? last_line_of(pod.last_output) : std::nullopt;
}

Report report_of_index(const Task& task, JobStatus& job) {
    const auto& pods = job.pods[task.index];
    const Pod latest = pods.empty() ? Pod{} : pods.rbegin()->second;
    const PodProgress& pod = latest.progress;
    const bool was_skipped = pod.status == IndexedJob::skipped_status && task.is_cancelled;
    const bool has_started = (pod.started || job.has_result(task)) && !was_skipped;
    Report report{
        .attempts = latest.earlier_failures + (has_started ? 1 : 0),
        .node = pod.node.empty() ? std::nullopt : std::optional(text::excerpt(pod.node, 253)),
        .started_at = pod.started_at,
        .ended_at = job.has_result(task) ? pod.ended_at : std::nullopt};
    if (job.completed.contains(task.index)) {
        note_exit(report, 0);
    } else if (job.failed.contains(task.index)) {
        add_failure(pod, report);
    } else if (pod.started && (!pod.is_over || (pod.status == 0 && job.failure.empty()))) {
        // The pod is running, or the Job controller has not counted its success yet.
        report.state = JobState::running;
    } else if (task.is_cancel_sent) {
        report.state = JobState::cancelled;
    } else if (!job.exists || !job.failure.empty()) {
        report.state = JobState::lost;
        report.reason =
            job.exists ? job.failure : "its Job was deleted before its result was fetched";
    } else {
        report.state = JobState::waiting;
        const std::string& why = pod.failure.empty() ? pod.obstacle : pod.failure;
        report.reason = why.empty() ? std::nullopt : std::optional("Kubernetes says: " + why);
    }
    return report;
}

/// The cursor is "POD SIZE DIGEST": the last pod read, and the size and digest of its log so far.
/// If the digest no longer matches, the log was rotated and all of it is new.
void add_pod_log(const Address& address, const Pod& pod, LogPiece& piece, os::Deadline deadline) {
    const auto [last_pod, rest] = text::cut(piece.cursor, ' ');
    if (pod.order < last_pod || !pod.progress.started_at) {
        return;
    }
    const std::string log = kubectl(address,
                                    {"logs", "--container=job", pod.progress.pod,
                                     text::format("--limit-bytes={}", max_reply_size.count())},
                                    deadline);
    const auto [size, digest] = text::cut(rest, ' ');
    const std::size_t known = text::integer<std::size_t>(size).value_or(0);
    const bool goes_on = pod.order == last_pod &&
                         leases::digest_of(std::string_view(log).substr(0, known)) == digest;
    if (pod.order == last_pod && !goes_on) {
        piece.text += "berth: Kubernetes has rotated this log, so lines may be missing here\n";
    }
    piece.text += std::string_view(log).substr(goes_on ? known : 0);
    piece.cursor = text::format("{} {} {}", pod.order, log.size(), leases::digest_of(log));
}

/// The output that a task's pods have added since its cursor. A pod may be deleted after it was
/// listed, as the pods of a cancelled job are. The log that was saved earlier then stays as it is.
LogPiece new_log_of(const Address& address, const Task& task, JobStatus& job,
                    os::Deadline deadline) {
    const bool is_cancelled = task.state == JobState::cancelled;
    LogPiece piece{.cursor = task.log_cursor};
    bool has_pod = false;
    for (const auto& [order, pod] : job.pods[task.index]) {
        try {
            add_pod_log(address, pod, piece, deadline);
            has_pod = true;
        } catch (const Error& error) {
            const bool is_deleted = is_cancelled || error.code() == ErrorCode::unsupported;
            if (!is_deleted || error.code() == ErrorCode::timed_out) {
                throw;
            }
        }
    }
    if (!has_pod && task.log_cursor.empty() && !is_cancelled) {
        throw Error(ErrorCode::system, "its pod is gone");
    }
    return piece;
}

}  // namespace

void look_at_kubernetes_jobs(std::span<Batch* const> batches, os::Deadline deadline) {
    std::map<std::string, JobStatus> jobs = read_jobs(batches, deadline);
    std::size_t allowance = most_details_in_a_look;
    for (Batch* batch : batches) {
        JobStatus& job = jobs[batch->name];
        read_ended_pods(*batch, job, allowance, deadline);
        const bool has_no_pod = job.pods.empty() && job.completed.empty() && job.failed.empty();
        for (Task& task : batch->tasks) {
            task.report = report_of_index(task, job);
            if (has_no_pod && task.report->state == JobState::waiting) {
                task.report->reason = text::format(
                    "its Job has no pod now; `kubectl describe job {}` says why", batch->name);
            }
        }
    }
}

void fetch_pod_logs(Batch& batch, os::Deadline deadline) {
    std::vector<std::string> indexes;
    indexes.reserve(batch.tasks.size());
    for (const Task& task : batch.tasks) {
        indexes.push_back(std::to_string(task.index));
    }
    JobStatus job;
    read_pods_of(batch, indexes, job, deadline);
    // Continue after a failure, so that one unreachable pod does not block the other logs.
    std::string failure;
    for (Task& task : batch.tasks) {
        try {
            task.log = new_log_of(kubernetes_address_of(batch), task, job, deadline);
        } catch (const Error& error) {
            if (error.code() == ErrorCode::timed_out) {
                throw;
            }
            failure = text::format("the log of {}.{} cannot be read: {}", batch.submission,
                                   task.number, error.what());
        }
    }
    if (!failure.empty()) {
        throw Refused(ErrorCode::system, failure);
    }
}

}  // namespace berth::jobs
