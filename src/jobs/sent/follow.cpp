#include "jobs/sent/follow.hpp"

#include "jobs/sent/batches.hpp"
#include "jobs/sent/logs.hpp"
#include "jobs/sent/node_query.hpp"
#include "jobs/submitted/changes.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <set>

namespace berth::jobs {
namespace {

/// The time allowed for saving logs before a cancellation deletes them.
constexpr auto time_to_save_logs = std::chrono::seconds(10);

/// Nodes report times in whole seconds, and their clocks may differ from ours.
constexpr std::chrono::milliseconds clock_tolerance{2000};

os::Deadline deadline_for_a_change(const NodeQuery& query) {
    return os::Clock::now() + std::max(query.timeout, time_for_a_change);
}

void save_logs(Batch& batch, Batch cancelled) {
    std::erase_if(cancelled.tasks,
                  [](const Task& task) { return task.report->state != JobState::running; });
    try {
        backend_of(batch.address).fetch_logs(cancelled, os::Clock::now() + time_to_save_logs);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): cancelling matters more
    }
    for (Task& saved : cancelled.tasks) {
        std::ranges::find(batch.tasks, saved.number, &Task::number)->log = std::move(saved.log);
    }
}

void deliver_cancellations(Batch& batch, const NodeQuery& query) {
    const auto is_alive = [](const Task& task) { return !is_finished(task.report->state); };
    const auto is_due = [&](const Task& task) {
        return task.is_cancelled && !task.is_cancel_sent && is_alive(task);
    };
    if (std::ranges::none_of(batch.tasks, is_due)) {
        return;
    }
    Batch cancelled = batch;
    std::erase_if(cancelled.tasks, std::not_fn(is_due));
    const bool is_all = std::ranges::none_of(
        batch.tasks, [&](const Task& task) { return is_alive(task) && !task.is_cancelled; });
    if (backend_of(batch.address).cancel_deletes_logs) {
        save_logs(batch, cancelled);
    }
    try {
        backend_of(batch.address).cancel(cancelled, is_all, deadline_for_a_change(query));
    } catch (const Error& error) {
        // The node has just reported on these jobs, so throw Refused, which does not mark them
        // stale.
        throw Refused(error.code(), text::concat("cancelling failed: ", error.what()));
    }
    for (Task& task : batch.tasks) {
        task.is_cancel_sent = task.is_cancel_sent || is_due(task);
    }
}

void look(NodeQuery& query) {
    const os::Deadline deadline = os::Clock::now() + query.timeout;
    const Backend& backend = backend_of(query.batches.front()->address);
    std::vector<Batch*> arrived;
    for (Batch* batch : query.batches) {
        if (!batch->remote_id) {
            backend.settle(*batch, deadline);
        }
        (batch->remote_id ? arrived : query.never_arrived).push_back(batch);
    }
    if (!arrived.empty()) {
        backend.look(arrived, deadline);
    }
    for (Batch* batch : arrived) {
        deliver_cancellations(*batch, query);
    }
}

void store_report(JobStore& store, const Batch& batch, const Task& task, Report report,
                  const std::optional<JobId>& failed_prerequisite) {
    const bool was_stopped = report.state == JobState::cancelled || report.state == JobState::lost;
    // Another process may have cancelled the job since this process read the store.
    const auto cancelled_at =
        is_finished(report.state)
            ? store.database.integer(
                  "SELECT cancelled_at FROM jobs WHERE submission = ? AND number = ?",
                  batch.submission, task.number)
            : std::nullopt;
    const bool failed_since =
        cancelled_at && report.state == JobState::failed &&
        report.ended_at.value_or(INT64_MAX) > *cancelled_at - clock_tolerance.count();
    if ((cancelled_at && was_stopped) || failed_since) {
        report.state = JobState::cancelled;
        report.reason = "it was cancelled";
    } else if (was_stopped && report.attempts == 0 && failed_prerequisite) {
        report.state = JobState::cancelled;
        report.reason = comes_after_failure(*failed_prerequisite);
    }
    if (report.state == JobState::waiting && report.attempts > 0 && batch.address.is_cluster()) {
        report.reason = text::format("it will run again after attempt {}{}{}", report.attempts,
                                     report.reason ? "; " : "", report.reason.value_or(""));
    }
    if (is_finished(report.state) && !report.ended_at) {
        report.ended_at = milliseconds_now();
    }
    // The WHERE clause skips unchanged waiting jobs, which are most of a large sweep.
    store.database.change(
        "UPDATE jobs SET state = ?1, reason = ?2, attempts = earlier_attempts + ?3,"
        " is_cancel_sent = max(is_cancel_sent, ?4), exit_status = ?5, node = ?6, devices = ?7,"
        " device_names = ?8, reserved_vram = ?9, peak_vram = ?10, peak_ram = ?11, started_at = ?12,"
        " ended_at = ?13, last_line = ?14"
        " WHERE submission = ?15 AND number = ?16 AND batch = ?17 AND (state = 'running' OR"
        " state = 'waiting' AND (state, reason, attempts, is_cancel_sent) IS NOT"
        " (?1, ?2, earlier_attempts + ?3, ?4))",
        report.state, report.reason, report.attempts, std::int64_t{task.is_cancel_sent ? 1 : 0},
        report.exit_status, report.node, pack(report.devices), pack(report.device_names),
        report.reserved_vram, report.peak_vram, report.peak_ram, report.started_at, report.ended_at,
        report.last_line, batch.submission, task.number, batch.id);
}

void store_query(JobStore& store, const NodeQuery& query) {
    for (const Batch* batch : query.batches) {
        if (holds(query.never_arrived, batch)) {
            withdraw(store, *batch);
            continue;
        }
        if (batch->remote_id) {
            note_arrival(store, *batch);
        }
        store.database.change("UPDATE batches SET problem = ? WHERE id = ?", query.problem,
                              batch->id);
        const auto failed_prerequisite = prerequisites_of(store, batch->submission).unsuccessful;
        for (const Task& task : batch->tasks) {
            if (task.log) {
                store_log(store, *batch, task, *task.log);
            }
            if (task.report) {
                store_report(store, *batch, task, *task.report, failed_prerequisite);
            }
        }
    }
}

/// The unfinished submissions on other nodes, among the selection and its dependencies.
Selection to_follow(JobStore& store, const Selection& selection) {
    std::set<std::int64_t> unfinished;
    for (os::Rows rows = store.database.query(
             "SELECT submission FROM totals WHERE waiting + running > 0 AND is_sent");
         rows.next();) {
        unfinished.insert(rows.integer(0).value_or(0));
    }
    std::set<JobId> found;
    Selection pending = selection;
    while (!pending.empty() && !unfinished.empty()) {
        const std::int64_t id = pending.back().submission;
        pending.pop_back();
        if (unfinished.erase(id) != 0) {
            found.insert({id});
            std::ranges::copy(dependencies_of(store, id), std::back_inserter(pending));
        }
    }
    return {found.begin(), found.end()};
}

void remove_batches(NodeQuery& query) {
    // The first call has a short timeout, so that an unreachable node does not cost a minute.
    os::Deadline deadline = os::Clock::now() + query.timeout;
    for (const Batch* batch : query.batches) {
        backend_of(batch->address).remove(*batch, deadline);
        deadline = deadline_for_a_change(query);
    }
}

}  // namespace

