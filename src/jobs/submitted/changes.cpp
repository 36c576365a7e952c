#include "jobs/submitted/changes.hpp"

#include "jobs/submitted/settings.hpp"
#include "jobs/sweep.hpp"
#include "leases/demand.hpp"
#include "leases/frameworks.hpp"
#include "os/files.hpp"
#include "os/lock_files.hpp"
#include "os/process_tree.hpp"
#include "support/text.hpp"

namespace berth::jobs {
namespace {

using Kind = os::Transaction::Kind;

/// The same grace period as for a job whose worker is alive.
constexpr std::int64_t milliseconds_to_terminate = 10'000;

std::string packed_variables() {
    std::vector<std::string> assignments;
    // `submit` may be running under a lease, which will have ended when the jobs start.
    os::Environment variables = os::environment();
    variables.erase("BERTH_LEASE");
    for (const std::string& name : leases::inherited_limits()) {
        variables.erase(name);
    }
    // Python buffers output to a file, and loses the buffer if it is killed.
    variables.emplace("PYTHONUNBUFFERED", "1");
    for (const auto& [name, value] : variables) {
        assignments.push_back(text::concat(name, "=", value));
    }
    return pack(assignments);
}

struct DeadWorker {
    std::int64_t id;
    JobId job;
    std::string lease;
    std::optional<std::int64_t> cancelled_at;
    std::optional<std::int64_t> deadline;
};

std::vector<DeadWorker> dead_workers(JobStore& store) {
    std::vector<DeadWorker> dead;
    os::Rows rows = store.database.query(
        "SELECT id, workers.submission, workers.number, lease, cancelled_at, deadline"
        " FROM workers LEFT JOIN jobs USING (submission, number)");
    while (rows.next()) {
        if (const std::int64_t id = rows.integer(0).value_or(0); !store.locks.is_locked(id)) {
            dead.push_back({id,
                            {rows.integer(1).value_or(0), rows.integer(2)},
                            rows.text(3).value_or(""),
                            rows.integer(4),
                            rows.integer(5)});
        }
    }
    return dead;
}

/// A job's processes inherit its lease's lock, so the lock shows whether any of them is alive. If
/// the job is cancelled or past its time limit, this also ends them.
bool job_still_runs(const DeadWorker& worker) {
    const auto file =
        worker.job.number ? os::inspect_lock_file(worker.lease, (256_KiB).count()) : std::nullopt;
    if (!file || !file->locked) {
        return false;
    }
    const std::int64_t now = milliseconds_now();
    const std::int64_t ends_at =
        std::min(worker.cancelled_at.value_or(INT64_MAX), worker.deadline.value_or(INT64_MAX));
    if (now >= ends_at) {
        const bool at_once = now > ends_at + milliseconds_to_terminate;
        for (const int pid : os::processes_holding(worker.lease)) {
            os::end_process(pid, at_once);
        }
    }
    return true;
}

}  // namespace

std::vector<NumberedValues> combinations_of(const std::vector<Parameter>& parameters) {
    std::vector<NumberedValues> jobs(count_jobs(parameters));
    for (std::size_t index = 0; index < jobs.size(); ++index) {
        jobs[index] = {static_cast<std::int64_t>(index + 1), pack(values_at(parameters, index))};
    }
    return jobs;
}

std::int64_t add_submission(JobStore& store, const NewSubmission& submission) {
    const auto& [need, job, sweep, options, jobs, largest_gpu] = submission;
    const auto folder = os::working_folder();
    if (!folder) {
        throw Error(ErrorCode::system, "the working folder no longer exists");
    }
    std::vector<std::string> names;
    std::ranges::transform(sweep.each, std::back_inserter(names), &Parameter::name);
    const std::string_view label = text::trim(job.reserve.label);
    Job sizing;
    sizing.reserve.exclusive = job.reserve.exclusive;
    sizing.auto_vram = job.auto_vram;
    const std::string need_digest = leases::digest_of(
        settings_to_json(need, sizing, {}) + os::variable("CUDA_VISIBLE_DEVICES").value_or("") +
        (job.auto_vram ? pack(job.command) : ""));

    os::Database& database = store.database;
    const Selection earlier = select_named(store, sweep.after);
    database.change(
        "INSERT INTO submissions (label, command, parameter_names, submitted_at, at_once, retries,"
        " need_digest, settings, folder, umask, limits, largest_gpu, variables)"
        " VALUES (nullif(?, ''), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        label, pack(job.command), pack(names), milliseconds_now(), sweep.at_once, sweep.retries,
        need_digest, settings_to_json(need, job, options), *folder, os::current_umask(),
        os::current_limits(), largest_gpu, packed_variables());
    const std::int64_t id = database.integer("SELECT last_insert_rowid()").value_or(0);
    for (const JobId& other : earlier) {
        database.change("INSERT INTO dependencies VALUES (?, ?, ?)", id, other.submission,
                        other.number);
    }
    for (const auto& [number, values] : jobs) {
        database.change("INSERT INTO jobs (submission, number, parameter_values) VALUES (?, ?, ?)",
                        id, number, values);
    }
    database.change("INSERT INTO totals (submission, waiting) VALUES (?, ?)", id,
                    static_cast<std::int64_t>(jobs.size()));
    return id;
}

void drop_waiting(JobStore& store, const JobId& id, JobState state, const std::string& reason) {
    store.database.change(
        "UPDATE jobs SET state = ?, reason = ?, ended_at = ?"
        " WHERE submission = ? AND state = 'waiting' AND number BETWEEN ? AND ?",
        state, reason, milliseconds_now(), id.submission, id.number.value_or(0),
        id.number.value_or(INT64_MAX));
}

std::string comes_after_failure(const JobId& earlier) {
    return text::concat("it comes after ", to_string(earlier), ", which had not succeeded");
}

void wake_workers(JobStore& store, std::int64_t submission) {
    os::Rows rows =
        store.database.query("SELECT id, pid FROM workers WHERE submission = ?", submission);
    while (rows.next()) {
        if (store.locks.is_locked(rows.integer(0).value_or(0))) {
            os::wake_process(static_cast<int>(rows.integer(1).value_or(0)));
        }
    }
}

void cancel(JobStore& store, const Selection& selection) {
    os::Transaction transaction(store.database, Kind::durable);
    for (const JobId& id : selection) {
        // For a job on another node, only that node knows whether it is still waiting.
        if (!is_sent(store, id.submission)) {
            drop_waiting(store, id, JobState::cancelled, "it was cancelled");
        } else if (!id.number) {
            store.database.change("UPDATE submissions SET is_incomplete = 0 WHERE id = ?",
                                  id.submission);
        }
        store.database.change(
            "UPDATE jobs SET cancelled_at = coalesce(cancelled_at, ?)"
            " WHERE submission = ? AND state IN ('waiting', 'running') AND number BETWEEN ? AND ?",
            milliseconds_now(), id.submission, id.number.value_or(0),
            id.number.value_or(INT64_MAX));
    }
    transaction.commit();
    for (const JobId& id : selection) {
        wake_workers(store, id.submission);
    }
}

std::vector<std::string> requeue(JobStore& store, const Selection& selection) {
    std::vector<std::string> again;
    for (const JobId& id : selection) {
        constexpr std::string_view unsuccessful =
            " WHERE submission = ? AND state IN ('failed', 'timed_out', 'cancelled', 'lost')"
            " AND number BETWEEN ? AND ?";
        const std::int64_t first = id.number.value_or(0);
        const std::int64_t last = id.number.value_or(INT64_MAX);
        for (os::Rows rows = store.database.query(
                 text::concat("SELECT number FROM jobs", unsuccessful), id.submission, first, last);
             rows.next();) {
            again.push_back(to_string({id.submission, rows.integer(0)}));
        }
        store.database.change(
            text::concat("UPDATE jobs SET state = 'waiting', reason = NULL, exit_status = NULL,"
                         " failures = 0, cancelled_at = NULL, started_at = NULL, ended_at = NULL,"
                         " last_line = NULL, batch = NULL",
                         unsuccessful),
            id.submission, first, last);
    }
    return again;
}

Selection select_old(JobStore& store, std::chrono::milliseconds older_than) {
    Selection old;
    for (os::Rows rows = store.database.query(
             "SELECT submission FROM totals"
             " WHERE waiting + running = 0 AND last_ended_at <= ? AND submission NOT IN"
             " (SELECT on_submission FROM dependencies JOIN totals USING (submission)"
             " WHERE waiting + running > 0)",
             milliseconds_now() - older_than.count());
         rows.next();) {
        old.push_back({rows.integer(0).value_or(0)});
    }
    return old;
}

JobList clean(JobStore& store, const Selection& old) {
    os::Database& database = store.database;
    // Delete the logs first, because that frees space on a full disk.
    JobList removed = list_selected(store, old);
    for (const JobId& id : old) {
        const std::string logs = store.logs_of(id.submission);
        for (const std::string& name : os::list_folder(logs)) {
            os::remove_file(text::concat(logs, "/", name));
        }
        os::remove_folder(logs);
    }
    database.execute("PRAGMA secure_delete = ON");
    os::Transaction transaction(database, Kind::durable);
    for (const JobId& id : old) {
        // The submission may have been retried in the meantime.
        if (const Submission sum = count_selected(store, {id}); sum.unfinished() == 0) {
            // A dependency on a deleted job counts as failed, so remove the dependencies that were
            // met.
            database.change(
                "DELETE FROM dependencies WHERE on_submission = ?1 AND (?2 = 0 OR on_number IN"
                " (SELECT number FROM jobs WHERE submission = ?1 AND state = 'succeeded'))",
                id.submission,
                static_cast<std::int64_t>(sum.size - sum.count(JobState::succeeded)));
            for (const char* table : {"jobs", "totals", "dependencies", "batches"}) {
                database.change(text::concat("DELETE FROM ", table, " WHERE submission = ?"),
                                id.submission);
            }
            database.change("DELETE FROM submissions WHERE id = ?", id.submission);
        }
    }
    transaction.commit();
    return removed;
}

void recover(JobStore& store) {
    if (std::ranges::all_of(dead_workers(store), job_still_runs)) {
        return;
    }
    os::Transaction transaction(store.database, Kind::write);
    for (const DeadWorker& worker : dead_workers(store)) {
        if (job_still_runs(worker)) {
            continue;
        }
        const bool is_cancelled = worker.cancelled_at.has_value();
        store.database.change(
            "UPDATE jobs SET state = ?, reason = ?, ended_at = ?"
            " WHERE submission = ? AND number = ? AND state = 'running'",
            is_cancelled ? JobState::cancelled : JobState::lost,
            is_cancelled
                ? "it was cancelled"
                : "its result is unknown, because its worker was killed or the machine rebooted",
            milliseconds_now(), worker.job.submission, worker.job.number);
        store.database.change("DELETE FROM workers WHERE id = ?", worker.id);
    }
    transaction.commit();
}

}  // namespace berth::jobs
