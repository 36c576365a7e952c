// A Kubernetes Job, from its creation to its end.
#include "fleet/kubectl.hpp"
#include "jobs/choice.hpp"
#include "jobs/here.hpp"
#include "jobs/kubernetes_pod.hpp"
#include "os/files.hpp"
#include "os/interrupts.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <thread>

namespace berth::jobs {
namespace {

using namespace std::chrono_literals;

constexpr auto call_time = 30s;
constexpr auto longest_pause = 3000ms;

/// How long the API server may be unreachable before berth gives up on the job.
constexpr auto longest_outage = 5min;

/// The scheduler needs a few seconds even if there is room.
constexpr auto shortest_wait = 10'000ms;

/// A log stream that fails after this long is assumed to have connected and printed its lines.
constexpr auto longest_connecting = 2min;
constexpr auto longest_log_pause = 30'000ms;
constexpr int log_tries_after_end = 2;

constexpr int broken_pipe = 13;

void pause_for(std::chrono::milliseconds time) {
    const os::Deadline end = os::Clock::now() + time;
    while (os::Clock::now() < end && os::interruption() == 0) {
        std::this_thread::sleep_for(20ms);
    }
}

class Follower {
public:
    Follower(const RemoteJob& planned, const Job& job) : planned_(planned), job_(job) {}
    Follower(const Follower&) = delete;
    Follower& operator=(const Follower&) = delete;

    /// Deletes the Job from the cluster, however following it ended.
    ~Follower() {
        try {
            remove();
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
            // Standard error is closed, so the failure cannot be reported.
        }
    }

    void create() const {
        // The manifest goes through a file, because berth gives tools no standard input on Windows.
        const auto folder = os::cache_folder(os::environment());
        const std::string path =
            text::format("{}/berth/{}.json", folder.value_or(""), planned_.name);
        if (!folder || !os::write_file(path, planned_.dispatch.manifest)) {
            throw Error(ErrorCode::system, "the manifest cannot be written to " + path,
                        "set XDG_CACHE_HOME to a writable folder");
        }
        try {
            call({"create", "--filename=" + path});
        } catch (const Error&) {
            os::remove_file(path);
            throw;
        }
        os::remove_file(path);
    }

    /// Returns the command's status. After an interrupt, the result is meaningless.
    JobResult follow() {
        const os::Deadline created = os::Clock::now();
        for (auto pause = 100ms; os::interruption() == 0;
             pause = std::min(pause * 3 / 2, longest_pause)) {
            look();
            if (logs_are_due()) {
                if (show_logs().status == 128 + broken_pipe) {
                    return {.status = 128 + broken_pipe, .signal = broken_pipe};
                }
                pause = 100ms;
                continue;
            }
            if (has_ended() && progress_.started && !logs_whole_) {
                report("the end of the job's log could not be fetched");
            }
            if (progress_.timed_out && has_ended()) {
                return {.status = timed_out_status, .timed_out = true};
            }
            if (progress_.status) {
                report(progress_.failure);
                return {.status = *progress_.status};
            }
            if (!progress_.failure.empty()) {
                throw Error(ErrorCode::system, progress_.failure);
            }
            if (progress_.node.empty() && job_.reserve.wait != forever &&
                os::Clock::now() - created > std::max(job_.reserve.wait, shortest_wait)) {
                throw Error(ErrorCode::timed_out,
                            "the wait timed out before the job was scheduled on a node",
                            progress_.obstacle);
            }
            report(progress_.obstacle.empty() ? "" : "waiting: " + progress_.obstacle);
            pause_for(pause);
        }
        return {.status = own_failure};
    }

private:
    /// Retries, because a second Ctrl-C would kill kubectl.
    void remove() const {
        std::vector<std::string> arguments{"delete", "--ignore-not-found", "--wait=false",
                                           "job/" + planned_.name};
        if (text::contains(planned_.dispatch.manifest, R"("kind": "ResourceClaimTemplate")")) {
            arguments.push_back("resourceclaimtemplate/" + planned_.name);
        }
        for (int tries_left = 2;; --tries_left) {
            try {
                call(arguments);
                return;
            } catch (const Error& error) {
                if (tries_left == 0 || error.code() == ErrorCode::timed_out) {
                    tell(job_, text::format("the Job {} may still be on the cluster: {}",
                                            planned_.name, error.what()));
                    return;
                }
            }
        }
    }