std::vector<std::string> refresh(JobStore& store, const Selection& selection,
                                 std::chrono::milliseconds timeout,
                                 const os::NumberedLocks* locks) {
    const Selection followed = to_follow(store, selection);
    if (followed.empty()) {
        return {};
    }
    // Leave an unconfirmed batch alone while the process that is sending it is alive.
    const os::NumberedLocks own_locks(store.locks_path());
    std::set<std::int64_t> abandoned;
    for (const JobId& id : followed) {
        const bool has_unsent = store.database
                                    .integer(
                                        "SELECT 1 FROM jobs INDEXED BY jobs_by_state WHERE "
                                        "submission = ?1 AND state = 'waiting'"
                                        " AND (batch IS NULL OR batch IN"
                                        " (SELECT id FROM batches WHERE submission = ?1 AND "
                                        "remote_id IS NULL)) LIMIT 1",
                                        id.submission)
                                    .has_value();
        if (has_unsent && (locks != nullptr ? *locks : own_locks)
                              .try_lock(sender_lock_of(store, id.submission))) {
            abandoned.insert(id.submission);
        }
    }
    std::vector<Batch> batches = read_batches(store, followed, TaskFilter::unfinished);
    // If single jobs are selected, ask only the nodes that have those jobs.
    std::map<std::int64_t, std::set<std::int64_t>> named;
    for (const JobId& id : selection) {
        if (id.number) {
            named[id.submission].insert(*id.number);
        }
    }
    std::erase_if(batches, [&](const Batch& batch) {
        const auto numbers = named.find(batch.submission);
        const auto is_named = [&](const Task& task) {
            return numbers->second.contains(task.number);
        };
        return (!batch.remote_id && !abandoned.contains(batch.submission)) ||
               (numbers != named.end() && std::ranges::none_of(batch.tasks, is_named));
    });
    std::vector<NodeQuery> queries = queries_for(store, batches, timeout);
    std::vector<std::string> problems = run_queries(queries, "is unreachable", look);

    os::Transaction transaction(store.database, os::Transaction::Kind::write);
    for (const NodeQuery& query : queries) {
        store_query(store, query);
    }
    for (const std::int64_t submission : abandoned) {
        lose_unsent_jobs(store, submission);
    }
    transaction.commit();
    return problems;
}

