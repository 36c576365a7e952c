// A worker marks its job as running, and flushes that to disk, before it starts the command. No
// other process changes the state unless the worker has died. So each attempt runs only once.
#include "core/device.hpp"
#include "jobs/submitted/changes.hpp"
#include "jobs/submitted/outcome.hpp"
#include "jobs/submitted/runner.hpp"
#include "jobs/submitted/settings.hpp"
#include "jobs/sweep.hpp"
#include "leases/holding.hpp"
#include "leases/request.hpp"
#include "os/files.hpp"
#include "os/foreground.hpp"
#include "support/text.hpp"

#include <cstdio>
#include <mutex>
#include <thread>

namespace berth::jobs {
namespace {

using namespace std::chrono_literals;
using Kind = os::Transaction::Kind;

/// While nobody else is waiting, short jobs reuse one lease for this long. Requesting a new lease
/// would take longer than such a job.
constexpr auto longest_reuse = 1s;
constexpr auto queue_check_interval = 100ms;

/// If waiting jobs differ in size, a worker chooses among this many of the first ones.
constexpr std::int64_t jobs_considered = 16;

constexpr auto pause_after_failure = 2s;
constexpr auto runner_check_interval = 5s;
constexpr std::size_t output_searched = 65536;

/// Under a visibility mask, "cuda:0" could mean a different card to whoever reads it later.
std::string name_for_any_shell(Device device) {
    if (os::variable("CUDA_VISIBLE_DEVICES") || os::variable("ROCR_VISIBLE_DEVICES") ||
        os::variable("HIP_VISIBLE_DEVICES")) {
        device.ordinals.clear();
    }
    return short_name(device);
}

struct WaitingJob {
    std::int64_t number;
    Values parameters;
    History history;
    Size size;  ///< The size that `--vram auto` gives the job.
};

class Worker {
public:
    Worker(const std::string& folder, std::int64_t id)
        : store_(folder), database_(store_.database), id_(id) {}

    void run() {
        os::on_wake([this] { handle_wake_up(); });
        if (!load()) {
            return;
        }
        os::start_thread([this] { keep_runner_alive(); });
        try {
            os::enter_folder(folder_, umask_);
            os::apply_limits(limits_);
            settings_ = settings_from_json(settings_json_);
            if (std::optional<Lease> lease = reserve()) {
                run_jobs(*lease);
            }
        } catch (const Error& error) {
            give_up(error);
        }
        const std::scoped_lock lock(mutex_);
        database_.change("DELETE FROM workers WHERE id = ? AND number IS NULL", id_);
        store_.wake_runner();
        store_.ensure_runner({});
    }

private:
    /// Returns false if the runner failed to store this worker.
    bool load() {
        const std::scoped_lock lock(mutex_);
        const os::Transaction write_lock(database_, Kind::write);
        os::Rows rows = database_.query(
            "SELECT submission, label, command, parameter_names, retries, settings, folder,"
            " umask, limits, largest_gpu, id_at_sender"
            " FROM workers JOIN submissions ON submissions.id = submission WHERE workers.id = ?",
            id_);
        if (!rows.next()) {
            return false;
        }
        submission_ = rows.integer(0).value_or(0);
        label_ = rows.text(1).value_or("");
        command_ = unpack(rows.text(2).value_or(""));
        names_ = unpack(rows.text(3).value_or(""));
        retries_ = rows.integer(4).value_or(0);
        settings_json_ = rows.text(5).value_or("");
        folder_ = rows.text(6).value_or("");
        umask_ = static_cast<int>(rows.integer(7).value_or(077));
        limits_ = rows.text(8).value_or("");
        largest_gpu_ = size_in(rows, 9).value_or(Bytes{});
        id_at_sender_ = rows.integer(10).value_or(submission_);
        return true;
    }

    [[noreturn]] void keep_runner_alive() {
        for (;;) {
            std::this_thread::sleep_for(runner_check_interval);
            try {
                const std::scoped_lock lock(mutex_);
                store_.ensure_runner({});
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is tried again
            }
        }
    }

    /// Runs on its own thread when a job was cancelled or a new peak was stored.
    void handle_wake_up() {
        std::optional<Monitor> cancelled;
        try {
            const std::scoped_lock lock(mutex_);
            // The sender may still be in its transaction. Taking the write lock waits for that to
            // end.
            const os::Transaction write_lock(database_, Kind::write);
            if (monitor_ && is_cancelled()) {
                cancelled = monitor_;
            } else if (is_queued_ && !is_needed()) {
                stop_.request_stop();
            }
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): `cancel` asks again
        }
        if (cancelled) {
            cancelled->cancel();
        }
    }

