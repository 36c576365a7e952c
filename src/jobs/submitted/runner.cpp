#include "jobs/submitted/runner.hpp"

#include "jobs/submitted/changes.hpp"
#include "os/files.hpp"
#include "os/notifier.hpp"

#include <array>
#include <set>

namespace berth::jobs {
namespace {

using namespace std::chrono_literals;

/// How many places a user's jobs take in the lease queue: for one need, and in total. Above the
/// total, each further need still gets one place, because its device may be free.
constexpr std::int64_t places_for_a_need = 4;
constexpr std::int64_t places_in_all = 16;
constexpr std::int64_t most_places = 64;

/// Also poll, because a killed worker sends no notification.
constexpr auto check_interval = 1s;
constexpr auto idle_time = 1s;

struct Unfinished {
    std::int64_t id;
    std::string need;
    std::int64_t waiting;
    std::optional<std::int64_t> at_once;
    std::int64_t workers;
    std::int64_t queued;    ///< Workers that have no lease yet.
    std::int64_t starting;  ///< Queued workers that have no place in the lease queue yet.
    bool has_dependencies;
};

bool has_a_place(std::int64_t taken_by_need, std::int64_t all_taken) {
    return taken_by_need < places_for_a_need &&
           all_taken < (taken_by_need == 0 ? most_places : places_in_all);
}

class Runner {
public:
    explicit Runner(const std::string& folder) : store_(folder) {
        os::remove_file(store_.notifier_path());
        notifier_.emplace(store_.notifier_path());
    }

    void run() {
        os::Deadline busy_until = os::Clock::now();
        // Exit if the user has removed the store. A new store gets a new runner.
        while (notifier_->is_reachable()) {
            notifier_->take();
            try {
                recover(store_);
                if (store_.has_unfinished_jobs()) {
                    busy_until = os::Clock::now() + idle_time;
                    start_workers();
                } else if (os::Clock::now() >= busy_until && leave_if_idle()) {
                    return;
                }
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
                // The disk is full, or no process can be started. The jobs stay stored.
            }
            os::wait_for_any(std::array{notifier_->waitable()}, os::Clock::now() + check_interval);
        }
    }

private:
    /// Releases the runner's lock inside a transaction, so that the next `submit` sees no runner
    /// and starts one.
    bool leave_if_idle() {
        const os::Transaction transaction(store_.database, os::Transaction::Kind::write);
        if (store_.has_unfinished_jobs()) {
            return false;
        }
        notifier_.reset();
        os::drop_inherited_locks();
        return true;
    }

    std::vector<Unfinished> unfinished() {
        std::vector<Unfinished> found;
        os::Rows rows = store_.database.query(R"(
            SELECT submissions.id, need_digest, waiting, at_once, workers, queued, starting,
                EXISTS (SELECT 1 FROM dependencies WHERE submission = submissions.id)
            FROM totals INDEXED BY unfinished
            JOIN submissions ON submissions.id = totals.submission
            LEFT JOIN (SELECT submission, count(*) AS workers, sum(state != 'running') AS queued,
                           sum(state = 'starting') AS starting
                       FROM workers GROUP BY submission) USING (submission)
            WHERE waiting + running > 0 AND waiting > 0 AND NOT is_sent
            ORDER BY totals.submission)");
        while (rows.next()) {
            const auto count = [&](int column) { return rows.integer(column).value_or(0); };
            found.push_back({count(0), rows.text(1).value_or(""), count(2), rows.integer(3),
                             count(4), count(5), count(6), count(7) != 0});
        }
        return found;
    }

    /// Returns whether the submission's jobs may start. Cancels them if a dependency has failed.
    bool has_its_prerequisites(const Unfinished& submission) {
        const Prerequisites others =
            submission.has_dependencies ? prerequisites_of(store_, submission.id) : Prerequisites{};
        if (others.unsuccessful) {
            drop_waiting(store_, {submission.id}, JobState::cancelled,
                         comes_after_failure(*others.unsuccessful));
        }
        return !others.unsuccessful && !others.unfinished;
    }

    void start_workers() {
        os::Transaction transaction(store_.database, os::Transaction::Kind::write);
        const std::vector<Unfinished> all = unfinished();
        std::int64_t all_taken = 0;
        std::map<std::string, std::int64_t> places_taken;
        for (const Unfinished& submission : all) {
            all_taken += submission.queued;
            places_taken[submission.need] += submission.queued;
        }
        // Submissions with the same need enter the lease queue in submission order.
        std::set<std::string> held_up;
        for (const Unfinished& submission : all) {
            if (!has_its_prerequisites(submission) || held_up.contains(submission.need)) {
                continue;
            }
            const std::int64_t wanted =
                std::min(submission.waiting - submission.queued,
                         submission.at_once.value_or(INT32_MAX) - submission.workers);
            std::int64_t& taken = places_taken[submission.need];
            for (std::int64_t left = wanted; left > 0 && has_a_place(taken, all_taken); --left) {
                start_worker(submission.id);
                ++taken;
                ++all_taken;
            }
            if (wanted > 0 || submission.starting > 0) {
                held_up.insert(submission.need);
            }
        }
        transaction.commit();
    }

    void start_worker(std::int64_t submission) {
        os::Database& database = store_.database;
        os::Environment variables;
        for (os::Rows rows =
                 database.query("SELECT variables FROM submissions WHERE id = ?", submission);
             rows.next();) {
            variables = unpack_variables(rows.text(0).value_or(""));
        }
        database.change("INSERT INTO workers (submission) VALUES (?)", submission);
        const std::int64_t id = database.integer("SELECT last_insert_rowid()").value_or(0);
        // The worker inherits its lock, so it never looks dead while it starts up.
        if (const os::NumberedLocks its_own(store_.locks_path()); its_own.try_lock(id)) {
            const int pid = os::start_in_background(
                os::own_program(),
                {std::string(os::worker_request), store_.folder, std::to_string(id)}, variables,
                its_own);
            database.change("UPDATE workers SET pid = ? WHERE id = ?", pid, id);
        }
    }

    JobStore store_;
    std::optional<os::Notifier> notifier_;
};

}  // namespace

void run_runner(const std::string& folder) {
    Runner(folder).run();
}

}  // namespace berth::jobs
