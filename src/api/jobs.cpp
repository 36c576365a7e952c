#include <berth/jobs.hpp>

#include "api/submit.hpp"
#include "discovery/helper.hpp"
#include "jobs/sent/dependencies.hpp"
#include "jobs/sent/logs.hpp"
#include "jobs/sent/send.hpp"
#include "jobs/submitted/changes.hpp"
#include "jobs/submitted/runner.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <cstdlib>
#include <set>
#include <thread>
#include <utility>

namespace berth {
namespace {

using namespace std::chrono_literals;
using jobs::JobStore;
using jobs::Selection;

// The limits of what list_jobs() counts as recent.
constexpr std::int64_t recent_submissions = 20;
constexpr std::size_t recent_jobs = 1000;
constexpr std::chrono::milliseconds recent_time = std::chrono::days(7);

constexpr std::size_t log_piece_size = std::size_t{1} << 20U;

// The longest pauses between two requests to another node.
constexpr auto longest_pause_for_states = 15s;
constexpr auto longest_pause_for_logs = 3s;

/// If nothing has started after this long, `wait` prints the node's reason.
constexpr auto time_before_explaining = 15s;

/// How long `cancel` waits for another node to end its jobs.
constexpr auto time_to_end_elsewhere = 60s;

/// Paces a loop that polls the store. The pauses get longer over time.
class PollLoop {
public:
    struct Settings {
        std::stop_token stop{};
        std::function<void(const std::string&)> on_message{};
        os::Clock::duration longest_remote_pause = longest_pause_for_states;
    };

    PollLoop(OpenStore& store, Settings settings) : store_(store), settings_(std::move(settings)) {}

    /// Returns whether it also refreshed the selected jobs from other nodes.
    bool pause(const Selection& selection) {
        if (settings_.stop.stop_requested()) {
            throw Error(ErrorCode::cancelled, "waiting for the jobs was stopped");
        }
        std::this_thread::sleep_for(std::clamp<os::Clock::duration>(waited() / 50, 2ms, 200ms));
        if (os::Clock::now() >= next_check_) {
            next_check_ = os::Clock::now() + 500ms;
            store_.resume();
        }
        if (os::Clock::now() < next_refresh_) {
            return false;
        }
        refresh(selection);
        return true;
    }

    void refresh(const Selection& selection) {
        for (const std::string& problem : store_.refresh(selection)) {
            tell(problem);
        }
        next_refresh_ = os::Clock::now() + std::clamp<os::Clock::duration>(
                                               waited() / 4, 250ms, settings_.longest_remote_pause);
    }

    /// Reports the message, unless it was already reported.
    void tell(const std::string& message) {
        if (settings_.on_message && !message.empty() && told_.insert(message).second) {
            settings_.on_message(message);
        }
    }

