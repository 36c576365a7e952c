#include "settings/suggestions.hpp"

#include <berth/facts.hpp>

#include "discovery/discovery.hpp"
#include "fleet/config.hpp"
#include "jobs/submitted/store.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::settings {
namespace {

constexpr std::size_t max_jobs_suggested = 200;
constexpr std::chrono::seconds suggestion_probe_timeout{2};

/// Adds the first of a value's spellings that starts with `typed`.
void suggest_spelling(Suggestions& found, const std::vector<std::string>& spellings,
                      std::string_view typed, const std::string& description) {
    const auto match = std::ranges::find_if(spellings, [&](const std::string& each) {
        return !each.empty() && text::starts_with_ignoring_case(each, typed);
    });
    if (match != spellings.end()) {
        found.push_back({*match, description});
    }
}

/// Shortest first: "RTX 4090", "GeForce RTX 4090", "NVIDIA GeForce RTX 4090".
std::vector<std::string> catalog_spellings(std::string_view name) {
    constexpr std::array brands{"NVIDIA", "GeForce", "AMD", "Radeon", "Instinct", "Intel", "Apple"};
    std::vector<std::string> spellings{std::string(name)};
    while (holds(brands, text::cut(name, ' ').first)) {
        name = text::cut(name, ' ').second;
        spellings.emplace(spellings.begin(), name);
    }
    return spellings;
}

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

Suggestions suggest_submissions(os::Database& database, JobFilter filter, std::string_view typed) {
    // A label refers only to the latest submission that has it.
    os::Rows rows = database.query(text::concat(
        "SELECT id, label, command,"
        " id = (SELECT max(id) FROM submissions AS other WHERE other.label = submissions.label)"
        " FROM submissions JOIN totals ON submission = id WHERE ",
        conditions_of(filter).submission, " ORDER BY id DESC"));
    Suggestions found;
    while (found.size() < max_jobs_suggested && rows.next()) {
        const std::string id = std::to_string(rows.integer(0).value_or(0));
        const std::optional<std::string> label = rows.text(1);
        const std::string command = text::join(jobs::unpack(rows.text(2).value_or("")), " ");
        suggest_spelling(found, {id}, typed, label.value_or(command));
        if (label && rows.integer(3) == 1) {
            suggest_spelling(found, {*label}, typed, "submission " + id);
        }
    }
    return found;
}

Suggestions suggest_sweep_jobs(os::Database& database, JobFilter filter, std::int64_t submission,
                               std::string_view typed) {
    os::Rows rows =
        database.query(text::concat("SELECT number, state FROM jobs WHERE submission = ? AND ",
                                    conditions_of(filter).job, " ORDER BY number"),
                       submission);
    Suggestions found;
    while (found.size() < max_jobs_suggested && rows.next()) {
        const std::string id = text::format("{}.{}", submission, rows.integer(0).value_or(0));
        suggest_spelling(found, {id}, typed, rows.text(1).value_or(""));
    }
    return found;
}

}  // namespace

Suggestions suggest_devices(const Options& options, std::string_view typed) {
    const Options local{.timeout = suggestion_probe_timeout,
                        .root = options.root,
                        .from = options.from,
                        .assume = options.assume,
                        .wake = false};
    // Runtimes are skipped, because probing Ollama sends an HTTP request.
    const Inventory inventory =
        discovery::read_source(local, {.runtime_timeout = std::chrono::milliseconds(0)});
    Suggestions found;
    for (const Device& device : inventory.devices) {
        suggest_spelling(found, {short_name(device), device.id, device.pci.value_or("")}, typed,
                         display_name(device));
    }
    return found;
}

Suggestions suggest_catalog_names(std::string_view typed) {
    Suggestions starting;
    Suggestions containing;
    for (const Device& device : catalog_devices().devices) {
        const std::vector<std::string> spellings = catalog_spellings(device.id);
        const auto memory = device.memory.total_bytes;
        const std::string description = memory ? to_string(*memory) : "";
        suggest_spelling(starting, spellings, typed, description);
        if (text::contains_ignoring_case(spellings.front(), typed)) {
            containing.push_back({spellings.front(), description});
        }
    }
    return starting.empty() ? containing : starting;
}

Suggestions suggest_nodes(std::string_view typed) {
    Suggestions found;
    for (const remote::Address& node : remote::nodes_to_ask({.configured_nodes = true})) {
        suggest_spelling(found, {node.name.empty() ? node.url : node.name}, typed, node.url);
    }
    suggest_spelling(found, {"slurm:"}, typed, "the Slurm cluster");
    suggest_spelling(found, {"kubernetes:"}, typed, "kubectl's current context");
    return found;
}

Suggestions suggest_jobs(JobFilter filter, std::string_view typed) {
    // JobStore would create or upgrade the store, so the file is opened directly. It is never
    // closed, because SQLite copies its write-ahead log into the file on closing.
    static auto& database = *new os::Database(jobs::JobStore::default_folder() + "/jobs.db");
    const auto submission = text::integer<std::int64_t>(text::cut(typed, '.').first);
    return submission && text::contains(typed, ".")
               ? suggest_sweep_jobs(database, filter, *submission, typed)
               : suggest_submissions(database, filter, typed);
}

}  // namespace berth::settings
