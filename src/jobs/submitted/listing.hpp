// Reading the job store. The caller holds a transaction.
#pragma once

#include "jobs/submitted/store.hpp"

namespace berth::jobs {

/// A submission, or one job of it.
struct JobId {
    std::int64_t submission = 0;
    std::optional<std::int64_t> number{};

    friend auto operator<=>(const JobId&, const JobId&) = default;
};

using Selection = std::vector<JobId>;

std::string to_string(const JobId& id);

/// Empty unless the text looks like "12" or "12.3".
std::optional<JobId> parse_job_id(std::string_view text);

inline bool is_finished(JobState state) {
    return state != JobState::waiting && state != JobState::running;
}

/// Whether the submission's jobs run on other nodes.
bool is_sent(JobStore& store, std::int64_t submission);

/// The id by which the node at `url` knows one task of a batch.
std::string remote_id_of(std::string_view url, std::string_view batch_id, std::int64_t task);

/// In order, with no job twice. Throws Error for a name that matches nothing.
Selection select_named(JobStore& store, const std::vector<std::string>& names);

/// The unfinished submissions, plus the latest `most` submissions that did not end before `since`.
Selection select_recent(JobStore& store, std::int64_t most, std::int64_t since);

/// Counts the jobs in each state. For a whole submission, it reads only one row of totals.
Submission count_selected(JobStore& store, const Selection& selection);

struct ListLimits {
    std::optional<JobState> state{};
    std::optional<std::size_t> most_of_a_state{};
    std::optional<std::size_t> most_finished{};  ///< Over all submissions. The latest are kept.
};

JobList list_selected(JobStore& store, const Selection& selection, const ListLimits& limits = {});

struct Prerequisites {
    std::optional<JobId> unfinished{};
    std::optional<JobId> unsuccessful{};
};

/// The jobs that the submission depends on.
Selection dependencies_of(JobStore& store, std::int64_t submission);

/// Finds one unfinished and one unsuccessful job among the submission's dependencies.
Prerequisites prerequisites_of(JobStore& store, std::int64_t submission);

}  // namespace berth::jobs