    bool is_cancelled() {
        return database_
            .integer(
                "SELECT cancelled_at FROM jobs JOIN workers USING (submission, number)"
                " WHERE id = ?",
                id_)
            .has_value();
    }

    std::vector<WaitingJob> first_waiting() {
        const bool learns = settings_.job.auto_vram;
        const Sizes sizes = learns ? store_.sizes_of(folder_, command_) : Sizes({});
        std::vector<WaitingJob> jobs;
        os::Rows rows = database_.query(
            "SELECT number, parameter_values, failures, memory_failures, too_little_vram"
            " FROM jobs INDEXED BY jobs_by_state"
            " WHERE submission = ? AND state = 'waiting' ORDER BY number LIMIT ?",
            submission_, is_queued_ || learns ? jobs_considered : 1);
        while (rows.next()) {
            Values parameters = name_values(names_, rows.text(1).value_or(""));
            const Shortage shortage{rows.integer(3).value_or(0),
                                    size_in(rows, 4).value_or(Bytes{})};
            const Size size = size_to_ask(sizes.peak_for(parameters), shortage, largest_gpu_);
            jobs.push_back({rows.integer(0).value_or(0),
                            std::move(parameters),
                            {rows.integer(2).value_or(0), shortage},
                            size});
        }
        return jobs;
    }

    /// The waiting jobs for which no earlier worker is already requesting a lease.
    std::vector<WaitingJob> unserved() {
        std::vector<WaitingJob> jobs = first_waiting();
        os::Rows others = database_.query(
            "SELECT vram, is_whole FROM workers"
            " WHERE submission = ? AND id < ? AND state != 'running'",
            submission_, id_);
        while (others.next()) {
            // A worker that has not chosen yet will take the first job.
            const Size theirs{size_in(others, 0).value_or(Bytes{}), others.integer(1) != 0};
            const auto served = others.integer(0)
                                    ? std::ranges::find(jobs, theirs, &WaitingJob::size)
                                    : jobs.begin();
            if (served != jobs.end()) {
                jobs.erase(served);
            }
        }
        return jobs;
    }

    bool is_needed() { return std::ranges::count(unserved(), size_, &WaitingJob::size) != 0; }

    std::optional<Lease> reserve() {
        {
            const std::scoped_lock lock(mutex_);
            os::Transaction transaction(database_, Kind::write);
            is_queued_ = true;
            const std::vector<WaitingJob> jobs = unserved();
            if (jobs.empty()) {
                return std::nullopt;
            }
            size_ = jobs.front().size;
            database_.change("UPDATE workers SET vram = ?, is_whole = ? WHERE id = ?", size_.bytes,
                             std::int64_t{size_.is_whole ? 1 : 0}, id_);
            transaction.commit();
        }
        ReserveOptions how = settings_.job.reserve;
        how.stop = stop_.get_token();
        how.label = label_;
        how.command = command_.empty() ? settings_.need.model->reference() : command_.front();
        how.on_wait = [this](const std::string& reason) { note_wait(reason, "queued"); };
        const auto acquire = [&](const Requirement& need, bool exclusive) {
            how.exclusive = exclusive;
            return leases::acquire(need, how, leases::Prober(need, settings_.options, false),
                                   std::to_string(submission_));
        };
        leased_size_ = size_;
        return settings_.job.auto_vram ? reserve_sized(settings_.need, leased_size_, acquire)
                                       : acquire(settings_.need, how.exclusive);
    }

    void note_wait(std::string_view reason, std::string_view state) {
        const std::scoped_lock lock(mutex_);
        os::Transaction transaction(database_, Kind::write);
        database_.change("UPDATE workers SET state = ? WHERE id = ?", state, id_);
        // Leave out the number of jobs ahead, which would soon be out of date.
        const bool counts_jobs = reason.ends_with("ahead in the queue");
        database_.change("UPDATE totals SET waits_for = ? WHERE submission = ?",
                         counts_jobs ? reason.substr(0, reason.rfind(';')) : reason, submission_);
        transaction.commit();
        store_.wake_runner();
    }

