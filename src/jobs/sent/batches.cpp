#include "jobs/sent/batches.hpp"

#include "jobs/submitted/settings.hpp"
#include "support/text.hpp"

#include <utility>

namespace berth::jobs {
namespace {

std::string text_of_submission(JobStore& store, std::string_view column, std::int64_t submission) {
    os::Rows rows = store.database.query(
        text::concat("SELECT ", column, " FROM submissions WHERE id = ?"), submission);
    return rows.next() ? rows.text(0).value_or("") : "";
}

}  // namespace

std::vector<Batch> batches_of(JobStore& store, std::int64_t submission) {
    std::vector<Batch> batches;
    os::Rows rows = store.database.query(
        "SELECT id, name, url, scope, remote_id, node FROM batches WHERE submission = ? ORDER BY "
        "id",
        submission);
    while (rows.next()) {
        batches.push_back({.id = rows.integer(0).value_or(0),
                           .submission = submission,
                           .name = rows.text(1).value_or(""),
                           .address = parse_address(rows.text(2).value_or("")),
                           .scope = rows.text(3).value_or(""),
                           .remote_id = rows.text(4),
                           .logs = store.logs_of(submission)});
        batches.back().address.name = rows.text(5).value_or("");
    }
    return batches;
}

std::vector<Batch> batches_with(JobStore& store, const Selection& selection, TaskFilter filter) {
    constexpr std::string_view select =
        "SELECT batch, number, task, state, cancelled_at, is_cancel_sent, log_cursor FROM jobs"
        " WHERE submission = ? AND number BETWEEN ? AND ? AND batch NOT NULL AND ";
    const std::string_view condition = filter == TaskFilter::unfinished
                                           ? "state IN ('waiting', 'running')"
                                           : "attempts > earlier_attempts AND NOT has_whole_log";
    std::map<std::int64_t, Batch> by_id;
    std::int64_t last_read = 0;
    for (const JobId& id : selection) {
        if (std::exchange(last_read, id.submission) != id.submission) {
            for (Batch& batch : batches_of(store, id.submission)) {
                by_id.try_emplace(batch.id, std::move(batch));
            }
        }
        os::Rows rows = store.database.query(text::concat(select, condition), id.submission,
                                             id.number.value_or(0), id.number.value_or(INT64_MAX));
        while (rows.next()) {
            by_id.at(rows.integer(0).value_or(0))
                .tasks.push_back({.number = rows.integer(1).value_or(0),
                                  .index = rows.integer(2).value_or(0),
                                  .state = parse<JobState>(rows.text(3).value_or("")),
                                  .is_cancelled = rows.integer(4).has_value(),
                                  .is_cancel_sent = rows.integer(5) == 1,
                                  .log_cursor = rows.text(6).value_or("")});
        }
    }
    std::vector<Batch> batches;
    for (auto& [id, batch] : by_id) {
        if (!batch.tasks.empty()) {
            batches.push_back(std::move(batch));
        }
    }
    return batches;
}

std::vector<Batch> read_batches(JobStore& store, const Selection& selection, TaskFilter filter) {
    const os::Transaction snapshot(store.database, os::Transaction::Kind::read);
    return batches_with(store, selection, filter);
}

os::Environment variables_to_reach(JobStore& store, std::int64_t submission) {
    os::Environment variables = os::environment();
    os::Environment stored = unpack_variables(text_of_submission(store, "variables", submission));
    for (const char* name : {"KUBECONFIG", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS"}) {
        variables.erase(name);
        variables.insert(stored.extract(name));
    }
    return variables;
}

std::chrono::milliseconds timeout_to_reach(JobStore& store, std::int64_t submission,
                                           std::chrono::milliseconds timeout) {
    const std::string settings = text_of_submission(store, "settings", submission);
    const bool is_given = timeout != Options{}.timeout;
    return is_given || settings.empty() ? timeout : settings_from_json(settings).options.timeout;
}

std::int64_t sender_lock_of(JobStore& store, std::int64_t submission) {
    return store.database.integer("SELECT fingerprint FROM submissions WHERE id = ?", submission)
        .value_or(INT32_MAX);
}

void note_arrival(JobStore& store, const Batch& batch) {
    store.database.change(
        "UPDATE batches SET remote_id = ?, scope = ?, problem = NULL WHERE id = ?", batch.remote_id,
        batch.scope, batch.id);
}

void withdraw(JobStore& store, const Batch& batch) {
    store.database.change("UPDATE jobs SET batch = NULL WHERE submission = ? AND batch = ?",
                          batch.submission, batch.id);
    store.database.change("DELETE FROM batches WHERE id = ?", batch.id);
}

void lose_unsent_jobs(JobStore& store, std::int64_t submission) {
    store.database.change(
        "UPDATE jobs INDEXED BY jobs_by_state SET ended_at = ?,"
        " state = CASE WHEN cancelled_at NOT NULL THEN 'cancelled' ELSE 'lost' END,"
        " reason = CASE WHEN cancelled_at NOT NULL THEN 'it was cancelled'"
        " WHEN (SELECT is_incomplete FROM submissions WHERE id = submission)"
        " THEN 'it never reached a node; run the same `berth submit` again to send it'"
        " ELSE 'it never reached a node; `berth retry` sends it' END"
        " WHERE submission = ? AND state = 'waiting' AND batch IS NULL",
        milliseconds_now(), submission);
}

}  // namespace berth::jobs