    [[nodiscard]] os::Clock::duration waited() const { return os::Clock::now() - start_; }

private:
    OpenStore& store_;
    Settings settings_;
    os::Deadline start_ = os::Clock::now();
    os::Deadline next_check_ = start_;
    os::Deadline next_refresh_ = start_;
    std::set<std::string> told_;
};

jobs::JobId id_of(const JobRecord& job) {
    return jobs::parse_job_id(job.id).value_or(jobs::JobId{});
}

Selection ids_of(std::span<const JobRecord> records) {
    Selection ids;
    std::ranges::transform(records, std::back_inserter(ids), id_of);
    return ids;
}

/// Splits the selection into jobs on this machine and jobs that were sent to other nodes.
std::pair<Selection, Selection> split_local_and_sent(OpenStore& store, const Selection& selection) {
    std::pair<Selection, Selection> parts;
    for (const jobs::JobId& id : selection) {
        (jobs::is_sent(store, id.submission) ? parts.second : parts.first).push_back(id);
    }
    return parts;
}

void cancel_here(OpenStore& store, const Selection& selection) {
    os::Deadline remind_at = os::Clock::now() + 1s;
    for (PollLoop loop(store, {});
         store.read([&] { return jobs::count_selected(store, selection); })
             .count(JobState::running) != 0;
         loop.pause({})) {
        if (os::Clock::now() >= remind_at) {
            remind_at += 1s;
            jobs::cancel(store, selection);
        }
    }
}

/// Returns whether the jobs ended in time. Throws Error if a node is unreachable.
bool cancel_elsewhere(OpenStore& store, const Selection& selection) {
    std::string problem;
    PollLoop loop(store, {.on_message = [&](const std::string& text) { problem = text; }});
    for (loop.refresh(selection); jobs::count_selected(store, selection).unfinished() != 0;
         loop.pause(selection)) {
        if (!problem.empty()) {
            throw Error(ErrorCode::network, "some jobs are not cancelled yet, because " + problem,
                        "every later job command tries again; if the node is gone for good, run "
                        "`berth clean` to forget the jobs");
        }
        if (loop.waited() > time_to_end_elsewhere) {
            return false;
        }
    }
    return true;
}

void require_all(const jobs::MissingLogs& missing) {
    if (!missing.problem.empty()) {
        throw Error(ErrorCode::network, missing.problem);
    }
}

void require_names(const std::vector<std::string>& names) {
    if (names.empty()) {
        throw Error(ErrorCode::invalid_argument, "no job was specified",
                    "give a submission (12), a job (12.3) or a label");
    }
}

}  // namespace

JobList list_jobs(const JobQuery& query, const Options& options) {
    if (query.names.empty() && !JobStore::exists_in(JobStore::default_folder())) {
        return {};
    }
    OpenStore store(options);
    jobs::ListLimits limits{query.state, query.most_of_a_state};
    Selection selection;
    if (!query.names.empty()) {
        selection = store.select(query.names);
    } else if (query.all) {
        selection = jobs::select_recent(store, INT64_MAX, 0);
    } else {
        limits.most_finished = recent_jobs;
        selection = jobs::select_recent(store, recent_submissions,
                                        jobs::milliseconds_now() - recent_time.count());
    }
    store.refresh(selection);
    if (query.fetch_logs && !query.names.empty()) {
        require_all(jobs::fetch_logs(
            store, ids_of(store.list(split_local_and_sent(store, selection).second).jobs)));
    }
    return store.list(selection, limits);
}

JobList wait_for_jobs(const std::vector<std::string>& names, const WaitOptions& how,
                      const Options& options) {
    OpenStore store(options);
    const auto select = [&] {
        return names.empty() ? jobs::select_recent(store, 1, 0) : store.select(names);
    };
    PollLoop loop(store, {how.stop, how.on_message});
    // Refresh first, so that jobs which have already finished on another node are not selected.
    loop.refresh(select());
    const Selection selection = select();
    for (std::optional<std::size_t> size;; loop.pause(selection)) {
        JobList finished;
        const Submission sum = store.read([&] {
            Submission now = jobs::count_selected(store, selection);
            finished = now.unfinished() == 0 ? jobs::list_selected(store, selection) : JobList{};
            return now;
        });
        if (std::exchange(size, sum.size) > sum.size) {
            throw Error(
                ErrorCode::system,
                "some of the jobs and their results were removed by `berth clean` during the wait");
        }
        if (sum.count(JobState::running) == 0 && loop.waited() > time_before_explaining) {
            loop.tell(jobs::why_first_waits(store, selection).value_or(""));
        }
        if (how.on_progress) {
            how.on_progress(sum);
        }
        if (sum.unfinished() == 0) {
            return store.with_warnings(std::move(finished));
        }
    }
}

JobList cancel_jobs(const std::vector<std::string>& names, const Options& options) {
    require_names(names);
    OpenStore store(options);
    const Selection selection = store.select(names);
    const auto [here, elsewhere] = split_local_and_sent(store, selection);
    jobs::cancel(store, selection);
    store.wake_runner();
    cancel_here(store, here);
    const bool have_ended = cancel_elsewhere(store, elsewhere);
    JobList list = store.list(selection);
    if (!have_ended) {
        list.hints.emplace_back("some of the jobs are still being stopped on their node");
    }
    return list;
}

JobList retry_jobs(const std::vector<std::string>& names, const Options& options) {
    require_names(names);
    OpenStore store(options);
    const Selection selection = store.select(names);
    const auto [here, elsewhere] = split_local_and_sent(store, selection);
    for (const jobs::JobId& id : here) {
        store.refresh(jobs::dependencies_of(store, id.submission));
    }
    jobs::check_retry_dependencies(store, selection);
    std::map<std::int64_t, Selection> by_submission;
    for (const jobs::JobId& id : elsewhere) {
        by_submission[id.submission].push_back(id);
    }
    std::vector<std::string> hints;
    std::set<std::string> again;
    for (const auto& [submission, part] : by_submission) {
        std::ranges::move(jobs::send_again(store, part, options, hints),
                          std::inserter(again, again.end()));
    }
    os::Transaction transaction(store.database, os::Transaction::Kind::durable);
    std::ranges::move(jobs::requeue(store, here), std::inserter(again, again.end()));
    JobList list = jobs::list_selected(store, selection, {.state = JobState::waiting});
    transaction.commit();
    std::erase_if(list.jobs, [&](const JobRecord& job) { return !again.contains(job.id); });
    list.hints = std::move(hints);
    for (const jobs::JobId& id : selection) {
        store.warn_of_failed_dependency(id.submission, list);
    }
    store.resume();
    store.wake_runner();
    return store.with_warnings(std::move(list));
}

JobList clean_jobs(std::chrono::milliseconds older_than, const Options& options) {
    if (!JobStore::exists_in(JobStore::default_folder())) {
        return {};
    }
    OpenStore store(options);
    std::vector<std::string> hints = store.refresh(jobs::select_recent(store, 0, 0));
    if (!hints.empty() && older_than == 0ms) {
        std::ranges::move(jobs::give_up_on_cancelled(store), std::back_inserter(hints));
    }
    const Selection old = jobs::select_old(store, older_than);
    std::ranges::move(jobs::remove_from_nodes(store, old, options.timeout),
                      std::back_inserter(hints));
    JobList removed = jobs::clean(store, old);
    removed.hints = std::move(hints);
    return removed;
}

void read_logs(const std::string& name,
               const std::function<void(const JobRecord&, std::string_view)>& take,
               const LogOptions& how, const Options& options) {
    OpenStore store(options);
    const Selection selection = store.select({name});
    PollLoop loop(store, {how.stop, how.on_message, longest_pause_for_logs});
    loop.refresh(selection);
    const std::vector<JobRecord> records = store.list(selection).jobs;
    // Returns the new offset.
    const auto read_from = [&](const JobRecord& job, std::uint64_t offset) {
        const jobs::JobId id = id_of(job);
        const std::string path = store.log_of(id.submission, id.number.value_or(0));
        for (std::string piece; !(piece = os::read_part(path, offset, log_piece_size)).empty();) {
            offset += piece.size();
            take(job, piece);
        }
        return offset;
    };
    if (!how.follow) {
        require_all(jobs::fetch_logs(store, ids_of(records),
                                     [&](std::size_t index) { read_from(records[index], 0); }));
        return;
    }
    const bool is_sent = jobs::is_sent(store, selection.front().submission);
    jobs::MissingLogs missing;
    for (const JobRecord& job : records) {
        const jobs::JobId id = id_of(job);
        std::uint64_t offset = 0;
        for (bool is_due = true; jobs::count_selected(store, {id}).unfinished() != 0;
             is_due = loop.pause(selection)) {
            if (is_sent && is_due) {
                loop.tell(jobs::fetch_logs(store, {id}).problem);
            }
            offset = read_from(job, offset);
        }
        // The job has finished, so this reads the end of its log.
        if (is_sent && missing.has_answered) {
            const jobs::MissingLogs last = jobs::fetch_logs(store, {id});
            missing = last.problem.empty() ? missing : last;
        }
        read_from(job, offset);
    }
    require_all(missing);
}

void host_probes(int argc, const char* const* argv) {
    const std::vector<std::string_view> arguments(argv, argv + argc);
    discovery::host_probes(arguments);
    const bool is_runner = arguments.size() == 3 && arguments[1] == os::runner_request;
    const bool is_worker = arguments.size() == 4 && arguments[1] == os::worker_request;
    if (arguments.size() == 2 && arguments[1] == os::jobs_request) {
        answer_jobs_request();
        std::_Exit(0);
    }
    if (!is_runner && !is_worker) {
        return;
    }
    try {
        os::enter_background();
        const std::string folder(arguments[2]);
        is_runner ? jobs::run_runner(folder)
                  : jobs::run_worker(folder, text::integer<std::int64_t>(arguments[3]).value_or(0));
    } catch (const std::exception&) {
        // The runner will find this process dead, and update its job.
        std::_Exit(1);
    }
    std::_Exit(0);
}

}  // namespace berth
