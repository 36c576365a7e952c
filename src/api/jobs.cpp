#include <berth/jobs.hpp>

#include "api/options.hpp"
#include "api/run.hpp"
#include "core/device.hpp"
#include "discovery/helper.hpp"
#include "jobs/here.hpp"
#include "jobs/submitted/changes.hpp"
#include "jobs/submitted/logout.hpp"
#include "jobs/submitted/runner.hpp"
#include "jobs/sweep.hpp"
#include "leases/demand.hpp"
#include "leases/prober.hpp"
#include "os/files.hpp"
#include "os/lock_files.hpp"
#include "os/process_tree.hpp"
#include "support/format.hpp"

#include <cstdlib>
#include <thread>
#include <utility>

namespace berth {
namespace {

using namespace std::chrono_literals;
using jobs::JobStore;
using jobs::Selection;

constexpr std::size_t max_label_size = 200;

// What list_jobs() calls recent.
constexpr std::int64_t recent_submissions = 20;
constexpr std::size_t recent_jobs = 1000;
constexpr std::chrono::milliseconds recent_time = std::chrono::days(7);

constexpr std::size_t log_piece_size = std::size_t{1} << 20U;

/// The store, in which every call first settles what a reboot or a kill has left.
class OpenStore : public JobStore {
public:
    explicit OpenStore(const Options& options)
        : JobStore(default_folder()), program_(options.program) {
        resume();
    }

    /// On a full disk the jobs can still be read, and `clean` can still make room.
    void resume() {
        try {
            jobs::recover(*this);
            ensure_runner(program_);
        } catch (const Error& error) {
            trouble_ = text::concat("the waiting jobs cannot be resumed: ", error.what());
        }
    }

    template <class Read>
    auto read(const Read& work) {
        const os::Transaction snapshot(database, os::Transaction::Kind::read);
        return work();
    }

    Selection select(const std::vector<std::string>& names) {
        return read([&] { return jobs::select_named(*this, names); });
    }

    JobList with_trouble(JobList list) const {
        if (!trouble_.empty()) {
            list.hints.push_back(trouble_);
        }
        return list;
    }

    JobList list(const Selection& selection, const jobs::ListLimits& limits = {}) {
        return with_trouble(read([&] { return jobs::list_selected(*this, selection, limits); }));
    }

    void note_if_doomed(std::int64_t submission, JobList& list) {
        if (const auto other = jobs::prerequisites_of(*this, submission).unsuccessful) {
            list.hints.push_back(
                text::format("{0} will be cancelled, since {1} did not succeed; `berth retry {1} "
                             "{0}` tries both",
                             submission, jobs::to_string(*other)));
        }
    }

private:
    std::optional<std::string> program_;
    std::string trouble_;
};

/// Pauses that grow, for a loop that looks at the store.
class Patience {
public:
    Patience(OpenStore& store, std::stop_token stop) : store_(store), stop_(std::move(stop)) {}