    /// If the submission itself is at fault, its waiting jobs fail. After any other error they keep
    /// waiting: the machine could meet their need at `submit`, so the driver may recover.
    void give_up(const Error& error) {
        const ErrorCode code = error.code();
        if (code == ErrorCode::cancelled) {
            return;
        }
        const bool may_pass = (code == ErrorCode::system || code == ErrorCode::network ||
                               code == ErrorCode::unsatisfied) &&
                              os::kind_of(folder_) == os::FileKind::folder;
        if (may_pass) {
            note_wait(error.what(), "paused");
            std::this_thread::sleep_for(pause_after_failure);
            return;
        }
        const std::scoped_lock lock(mutex_);
        os::Transaction transaction(database_, Kind::write);
        drop_waiting(store_, {submission_}, JobState::failed, error.what());
        wake_workers(store_, submission_);
        transaction.commit();
    }

    void run_jobs(Lease& lease) {
        // The lease's messages, which `run` would print, go into each job's log.
        std::vector<std::string> messages;
        Job job = settings_.job;
        job.on_message = [&](const std::string& message) { messages.push_back(message); };
        LeasedRun leased(job, lease, settings_.options);
        const os::Deadline granted = os::Clock::now();
        std::optional<WaitingJob> next = in_transaction([&] { return claim(lease); });
        store_.wake_runner();
        while (next) {
            const WaitingJob current = std::move(*next);
            std::ranges::for_each(messages, say);
            const LeasedRun::Attempt attempt =
                leased.run({.command = fill_in(command_, current.parameters),
                            .submitted_as = to_string({submission_, current.number}),
                            .id_at_sender = to_string({id_at_sender_, current.number})},
                           *monitor_);
            if (!attempt.result.problem.empty()) {
                say(attempt.result.problem);
            }
            const bool goes_on = os::Clock::now() < granted + longest_reuse &&
                                 !os::was_asked_to_end() && !others_wait();
            next = record_until_stored(
                current, attempt, [&] { return goes_on ? claim(lease) : std::nullopt; }, lease);
        }
    }

    static void say(const std::string& message) {
        static_cast<void>(
            std::fputs(text::concat("berth: ", text::printable(message), "\n").c_str(), stderr));
    }

    bool others_wait() {
        if (os::Clock::now() < next_queue_check_) {
            return false;
        }
        next_queue_check_ = os::Clock::now() + queue_check_interval;
        return std::ranges::any_of(leases::Store().read(), [&](const leases::Record& each) {
            return !each.holds() &&
                   (each.job != std::to_string(submission_) || each.account != os::own_account());
        });
    }

    template <class Work>
    std::optional<WaitingJob> in_transaction(const Work& work) {
        const std::scoped_lock lock(mutex_);
        os::Transaction transaction(database_, Kind::durable);
        std::optional<WaitingJob> claimed = work();
        transaction.commit();
        monitor_.reset();
        if (claimed) {
            monitor_.emplace(
                settings_.job, settings_.options,
                Monitor::Listener{say, [this](const Measurements& now) { note_peaks(now); }});
        }
        return claimed;
    }

    /// Takes the first waiting job that the lease is sized for.
    std::optional<WaitingJob> claim(Lease& lease) {
        is_queued_ = false;
        const std::vector<WaitingJob> jobs = first_waiting();
        const auto job = std::ranges::find(jobs, size_, &WaitingJob::size);
        if (job == jobs.end()) {
            return std::nullopt;
        }
        os::make_private_folder(store_.logs_of(submission_));
        log_start_ = os::redirect_output(store_.log_of(submission_, job->number));
        std::vector<std::string> ids;
        std::vector<std::string> names;
        for (const Device& device : lease.devices()) {
            ids.push_back(device.id);
            names.push_back(name_for_any_shell(device));
        }
        database_.change(
            "UPDATE jobs SET state = 'running', attempts = attempts + 1, reason = NULL,"
            " exit_status = NULL, devices = ?, device_names = ?, reserved_vram = ?,"
            " peak_vram = NULL, peak_ram = NULL, started_at = ?, ended_at = NULL,"
            " last_line = NULL"
            " WHERE submission = ? AND number = ?",
            pack(ids), pack(names), reserved_vram(lease), milliseconds_now(), submission_,
            job->number);
        leases::Store leases;
        leases.prepare();
        std::optional<std::int64_t> deadline;
        if (const auto limit = settings_.job.time_limit) {
            deadline = milliseconds_now() + std::min<std::int64_t>(limit->count(), INT64_MAX / 2);
        }
        database_.change(
            "UPDATE workers SET state = 'running', number = ?, lease = ?, deadline = ? WHERE id = "
            "?",
            job->number, leases.record_path(lease.id()), deadline, id_);
        // Wake the other workers, so that those with no job left can leave the lease queue.
        if (database_.integer("SELECT waiting FROM totals WHERE submission = ?", submission_) <
            jobs_considered) {
            wake_workers(store_, submission_);
        }
        return *job;
    }

