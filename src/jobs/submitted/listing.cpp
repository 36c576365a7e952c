#include "jobs/submitted/listing.hpp"

#include "jobs/sweep.hpp"
#include "os/files.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"
#include "support/times.hpp"

#include <array>
#include <cmath>
#include <ranges>
#include <set>

namespace berth::jobs {
namespace {

constexpr std::array all_states{JobState::waiting, JobState::running,   JobState::succeeded,
                                JobState::failed,  JobState::timed_out, JobState::cancelled,
                                JobState::lost};

std::optional<std::string> time_in(const os::Rows& rows, int column) {
    const auto milliseconds = rows.integer(column);
    if (!milliseconds) {
        return std::nullopt;
    }
    return text::utc(
        std::chrono::system_clock::time_point(std::chrono::milliseconds(*milliseconds)));
}

std::optional<double> seconds_between(std::optional<std::int64_t> start,
                                      std::optional<std::int64_t> end) {
    if (!start) {
        return std::nullopt;
    }
    return static_cast<double>(
               std::max<std::int64_t>(end.value_or(milliseconds_now()) - *start, 0)) /
           1000;
}

JobId find_named(JobStore& store, const std::string& name) {
    os::Database& database = store.database;
    if (const auto id = parse_job_id(name)) {
        if (database.integer("SELECT 1 FROM jobs WHERE submission = ? AND number BETWEEN ? AND ?",
                             id->submission, id->number.value_or(0),
                             id->number.value_or(INT64_MAX))) {
            return *id;
        }
    } else if (const auto latest = database.integer(
                   "SELECT max(id) FROM submissions WHERE label = ?", text::trim(name))) {
        return {*latest};
    }
    throw Error(ErrorCode::invalid_argument,
                text::format("there is no job '{}' on this machine", text::excerpt(name)),
                "`berth jobs --all` lists your jobs");
}

/// The submission's totals, without its label and command.
Submission totals_of(JobStore& store, std::int64_t id) {
    os::Rows rows = store.database.query(
        "SELECT waiting, running, succeeded, failed, timed_out, cancelled, lost,"
        " first_started_at, last_ended_at, succeeded_time, peak_vram FROM totals"
        " WHERE submission = ?",
        id);
    Submission sum{.id = std::to_string(id)};
    if (!rows.next()) {
        return sum;
    }
    int column = 0;
    for (const JobState state : all_states) {
        if (const auto count = static_cast<std::size_t>(rows.integer(column++).value_or(0));
            count != 0) {
            sum.counts[state] = count;
            sum.size += count;
        }
    }
    sum.run_seconds =
        seconds_between(rows.integer(7), sum.unfinished() != 0 ? std::nullopt : rows.integer(8));
    sum.peak_vram_bytes = size_in(rows, 10);
    const auto running = static_cast<double>(sum.count(JobState::running));
    if (running > 0 && sum.count(JobState::succeeded) != 0) {
        // The remaining work at the mean time per job, divided by the number of running jobs.
        const double mean = static_cast<double>(rows.integer(9).value_or(0)) /
                            static_cast<double>(sum.count(JobState::succeeded));
        const auto left_of_running = store.database.integer(
            "SELECT sum(max(started_at + ? - ?, 0)) FROM jobs INDEXED BY jobs_by_state"
            " WHERE submission = ? AND state = 'running'",
            static_cast<std::int64_t>(mean), milliseconds_now(), id);
        const double left = static_cast<double>(left_of_running.value_or(0)) +
                            (mean * static_cast<double>(sum.count(JobState::waiting)));
        sum.remaining_seconds = std::round(left / running) / 1000;
    }
    return sum;
}

struct SentBatch {
    std::string url;
    std::string node;
    std::optional<std::string> remote_id;
    std::optional<std::string> problem;
};

/// Reads the jobs of one submission.
class SubmissionReader {
public:
    SubmissionReader(JobStore& store, std::int64_t id, std::string node,
                     std::int64_t waiting_earlier)
        : store_(store),
          id_(id),
          node_(std::move(node)),
          waiting_earlier_(waiting_earlier),
          sum_(totals_of(store, id)),
          is_sent_(is_sent(store, id)) {
        os::Rows rows = store.database.query(
            "SELECT label, command, parameter_names, submitted_at, at_once, waits_for"
            " FROM submissions JOIN totals ON submission = id"
            " WHERE id = ?",
            id);
        if (rows.next()) {
            sum_.label = rows.text(0);
            sum_.command = unpack(rows.text(1).value_or(""));
            names_ = unpack(rows.text(2).value_or(""));
            submitted_at_ = time_in(rows, 3).value_or("");
            if (sum_.count(JobState::waiting) != 0) {
                held_back_by_ = why_held_back(rows.integer(4));
                waits_for_ = held_back_by_.value_or(rows.text(5).value_or("it waits for its turn"));
            }
        }
        if (is_sent_) {
            read_batches();
        }
    }