    void pause() {
        if (stop_.stop_requested()) {
            throw Error(ErrorCode::cancelled, "the wait for the jobs was stopped");
        }
        const auto waited = os::Clock::now() - start_;
        std::this_thread::sleep_for(std::clamp<os::Clock::duration>(waited / 50, 2ms, 200ms));
        if (os::Clock::now() >= next_check_) {
            next_check_ = os::Clock::now() + 500ms;
            store_.resume();
        }
    }

private:
    OpenStore& store_;
    std::stop_token stop_;
    os::Deadline start_ = os::Clock::now();
    os::Deadline next_check_ = start_;
};

void validate_submission(const Requirement& need, const Job& job, const Sweep& sweep,
                         const Options& options) {
    validate_job(need, job, options);
    const auto refuse = [](const std::string& problem, const std::string& hint = "") {
        throw Error(ErrorCode::invalid_argument, problem, hint);
    };
    if (!reads_this_machine(options) || !options.nodes.empty() ||
        need.location == Location::network || !job.image.empty()) {
        refuse("jobs can only be submitted to this machine",
               "`berth run` sends a job to another node");
    }
    if (job.command.empty() && !need.model) {
        refuse("the command is missing",
               "put it after --, as in `berth submit --vram auto -- python train.py`");
    }
    if (!job.reserve.adopt.empty()) {
        refuse("a submitted job adopts no process");
    }
    const std::string& label = job.reserve.label;
    if (jobs::parse_job_id(label)) {
        refuse("a label cannot read like a job's id", "begin it with a letter");
    }
    if (label.size() > max_label_size) {
        refuse(text::format("a label has {} bytes at most", max_label_size));
    }
    if (sweep.at_once.value_or(1) < 1 || sweep.retries < 0) {
        refuse("at_once must be at least 1, and retries at least 0");
    }
    jobs::count_jobs(sweep.each);
}

struct Prospects {
    Bytes largest_gpu{};  ///< Under `--vram auto`.
    std::vector<std::string> hints{};
};

/// Throws Unsatisfied for a need that can never be met.
Prospects check_machine(const Requirement& need, const Job& job, const Options& options) {
    const leases::Prober prober(need, options, false);
    const Inventory inventory = prober.probe(0, false);
    Prospects prospects;
    std::vector<std::string>& hints = prospects.hints;
    const auto fault = std::ranges::find(inventory.diagnostics, Level::error, &Diagnostic::level);
    try {
        if (job.auto_vram) {
            prospects.largest_gpu = jobs::largest_gpu_for(need, inventory);
        } else {
            leases::demand_of(need, job.reserve.exclusive, inventory);
        }
    } catch (const Unsatisfied&) {
        if (fault == inventory.diagnostics.end()) {
            throw;
        }
        hints.push_back("the jobs cannot start now: " + fault->message);
    }
    const auto lists_processes = [](const Device& each) { return is_gpu(each) && each.processes; };
    if (job.auto_vram && hints.empty() &&
        (std::ranges::none_of(inventory.devices, lists_processes) ||
         os::own_pid_namespace().empty())) {
        hints.emplace_back(
            "the driver does not tell how much GPU memory a process uses, so --vram auto takes "
            "whole GPUs");
    }
    if (os::variable("BERTH_LEASE")) {
        hints.emplace_back(
            "submitted from within a lease, the jobs see only that lease's GPUs; unset "
            "CUDA_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES to let them use any");
    }
    const std::string account = os::own_account();
    if (auto warning = jobs::logout_warning(
            os::Machine::live(),
            os::account_name(account).value_or(os::variable("USER").value_or(account)))) {
        hints.push_back(std::move(*warning));
    }
    return prospects;
}

/// Likely mistakes. They are not refused, since an earlier job may yet build the program.
std::vector<std::string> doubts_about(const std::vector<std::string>& command, const Sweep& sweep) {
    std::vector<std::string> doubts;
    for (const Parameter& parameter : sweep.each) {
        const std::string placeholder = "{" + parameter.name + "}";
        const auto has_it = [&](const std::string& word) {
            return text::contains(word, placeholder);
        };
        if (std::ranges::none_of(command, has_it)) {
            doubts.push_back(placeholder + " is not in the command, so its values change nothing");
        }
    }
    const std::string program = command.empty() ? "" : command.front();
    const bool is_found = text::contains(program, "/")
                              ? os::kind_of(program) != os::FileKind::missing
                              : os::Machine::live().find_program(program).has_value();
    if (!is_found && !program.empty() && !text::contains(program, "{")) {
        doubts.push_back(
            text::format("there is no program '{}' now, and no shell reads the command",
                         text::excerpt(program)));
    }
    return doubts;
}

void require_names(const std::vector<std::string>& names) {
    if (names.empty()) {
        throw Error(ErrorCode::invalid_argument, "no job is named",
                    "give a submission (12), a job (12.3) or a label");
    }
}

}  // namespace

JobList submit(const Requirement& need, const Job& job, const Sweep& sweep,
               const Options& options) {
    os::require_background_jobs();
    validate_submission(need, job, sweep, options);
    Options waking = options;
    waking.wake = wakes_for(need, options);
    Prospects prospects = check_machine(need, job, waking);
    OpenStore store(options);
    const std::int64_t id =
        jobs::add_submission(store, need, job, sweep, waking, prospects.largest_gpu);
    store.resume();
    store.wake_runner();
    JobList list = store.list({{id}}, {.most_of_a_state = sweep.most_returned});
    std::ranges::move(prospects.hints, std::back_inserter(list.hints));
    std::ranges::move(doubts_about(job.command, sweep), std::back_inserter(list.hints));
    store.note_if_doomed(id, list);
    return list;
}

JobList list_jobs(const JobQuery& query, const Options& options) {
    if (query.names.empty() && !JobStore::exists_in(JobStore::default_folder())) {
        return {};
    }
    OpenStore store(options);
    jobs::ListLimits limits{query.state, query.most_of_a_state};
    if (!query.names.empty()) {
        return store.list(store.select(query.names), limits);
    }
    if (query.all) {
        return store.list(jobs::select_recent(store, INT64_MAX, 0), limits);
    }
    limits.most_finished = recent_jobs;
    return store.list(jobs::select_recent(store, recent_submissions,
                                          jobs::milliseconds_now() - recent_time.count()),
                      limits);
}

JobList wait_for_jobs(const std::vector<std::string>& names, const WaitOptions& how,
                      const Options& options) {
    OpenStore store(options);
    const Selection selection =
        names.empty() ? jobs::select_recent(store, 1, 0) : store.select(names);
    std::optional<std::size_t> size;
    for (Patience patience(store, how.stop);; patience.pause()) {
        JobList finished;
        const Submission sum = store.read([&] {
            Submission now = jobs::count_selected(store, selection);
            finished = now.unfinished() == 0 ? jobs::list_selected(store, selection) : JobList{};
            return now;
        });
        if (std::exchange(size, sum.size) > sum.size) {
            throw Error(ErrorCode::system,
                        "some of the jobs were cleaned away during the wait, with their results");
        }
        if (how.on_progress) {
            how.on_progress(sum);
        }
        if (sum.unfinished() == 0) {
            return store.with_trouble(std::move(finished));
        }
    }
}

JobList cancel_jobs(const std::vector<std::string>& names, const Options& options) {
    require_names(names);
    OpenStore store(options);
    const Selection selection = store.select(names);
    jobs::cancel(store, selection);
    store.wake_runner();
    os::Deadline remind_at = os::Clock::now() + 1s;
    for (Patience patience(store, {});
         store.read([&] { return jobs::count_selected(store, selection); })
             .count(JobState::running) != 0;
         patience.pause()) {
        if (os::Clock::now() >= remind_at) {
            remind_at += 1s;
            jobs::cancel(store, selection);
        }
    }
    return store.list(selection);
}

JobList retry_jobs(const std::vector<std::string>& names, const Options& options) {
    require_names(names);
    OpenStore store(options);
    const Selection selection = store.select(names);
    JobList again = jobs::retry(store, selection);
    for (const jobs::JobId& id : selection) {
        store.note_if_doomed(id.submission, again);
    }
    store.resume();
    store.wake_runner();
    return store.with_trouble(std::move(again));
}

JobList clean_jobs(std::chrono::milliseconds older_than, const Options& options) {
    if (!JobStore::exists_in(JobStore::default_folder())) {
        return {};
    }
    OpenStore store(options);
    return jobs::clean(store, older_than);
}

void read_logs(const std::string& name,
               const std::function<void(const JobRecord&, std::string_view)>& take,
               const LogOptions& how, const Options& options) {
    OpenStore store(options);
    for (const JobRecord& job : store.list(store.select({name})).jobs) {
        const jobs::JobId id = jobs::parse_job_id(job.id).value_or(jobs::JobId{});
        const std::string path = store.log_of(id.submission, id.number.value_or(0));
        std::uint64_t offset = 0;
        for (Patience patience(store, how.stop);; patience.pause()) {
            // Asked first, so that the job's last words are read.
            const bool may_grow = how.follow && jobs::count_selected(store, {id}).unfinished() != 0;
            for (std::string piece;
                 !(piece = os::read_part(path, offset, log_piece_size)).empty();) {
                offset += piece.size();
                take(job, piece);
            }
            if (!may_grow) {
                break;
            }
        }
    }
}

void host_probes(int argc, const char* const* argv) {
    const std::vector<std::string_view> arguments(argv, argv + argc);
    discovery::host_probes(arguments);
    const bool is_runner = arguments.size() == 3 && arguments[1] == os::runner_request;
    const bool is_worker = arguments.size() == 4 && arguments[1] == os::worker_request;
    if (!is_runner && !is_worker) {
        return;
    }
    try {
        os::enter_background();
        const std::string folder(arguments[2]);
        is_runner ? jobs::run_runner(folder)
                  : jobs::run_worker(folder, text::integer<std::int64_t>(arguments[3]).value_or(0));
    } catch (const std::exception&) {
        // The next runner finds it gone, and settles its job.
        std::_Exit(1);
    }
    std::_Exit(0);
}

}  // namespace berth