    std::string call(const std::vector<std::string>& arguments) const {
        return kubectl(planned_.address, arguments, os::Clock::now() + call_time);
    }

    void report(const std::string& news) {
        if (!news.empty() && news != told_) {
            tell(job_, told_ = news);
        }
    }

    void look() {
        std::string list;
        try {
            list = call({"get", "pods", "--selector=job-name=" + planned_.name, "--output=json"});
            last_answer_ = os::Clock::now();
        } catch (const Error& error) {
            if (os::Clock::now() - last_answer_ > longest_outage) {
                throw;
            }
            report(os::interruption() == 0 ? error.what() : "");
            return;
        }
        const json::Document document(list);
        const std::vector<json::Value> pods = document.root()["items"].items();
        if (!pods.empty()) {
            progress_ = progress_of(pods.front());
        } else if (!progress_.pod.empty()) {
            progress_ = {.failure = "its pod was deleted"};
        } else if (++looks_without_pod_ % 10 == 0) {
            check_job_is_there();
            progress_.obstacle = text::format(
                "the Job has no pod; `kubectl describe job {}` says why", planned_.name);
        }
    }

    void check_job_is_there() {
        try {
            call({"get", "job/" + planned_.name});
            job_last_seen_ = os::Clock::now();
        } catch (const Error& error) {
            const bool deleted = error.code() == ErrorCode::unsupported;
            if (deleted || os::Clock::now() - job_last_seen_ > longest_outage) {
                throw;
            }
        }
    }

    [[nodiscard]] bool has_ended() const { return progress_.status || !progress_.failure.empty(); }

    [[nodiscard]] bool logs_are_due() const {
        if (!progress_.started) {
            return false;
        }
        return has_ended() ? !logs_whole_ && late_log_tries_ < log_tries_after_end
                           : os::Clock::now() >= next_logs_;
    }

    JobResult show_logs() {
        if (has_ended() && ++late_log_tries_ > 1) {
            pause_for(500ms);
        }
        std::vector<std::string> arguments{"logs", "--follow", "--container=job", progress_.pod};
        const os::Deadline start = os::Clock::now();
        if (shown_until_) {
            const auto gap = std::chrono::ceil<std::chrono::seconds>(start - *shown_until_);
            arguments.push_back(text::format("--since={}s", gap.count()));
        }
        arguments = kubectl_arguments(planned_.address, arguments);
        arguments.insert(arguments.begin(), "kubectl");
        JobResult ending = os::run_in_foreground(
            {.arguments = arguments, .on_start = [](int) { os::note_interrupts(); }});

        const os::Deadline end = os::Clock::now();
        logs_whole_ = ending.status == 0;
        if (logs_whole_ || end - start > longest_connecting) {
            // Usually the job has ended and its status will arrive soon. But proxies and kubelets
            // also close long or idle streams.
            shown_until_ = end;
            next_logs_ = end + (end - start > 10s ? 2s : 10s);
        } else {
            next_logs_ = end + log_pause_;
            log_pause_ = std::min(log_pause_ * 2, longest_log_pause);
        }
        return ending;
    }

    const RemoteJob& planned_;
    const Job& job_;
    PodProgress progress_;
    std::string told_;
    os::Deadline last_answer_ = os::Clock::now();
    os::Deadline job_last_seen_ = os::Clock::now();
    std::optional<os::Deadline> shown_until_;
    os::Deadline next_logs_;
    std::chrono::milliseconds log_pause_ = 250ms;
    bool logs_whole_ = false;  // whether the last stream ended cleanly
    int late_log_tries_ = 0;
    int looks_without_pod_ = 0;
};

}  // namespace

JobResult run_on_kubernetes(const RemoteJob& planned, const Job& job) {
    os::note_interrupts();
    Follower follower(planned, job);
    JobResult ending;
    try {
        follower.create();
        ending = follower.follow();
    } catch (const Error&) {
        if (os::interruption() == 0) {
            throw;
        }
    }
    const int signal = os::interruption();
    return signal != 0 ? JobResult{.status = 128 + signal, .signal = signal} : ending;
}

}  // namespace berth::jobs