    [[nodiscard]] const Submission& sum() const { return sum_; }

    /// Reads at most `most` jobs in `state` with numbers from `first` to `last`. With `from_end`,
    /// it keeps the last jobs instead of the first.
    void read(JobState state, std::int64_t first, std::int64_t last, std::size_t most,
              bool from_end, std::map<std::int64_t, JobRecord>& jobs) {
        if (sum_.count(state) == 0) {
            return;
        }
        constexpr std::string_view select =
            "SELECT number, parameter_values, reason, exit_status, attempts, devices,"
            " device_names, reserved_vram, peak_vram, peak_ram, started_at, ended_at,"
            " last_line, batch, task, node, cancelled_at FROM jobs INDEXED BY jobs_by_state"
            " WHERE submission = ? AND state = ? AND number BETWEEN ? AND ? ORDER BY number ";
        os::Rows rows = store_.database.query(
            text::concat(select, from_end ? "DESC" : "ASC", " LIMIT ?"), id_, state, first, last,
            static_cast<std::int64_t>(std::min(most, max_sweep_size)));
        std::optional<std::int64_t> place;
        while (rows.next()) {
            const std::int64_t number = rows.integer(0).value_or(0);
            JobRecord& job = jobs.emplace_hint(jobs.end(), number, record_in(rows, state))->second;
            if (is_sent_) {
                add_whereabouts(rows, job);
            } else if (state == JobState::waiting) {
                place = (place ? *place : waiting_before(number)) + 1;
                job.place = static_cast<int>(std::min<std::int64_t>(*place, INT32_MAX));
                job.reason = job.reason ? text::concat(*job.reason, "; ", waits_for_) : waits_for_;
            }
        }
    }

private:
    void read_batches() {
        os::Rows rows = store_.database.query(
            "SELECT id, url, node, remote_id, problem FROM batches WHERE submission = ? ORDER BY "
            "id",
            id_);
        while (rows.next()) {
            const SentBatch& batch = batches_[rows.integer(0).value_or(0)] = {
                rows.text(1).value_or(""), rows.text(2).value_or(""), rows.text(3), rows.text(4)};
            add_once(sum_.urls, batch.url);
        }
        sum_.stale = static_cast<std::size_t>(
            store_.database
                .integer("SELECT count(*) FROM jobs INDEXED BY jobs_by_state"
                         " WHERE submission = ?1 AND state IN ('waiting', 'running') AND batch IN"
                         " (SELECT id FROM batches WHERE submission = ?1 AND problem NOT NULL)",
                         id_)
                .value_or(0));
        if (sum_.stale != 0) {
            sum_.remaining_seconds.reset();
        }
    }

    void add_whereabouts(const os::Rows& rows, JobRecord& job) const {
        if (job.log && os::kind_of(*job.log) == os::FileKind::missing) {
            job.log.reset();
        }
        const auto found = batches_.find(rows.integer(13).value_or(0));
        if (found == batches_.end()) {
            job.node.clear();
            return;
        }
        const SentBatch& batch = found->second;
        job.url = batch.url;
        job.node = rows.text(15).value_or(batch.node);
        if (batch.remote_id) {
            job.remote_id = remote_id_of(batch.url, *batch.remote_id, rows.integer(14).value_or(0));
        }
        job.stale = batch.problem && !is_finished(job.state);
        if (job.stale) {
            job.reason = text::concat(rows.integer(16) ? "it will be cancelled, but " : "",
                                      batch.node, " is unreachable: ", *batch.problem);
        } else if (!is_finished(job.state) && rows.integer(16)) {
            job.reason = "it is being cancelled";
        } else if (job.state == JobState::waiting && held_back_by_) {
            job.reason = held_back_by_;
        } else if (job.state == JobState::waiting && !job.reason) {
            job.reason =
                batch.remote_id ? "it waits for its turn" : "it is being sent to " + batch.node;
        }
    }