std::optional<std::string> why_first_waits(JobStore& store, const Selection& selection) {
    for (const JobId& id : selection) {
        os::Rows rows = store.database.query(
            "SELECT number, reason FROM jobs INDEXED BY jobs_by_state WHERE submission = ?"
            " AND state = 'waiting' AND number BETWEEN ? AND ? AND batch NOT NULL ORDER BY number "
            "LIMIT 1",
            id.submission, id.number.value_or(0), id.number.value_or(INT64_MAX));
        if (rows.next() && rows.text(1)) {
            return text::format("{} has not started: {}",
                                to_string({id.submission, rows.integer(0)}),
                                rows.text(1).value_or(""));
        }
    }
    return std::nullopt;
}

std::vector<std::string> give_up_on_cancelled(JobStore& store) {
    constexpr std::string_view unreached =
        " WHERE state IN ('waiting', 'running') AND cancelled_at NOT NULL AND (submission, batch) "
        "IN"
        " (SELECT submission, id FROM batches WHERE problem NOT NULL)";
    std::vector<std::string> lines;
    for (os::Rows rows =
             store.database.query(text::concat("SELECT DISTINCT submission FROM jobs", unreached));
         rows.next();) {
        lines.push_back(text::format(
            "jobs of {} may still be running, because the cancellation never reached their node",
            rows.integer(0).value_or(0)));
    }
    if (!lines.empty()) {
        store.database.change(text::concat("UPDATE jobs SET state = 'lost', ended_at = ?,"
                                           " reason = 'its node was unreachable'",
                                           unreached),
                              milliseconds_now());
    }
    return lines;
}

std::vector<std::string> remove_from_nodes(JobStore& store, const Selection& old,
                                           std::chrono::milliseconds timeout) {
    std::vector<Batch> batches;
    for (const JobId& id : old) {
        std::ranges::move(batches_of(store, id.submission), std::back_inserter(batches));
    }
    std::erase_if(batches,
                  [](const Batch& batch) { return backend_of(batch.address).remove == nullptr; });
    std::vector<NodeQuery> queries = queries_for(store, batches, timeout);
    return run_queries(queries, "still has its copy of the jobs, which you must remove there",
                       remove_batches);
}

}  // namespace berth::jobs