    void note_peaks(const Measurements& now) {
        try {
            const std::scoped_lock lock(mutex_);
            os::Transaction transaction(database_, Kind::write);
            database_.change(
                "UPDATE jobs SET peak_vram = ?, peak_ram = ?"
                " WHERE (submission, number) = (SELECT submission, number FROM workers"
                " WHERE id = ?)",
                now.peak_vram, now.peak_ram, id_);
            transaction.commit();
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): stored again at the job's end
        }
    }

    /// Records a job's result and claims the next job in one transaction. If the disk is full, it
    /// retries until the result is stored.
    template <class Claim>
    std::optional<WaitingJob> record_until_stored(const WaitingJob& job,
                                                  const LeasedRun::Attempt& attempt,
                                                  const Claim& claim_next, Lease& lease) {
        const std::int64_t ended_at = milliseconds_now();
        const std::string output = attempt.result.status == 0
                                       ? ""
                                       : os::read_part(store_.log_of(submission_, job.number),
                                                       log_start_, output_searched, true);
        for (bool is_first_try = true;; is_first_try = false) {
            try {
                return in_transaction([&] {
                    record(job, attempt, output, ended_at);
                    return is_first_try ? claim_next() : std::nullopt;
                });
            } catch (const Error&) {
                lease.release();
                std::this_thread::sleep_for(is_first_try ? 0s : pause_after_failure);
            }
        }
    }

    void record(const WaitingJob& job, const LeasedRun::Attempt& attempt, const std::string& output,
                std::int64_t ended_at) {
        const JobResult& result = attempt.result;
        const Outcome outcome = outcome_of(attempt, output, job.history,
                                           {settings_.job, retries_, leased_size_, largest_gpu_,
                                            is_cancelled(), os::was_asked_to_end()});
        const History& history = outcome.history;
        database_.change(
            "UPDATE jobs SET state = ?, reason = ?, exit_status = ?, failures = ?,"
            " memory_failures = ?, too_little_vram = ?, peak_vram = ?, peak_ram = ?,"
            " ended_at = ?, last_line = ?, cancelled_at = NULL"
            " WHERE submission = ? AND number = ?",
            outcome.state, outcome.reason, result.status, history.failures, history.shortage.times,
            history.shortage.too_little, result.peak_vram_bytes, result.peak_ram_bytes, ended_at,
            result.problem.empty() ? last_line_of(output) : std::nullopt, submission_, job.number);
        database_.change("UPDATE workers SET number = NULL WHERE id = ?", id_);
        if (outcome.state == JobState::succeeded && result.peak_vram_bytes > Bytes{}) {
            store_.note_peak(folder_, command_, {job.parameters, *result.peak_vram_bytes});
        }
        if (settings_.job.auto_vram) {
            wake_workers(store_, submission_);
        }
    }

    std::mutex mutex_;  ///< For the store, and for what handle_wake_up() reads.
    JobStore store_;
    os::Database& database_;
    const std::int64_t id_;

    std::int64_t submission_ = 0;
    std::int64_t id_at_sender_ = 0;
    std::string label_;
    std::vector<std::string> command_;
    std::vector<std::string> names_;
    std::int64_t retries_ = 0;
    std::string settings_json_;
    std::string folder_;
    int umask_ = 0;
    std::string limits_;
    Bytes largest_gpu_;
    StoredSettings settings_;

    Size size_;         ///< The size of the jobs that this worker runs.
    Size leased_size_;  ///< Equal to `size_`, unless no GPU is that large.
    bool is_queued_ = false;
    std::stop_source stop_;
    std::optional<Monitor> monitor_;
    std::uint64_t log_start_ = 0;
    os::Deadline next_queue_check_{};
};

}  // namespace

void run_worker(const std::string& folder, std::int64_t id) {
    // Never destroyed, since its threads run until the process ends.
    static Worker& worker = *new Worker(folder, id);
    worker.run();
}

}  // namespace berth::jobs