    std::optional<std::string> why_held_back(std::optional<std::int64_t> at_once) {
        if (const auto other = prerequisites_of(store_, id_).unfinished) {
            return "it comes after " + to_string(*other);
        }
        if (at_once && std::cmp_greater_equal(sum_.count(JobState::running), *at_once)) {
            return text::format("at most {} may run at once", *at_once);
        }
        return std::nullopt;
    }

    std::int64_t waiting_before(std::int64_t number) {
        return waiting_earlier_ +
               store_.database
                   .integer(
                       "SELECT count(*) FROM jobs INDEXED BY jobs_by_state"
                       " WHERE submission = ? AND state = 'waiting' AND number < ?",
                       id_, number)
                   .value_or(0);
    }

    [[nodiscard]] JobRecord record_in(const os::Rows& rows, JobState state) const {
        const std::int64_t number = rows.integer(0).value_or(0);
        const auto status = rows.integer(3);
        JobRecord job{
            .id = to_string({id_, number}),
            .label = sum_.label,
            .parameters = name_values(names_, rows.text(1).value_or("")),
            .state = state,
            .reason = rows.text(2),
            .exit_status = status ? std::optional(static_cast<int>(*status)) : std::nullopt,
            .attempts = static_cast<int>(rows.integer(4).value_or(0)),
            .node = node_,
            .devices = unpack(rows.text(5).value_or("")),
            .device_names = unpack(rows.text(6).value_or("")),
            .reserved_vram_bytes = size_in(rows, 7),
            .peak_vram_bytes = size_in(rows, 8),
            .peak_ram_bytes = size_in(rows, 9),
            .submitted_at = submitted_at_,
            .started_at = time_in(rows, 10),
            .ended_at = time_in(rows, 11),
            .run_seconds = state != JobState::lost
                               ? seconds_between(rows.integer(10), rows.integer(11))
                               : std::nullopt,
            .last_line = rows.text(12)};
        job.argv = fill_in(sum_.command, job.parameters);
        if (job.attempts != 0) {
            job.log = store_.log_of(id_, number);
        }
        return job;
    }

