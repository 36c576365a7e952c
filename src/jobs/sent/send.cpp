#include "jobs/sent/send.hpp"

#include "jobs/sent/batches.hpp"
#include "jobs/sent/dependencies.hpp"
#include "jobs/sent/follow.hpp"
#include "jobs/sent/logs.hpp"
#include "jobs/sent/threads.hpp"
#include "jobs/submitted/changes.hpp"
#include "jobs/submitted/settings.hpp"
#include "jobs/sweep.hpp"
#include "leases/demand.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <thread>

namespace berth::jobs {
namespace {

/// Sender locks are numbered above all worker locks.
constexpr std::int64_t first_sender_lock = std::int64_t{1} << 48U;
constexpr auto longest_wait_for_sender = std::chrono::minutes(5);

/// What a retry changes in a job's row.
constexpr std::string_view result_columns =
    "state, reason, exit_status, cancelled_at, started_at, ended_at, last_line, batch, task, node,"
    " earlier_attempts, log_cursor, has_whole_log";

/// Identical `submit` commands have the same fingerprint.
std::int64_t fingerprint_of(const Requirement& need, const Job& job, const Sweep& sweep,
                            const Options& options) {
    std::string all =
        pack({settings_to_json(need, job, {}), job.reserve.label, pack(job.command),
              os::working_folder().value_or(""), pack(options.nodes), pack(sweep.after),
              text::format("{} {}", sweep.at_once.value_or(0), sweep.retries)});
    for (const Parameter& parameter : sweep.each) {
        all += pack({parameter.name, pack(parameter.values)});
    }
    return first_sender_lock + text::integer<std::int64_t>(leases::digest_of(all), 16).value_or(0);
}

void take_lock(const os::NumberedLocks& locks, std::int64_t number) {
    const os::Deadline give_up = os::Clock::now() + longest_wait_for_sender;
    while (!locks.try_lock(number)) {
        if (os::Clock::now() >= give_up) {
            throw Error(ErrorCode::timed_out, "another berth is still sending the same jobs");
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
}

class Sender {
public:
    Sender(JobStore& store, std::vector<std::string>& hints)
        : store_(store), database_(store.database), hints_(hints), locks_(store.locks_path()) {}

    /// Returns the submission's id.
    std::int64_t send_new(const Requirement& need, const Job& job, const Sweep& sweep,
                          const Options& options) {
        const std::int64_t fingerprint = fingerprint_of(need, job, sweep, options);
        take_lock(locks_, fingerprint);
        if (const auto cut_off = database_.integer(
                "SELECT id FROM submissions WHERE is_incomplete AND fingerprint = ?",
                fingerprint)) {
            id_ = *cut_off;
            resume(options.timeout);
            return id_;
        }
        const Selection after = select_named(store_, sweep.after);
        catch_up(after, options.timeout);
        const RemoteDependencies earlier = find_remote_dependencies(store_, after);
        const std::vector<NumberedValues> jobs = combinations_of(sweep.each);
        const SweepPlan plan(need, with_hints(job), options, earlier.site, jobs.size());
        // Store sizes instead of the model, because its file may be gone by the time of a retry.
        const Requirement sizes = need.model ? plan.destinations().front().choice.need : need;

        os::Transaction transaction(database_, os::Transaction::Kind::durable);
        id_ = add_submission(store_, {sizes, job, sweep, options, jobs});
        database_.change(
            "UPDATE submissions SET nodes = ?, fingerprint = ?, is_incomplete = 1 WHERE id = ?",
            pack(options.nodes), fingerprint, id_);
        database_.change("UPDATE totals SET is_sent = 1 WHERE submission = ?", id_);
        load();
        store_batches(plan, earlier);
        transaction.commit();
        deliver(true);
        return id_;
    }

    std::vector<std::string> retry(const Selection& selection, std::chrono::milliseconds timeout) {
        id_ = selection.front().submission;
        take_lock(locks_, sender_lock_of(store_, id_));
        catch_up(selection, timeout);
        std::vector<std::string> ids;
        Selection unsuccessful;
        for (const JobRecord& job : list_selected(store_, selection).jobs) {
            if (is_finished(job.state) && job.state != JobState::succeeded) {
                unsuccessful.push_back(parse_job_id(job.id).value_or(JobId{}));
            }
        }
        if (!unsuccessful.empty()) {
            // A retry appends to the log, so fetch the existing log first.
            if (const MissingLogs missing = fetch_logs(store_, unsuccessful);
                !missing.problem.empty()) {
                hints_.push_back("the log of an earlier attempt is missing, because " +
                                 missing.problem);
            }
            send_stored(unsuccessful.size(), timeout, [&] {
                keep_results();
                ids = requeue(store_, selection);
            });
        }
        return ids;
    }

    void finish() {
        os::Transaction transaction(database_, os::Transaction::Kind::write);
        database_.change("UPDATE submissions SET is_incomplete = 0 WHERE id = ?", id_);
        transaction.commit();
    }

private:
    Job with_hints(Job job) {
        job.on_message = [this](const std::string& message) { add_once(hints_, message); };
        return job;
    }

    /// Saves the results for restore_results(), so that nothing is lost if the node refuses the
    /// retry.
    void keep_results() {
        database_.execute("DROP TABLE IF EXISTS temp.kept");
        database_.execute(
            text::format("CREATE TEMP TABLE kept (number INTEGER PRIMARY KEY, {})", result_columns)
                .c_str());
        database_.change(
            text::format("INSERT INTO kept SELECT number, {} FROM jobs WHERE submission = ?"
                         " AND state NOT IN ('waiting', 'running', 'succeeded')",
                         result_columns),
            id_);
        has_kept_results_ = true;
    }

    void restore_results() {
        database_.change(
            text::format("UPDATE jobs SET ({0}) = (SELECT {0} FROM kept WHERE number = jobs.number)"
                         " WHERE submission = ? AND state = 'waiting' AND batch IS NULL"
                         " AND number IN (SELECT number FROM kept)",
                         result_columns),
            id_);
    }

    void catch_up(const Selection& selection, std::chrono::milliseconds timeout) {
        std::ranges::move(refresh(store_, selection, timeout, &locks_), std::back_inserter(hints_));
    }

    void resume(std::chrono::milliseconds timeout) {
        hints_.push_back(
            text::format("this completes submission {}, which was interrupted; to run all its jobs "
                         "again, submit once more",
                         id_));
        catch_up({{id_}}, timeout);
        for (const Batch& batch : batches_with(store_, {{id_}}, TaskFilter::unfinished)) {
            if (!batch.remote_id) {
                throw Error(ErrorCode::network, hints_.back(), unconfirmed_hint());
            }
        }
        constexpr std::string_view unsent =
            " WHERE submission = ? AND state = 'lost' AND batch IS NULL";
        if (const std::int64_t count =
                database_.integer(text::concat("SELECT count(*) FROM jobs", unsent), id_)
                    .value_or(0)) {
            send_stored(static_cast<std::size_t>(count), timeout, [&] {
                database_.change(
                    text::concat(
                        "UPDATE jobs SET state = 'waiting', reason = NULL, ended_at = NULL",
                        unsent),
                    id_);
            });
        }
    }

    /// Makes a new plan, because the nodes may have changed. `requeue` is called only if that
    /// succeeds.
    void send_stored(std::size_t count, std::chrono::milliseconds timeout,
                     const std::function<void()>& requeue) {
        on_thread(variables_to_reach(store_, id_), [&] {
            load();
            options_.timeout = timeout_to_reach(store_, id_, timeout);
            const Selection after = dependencies_of(store_, id_);
            catch_up(after, options_.timeout);
            RemoteDependencies earlier = find_remote_dependencies(store_, after);
            const std::vector<Batch> sent = batches_of(store_, id_);
            if (!earlier.site && !sent.empty() && sent.back().address.is_cluster()) {
                earlier.site = Site{sent.back().address, sent.back().scope,
                                    "the submission's other jobs went there"};
            }
            const SweepPlan plan(need_, with_hints(shared_.job), options_, earlier.site, count);
            os::Transaction transaction(database_, os::Transaction::Kind::durable);
            requeue();
            store_batches(plan, earlier);
            transaction.commit();
            deliver(false);
        }).get();
    }

    void load() {
        os::Rows rows = database_.query(
            "SELECT settings, label, command, parameter_names, folder, umask, variables, retries,"
            " at_once, nodes FROM submissions WHERE id = ?",
            id_);
        rows.next();
        StoredSettings stored = settings_from_json(rows.text(0).value_or(""));
        stored.job.reserve.label = rows.text(1).value_or("");
        stored.job.command = unpack(rows.text(2).value_or(""));
        shared_ = {.job = std::move(stored.job),
                   .parameter_names = unpack(rows.text(3).value_or("")),
                   .folder = rows.text(4).value_or(""),
                   .umask = static_cast<int>(rows.integer(5).value_or(077)),
                   .variables = unpack_variables(rows.text(6).value_or("")),
                   .retries = static_cast<int>(rows.integer(7).value_or(0)),
                   .timeout = stored.options.timeout};
        if (const auto limit = rows.integer(8)) {
            at_once_ = static_cast<int>(*limit);
        }
        need_ = std::move(stored.need);
        options_ = std::move(stored.options);
        options_.nodes = unpack(rows.text(9).value_or(""));
        options_.configured_nodes = options_.nodes.empty();
    }

    /// Creates batches for the waiting jobs that are not in one yet.
    void store_batches(const SweepPlan& plan, const RemoteDependencies& earlier) {
        if (const auto failed = prerequisites_of(store_, id_).unsuccessful) {
            database_.change(
                "UPDATE jobs SET state = 'cancelled', reason = ?, ended_at = ?"
                " WHERE submission = ? AND state = 'waiting' AND batch IS NULL",
                comes_after_failure(*failed), milliseconds_now(), id_);
            return;
        }
        shared_.after = earlier.remote_ids;
        for (const Batch& batch : batches_with(store_, {{id_}}, TaskFilter::unfinished)) {
            if (batch.remote_id) {
                unfinished_ids_.push_back(*batch.remote_id);
            }
        }
        std::vector<Task> tasks;
        for (os::Rows rows = database_.query(
                 "SELECT number, parameter_values FROM jobs"
                 " WHERE submission = ? AND state = 'waiting' AND batch IS NULL ORDER BY number",
                 id_);
             rows.next();) {
            tasks.push_back(
                {.number = rows.integer(0).value_or(0), .values = rows.text(1).value_or("")});
        }
        planned_ = divide(std::move(tasks), plan, shared_, limit_for_new_batches(plan));
        for (PlannedBatch& planned : planned_) {
            store_batch(planned);
        }
    }

    /// Slurm arrays run one after another, so each gets the full --at-once limit. On other nodes,
    /// new batches get the part of the limit that unfinished batches do not use.
    std::optional<int> limit_for_new_batches(const SweepPlan& plan) {
        if (!at_once_ || plan.destinations().front().choice.address.kind == Kind::slurm) {
            return at_once_;
        }
        const std::int64_t taken =
            database_
                .integer(
                    "SELECT sum(min(jobs, coalesce(at_once, jobs))) FROM batches JOIN"
                    " (SELECT batch, count(*) AS jobs FROM jobs WHERE submission = ?"
                    " AND state IN ('waiting', 'running') GROUP BY batch) ON id = batch",
                    id_)
                .value_or(0);
        if (taken >= *at_once_) {
            throw Error(ErrorCode::unsatisfied,
                        text::format("the unfinished jobs of {} already use all of its --at-once "
                                     "limit, and their node cannot make more jobs wait for them",
                                     id_),
                        text::format("try again after `berth wait {}`", id_));
        }
        return *at_once_ - static_cast<int>(taken);
    }

    void store_batch(PlannedBatch& planned) {
        const Destination& destination = *planned.destination;
        Batch batch{.submission = id_,
                    .name = unique_name(),
                    .address = destination.choice.address,
                    .scope = destination.scope,
                    .logs = store_.logs_of(id_),
                    .tasks = std::move(planned.tasks)};
        batch.address.name = destination.node;
        database_.change(
            "INSERT INTO batches (submission, name, url, node, scope, size, at_once)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            id_, batch.name, batch.address.url, destination.node, batch.scope,
            static_cast<std::int64_t>(batch.tasks.size()), planned.at_once);
        batch.id = database_.integer("SELECT last_insert_rowid()").value_or(0);
        // One statement for each run of consecutive numbers, which is usually the whole batch.
        const auto is_gap = [](const Task& task, const Task& next) {
            return next.number != task.number + 1;
        };
        for (auto first = batch.tasks.begin(); first != batch.tasks.end();) {
            const auto last = std::min(std::adjacent_find(first, batch.tasks.end(), is_gap),
                                       batch.tasks.end() - 1);
            database_.change(
                "UPDATE jobs SET batch = ?, task = number + ?, earlier_attempts = attempts, node = "
                "NULL,"
                " is_cancel_sent = 0, log_cursor = NULL, has_whole_log = 0"
                " WHERE submission = ? AND number BETWEEN ? AND ?",
                batch.id, first->index - first->number, id_, first->number, last->number);
            first = last + 1;
        }
        batches_.push_back(std::move(batch));
    }

    [[nodiscard]] os::Deadline deadline() const {
        return os::Clock::now() + std::max(options_.timeout, time_for_a_change);
    }

    [[nodiscard]] std::string unconfirmed_hint() const {
        return text::format(
            "the jobs of {0} may have reached the node; run `berth jobs {0}` to check, or repeat "
            "this command to send only the missing jobs",
            id_);
    }

    void deliver(bool is_new) {
        for (std::size_t place = 0; place < batches_.size(); ++place) {
            Batch& batch = batches_[place];
            const Delivery delivery{*planned_[place].destination, shared_, planned_[place].at_once,
                                    unfinished_ids_, hints_};
            try {
                backend_of(batch.address).send(batch, delivery, deadline());
            } catch (const Error& error) {
                const bool is_settled =
                    dynamic_cast<const Refused*>(&error) != nullptr || settle(batch);
                if (!batch.remote_id) {
                    fail(error, is_settled ? place : place + 1, is_settled, is_new);
                }
            }
            os::Transaction transaction(database_, os::Transaction::Kind::write);
            note_arrival(store_, batch);
            transaction.commit();
            // Each batch waits for the previous batch, and therefore for all earlier ones.
            unfinished_ids_ = {*batch.remote_id};
        }
    }

    /// Returns whether the node answered.
    bool settle(Batch& batch) {
        try {
            backend_of(batch.address).settle(batch, os::Clock::now() + options_.timeout);
            return true;
        } catch (const Error&) {
            return false;
        }
    }

    /// The batches from `first_unsent` on will never run.
    [[noreturn]] void fail(const Error& error, std::size_t first_unsent, bool is_settled,
                           bool is_new) {
        os::Transaction transaction(database_, os::Transaction::Kind::write);
        for (const Batch& batch : std::span(batches_).subspan(first_unsent)) {
            withdraw(store_, batch);
        }
        if (has_kept_results_) {
            restore_results();
        }
        lose_unsent_jobs(store_, id_);
        transaction.commit();
        const Batch& failed = batches_[is_settled ? first_unsent : first_unsent - 1];
        const std::string problem =
            text::format("{} did not {} the jobs: {}", name_of_node(failed.address),
                         is_settled ? "take" : "confirm", error.what());
        if (!is_settled) {
            throw Error(ErrorCode::network, problem, unconfirmed_hint());
        }
        if (is_new && first_unsent == 0) {
            clean(store_, {{id_}});
            throw Error(error.code(), problem, error.hint());
        }
        throw Error(
            error.code(), problem,
            text::format("`berth jobs {}` shows which were sent, and repeating this command "
                         "sends the rest",
                         id_));
    }

    JobStore& store_;
    os::Database& database_;
    std::vector<std::string>& hints_;
    const os::NumberedLocks locks_;

    std::int64_t id_ = 0;
    Requirement need_;
    Options options_;
    SharedSettings shared_;
    std::optional<int> at_once_;
    bool has_kept_results_ = false;

    std::vector<PlannedBatch> planned_;
    std::vector<Batch> batches_;  ///< One for each entry of `planned_`.
    std::vector<std::string> unfinished_ids_;
};

}  // namespace

void send_submission(JobStore& store, const Requirement& need, const Job& job, const Sweep& sweep,
                     const Options& options, std::vector<std::string>& hints,
                     const std::function<void(std::int64_t)>& on_sent) {
    Sender sender(store, hints);
    on_sent(sender.send_new(need, job, sweep, options));
    sender.finish();
}

std::vector<std::string> send_again(JobStore& store, const Selection& selection,
                                    const Options& options, std::vector<std::string>& hints) {
    return Sender(store, hints).retry(selection, options.timeout);
}

}  // namespace berth::jobs
