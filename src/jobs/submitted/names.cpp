#include "jobs/submitted/names.hpp"

#include "jobs/submitted/store.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace berth::jobs {
namespace {

/// A JobFilter as SQL, for a row of `totals` and for a row of `jobs`.
struct JobConditions {
    std::string_view submission;
    std::string_view job;
};

JobConditions conditions_of(JobFilter filter) {
    switch (filter) {
        case JobFilter::unfinished:
            return {"waiting + running > 0", "state IN ('waiting', 'running')"};
        case JobFilter::unsuccessful:
            return {"failed + timed_out + cancelled + lost > 0",
                    "state IN ('failed', 'timed_out', 'cancelled', 'lost')"};
        case JobFilter::can_succeed:
            return {"failed + timed_out + cancelled + lost = 0",
                    "state IN ('waiting', 'running', 'succeeded')"};
        case JobFilter::any:
            break;
    }
    return {"1", "1"};
}

std::vector<JobName> submission_names(os::Database& database, std::string_view prefix,
                                      JobFilter filter, std::size_t most) {
    // A label refers only to the latest submission that has it.
    os::Rows rows = database.query(text::concat(
        "SELECT id, label, command,"
        " id = (SELECT max(id) FROM submissions AS other WHERE other.label = submissions.label)"
        " FROM submissions JOIN totals ON submission = id WHERE ",
        conditions_of(filter).submission, " ORDER BY id DESC"));
    std::vector<JobName> found;
    while (found.size() < most && rows.next()) {
        const std::string id = std::to_string(rows.integer(0).value_or(0));
        const std::string label = rows.text(1).value_or("");
        const std::string command = text::join(unpack(rows.text(2).value_or("")), " ");
        if (id.starts_with(prefix)) {
            found.push_back({id, label.empty() ? command : label});
        }
        if (!label.empty() && rows.integer(3) == 1 &&
            text::starts_with_ignoring_case(label, prefix)) {
            found.push_back({label, "submission " + id});
        }
    }
    return found;
}

std::vector<JobName> names_in_sweep(os::Database& database, std::int64_t submission,
                                    std::string_view prefix, JobFilter filter, std::size_t most) {
    os::Rows rows =
        database.query(text::concat("SELECT number, state FROM jobs WHERE submission = ? AND ",
                                    conditions_of(filter).job, " ORDER BY number"),
                       submission);
    std::vector<JobName> found;
    while (found.size() < most && rows.next()) {
        const std::string id = text::format("{}.{}", submission, rows.integer(0).value_or(0));
        if (id.starts_with(prefix)) {
            found.push_back({id, rows.text(1).value_or("")});
        }
    }
    return found;
}

}  // namespace

std::vector<JobName> names_starting_with(std::string_view prefix, JobFilter filter,
                                         std::size_t most) {
    // JobStore would create or upgrade the store, so the file is opened directly. It is never
    // closed, because SQLite copies its write-ahead log into the file on closing.
    static auto& database = *new os::Database(JobStore::default_folder() + "/jobs.db");
    const auto submission = text::integer<std::int64_t>(text::cut(prefix, '.').first);
    return submission && text::contains(prefix, ".")
               ? names_in_sweep(database, *submission, prefix, filter, most)
               : submission_names(database, prefix, filter, most);
}

}  // namespace berth::jobs