    JobStore& store_;
    std::int64_t id_;
    std::string node_;
    std::int64_t waiting_earlier_;
    Submission sum_;
    bool is_sent_;
    std::map<std::int64_t, SentBatch> batches_;
    std::vector<std::string> names_;
    std::string submitted_at_;
    std::optional<std::string> held_back_by_;
    std::string waits_for_;
};

/// For each unfinished submission, the number of waiting jobs in earlier submissions.
std::map<std::int64_t, std::int64_t> count_waiting_earlier(JobStore& store) {
    std::map<std::int64_t, std::int64_t> counts;
    std::int64_t sum = 0;
    os::Rows rows = store.database.query(
        "SELECT submission, waiting FROM totals WHERE waiting + running > 0 AND NOT is_sent"
        " ORDER BY submission");
    while (rows.next()) {
        counts[rows.integer(0).value_or(0)] = sum;
        sum += rows.integer(1).value_or(0);
    }
    return counts;
}

}  // namespace

bool is_sent(JobStore& store, std::int64_t submission) {
    return store.database.integer("SELECT is_sent FROM totals WHERE submission = ?", submission) ==
           1;
}

std::string remote_id_of(std::string_view url, std::string_view batch_id, std::int64_t task) {
    if (url.starts_with("slurm:")) {
        return text::format("{}_{}", batch_id, task);
    }
    return text::format("{}{}{}", batch_id, url.starts_with("kubernetes:") ? '-' : '.', task);
}

std::string to_string(const JobId& id) {
    return id.number ? text::format("{}.{}", id.submission, *id.number)
                     : std::to_string(id.submission);
}

std::optional<JobId> parse_job_id(std::string_view text) {
    text = text::trim(text);
    const auto [first, second] = text::cut(text, '.');
    const JobId id{text::integer<std::int64_t>(first).value_or(-1),
                   text::integer<std::int64_t>(second)};
    return id.submission >= 0 && (id.number || first == text) ? std::optional(id) : std::nullopt;
}

Selection select_named(JobStore& store, const std::vector<std::string>& names) {
    std::set<JobId> ids;
    for (const std::string& name : names) {
        ids.insert(find_named(store, name));
    }
    Selection selection;
    std::ranges::copy_if(ids, std::back_inserter(selection), [&](const JobId& id) {
        return !id.number || !ids.contains({id.submission});
    });
    return selection;
}

Selection select_recent(JobStore& store, std::int64_t most, std::int64_t since) {
    Selection selection;
    os::Rows rows = store.database.query(
        "SELECT submission FROM totals"
        " WHERE waiting + running > 0 UNION SELECT * FROM (SELECT submission FROM totals"
        " WHERE coalesce(last_ended_at, ?1) >= ?1 ORDER BY submission DESC LIMIT ?2)"
        " ORDER BY submission",
        since, most);
    while (rows.next()) {
        selection.push_back({rows.integer(0).value_or(0)});
    }
    return selection;
}

Submission count_selected(JobStore& store, const Selection& selection) {
    Submission sum;
    for (const JobId& id : selection) {
        Submission part;
        if (!id.number) {
            part = totals_of(store, id.submission);
        } else if (os::Rows rows = store.database.query(
                       "SELECT state FROM jobs WHERE submission = ? AND number = ?", id.submission,
                       id.number);
                   rows.next()) {
            part.counts[parse<JobState>(rows.text(0).value_or(""))] = 1;
        }
        for (const auto& [state, count] : part.counts) {
            sum.counts[state] += count;
            sum.size += count;
        }
        sum.remaining_seconds = std::max(sum.remaining_seconds, part.remaining_seconds);
    }
    return sum;
}

JobList list_selected(JobStore& store, const Selection& selection, const ListLimits& limits) {
    const std::string node = os::host_name();
    std::size_t finished_left = limits.most_finished.value_or(SIZE_MAX);
    auto waiting_earlier = count_waiting_earlier(store);
    JobList list;
    std::optional<SubmissionReader> reader;
    // Newest first, because the limits keep the newest jobs.
    for (const JobId& id : std::views::reverse(selection)) {
        if (!reader || reader->sum().id != std::to_string(id.submission)) {
            reader.emplace(store, id.submission, node, waiting_earlier[id.submission]);
        }
        std::map<std::int64_t, JobRecord> jobs;
        for (const JobState state : std::views::reverse(all_states)) {
            const bool is_limited = is_finished(state);
            const std::size_t before = jobs.size();
            if (state == limits.state.value_or(state)) {
                reader->read(state, id.number.value_or(0), id.number.value_or(INT64_MAX),
                             std::min(limits.most_of_a_state.value_or(SIZE_MAX),
                                      is_limited ? finished_left : SIZE_MAX),
                             is_limited && limits.most_finished, jobs);
            }
            finished_left -= is_limited ? jobs.size() - before : 0;
        }
        const bool is_listed =
            !list.submissions.empty() && list.submissions.back().id == reader->sum().id;
        if (!is_listed && reader->sum().size != 0 && (!jobs.empty() || !limits.state)) {
            list.submissions.push_back(reader->sum());
        }
        for (auto& [number, job] : std::views::reverse(jobs)) {
            list.jobs.push_back(std::move(job));
        }
    }
    std::ranges::reverse(list.jobs);
    std::ranges::reverse(list.submissions);
    return list;
}

Selection dependencies_of(JobStore& store, std::int64_t submission) {
    Selection earlier;
    os::Rows rows = store.database.query(
        "SELECT on_submission, on_number FROM dependencies WHERE submission = ?", submission);
    while (rows.next()) {
        earlier.push_back({rows.integer(0).value_or(0), rows.integer(1)});
    }
    return earlier;
}

Prerequisites prerequisites_of(JobStore& store, std::int64_t submission) {
    Prerequisites found;
    for (const JobId& other : dependencies_of(store, submission)) {
        const Submission sum = count_selected(store, {other});
        if (sum.size == 0 || sum.count(JobState::succeeded) + sum.unfinished() != sum.size) {
            found.unsuccessful = other;
        } else if (sum.unfinished() != 0) {
            found.unfinished = other;
        }
    }
    return found;
}

}  // namespace berth::jobs
