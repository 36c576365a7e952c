#include "job_table.hpp"

#include "support/format.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"
#include "support/times.hpp"

#include <algorithm>

namespace berth::app {
namespace {

using Values = std::map<std::string, std::string>;

constexpr std::size_t progress_width = 10;

std::string in_words(JobState state) {
    return state == JobState::timed_out ? "timed out" : std::string(to_string(state));
}

bool went_wrong(JobState state) {
    return state == JobState::failed || state == JobState::timed_out || state == JobState::lost;
}

Style style_of(JobState state) {
    if (went_wrong(state)) {
        return Style::red;
    }
    if (state == JobState::waiting) {
        return Style::yellow;
    }
    if (state == JobState::cancelled) {
        return Style::dim;
    }
    return state == JobState::succeeded ? Style::green : Style::bold;
}

Cell known_size(std::optional<Bytes> size) {
    return {size > Bytes{} ? to_string(*size) : ""};
}

/// The brief form drops the folders from absolute paths, which would fill a narrow column.
Cell name_of(const Submission& submission) {
    if (submission.label) {
        return {*submission.label};
    }
    std::vector<std::string> brief = submission.command;
    for (std::string& word : brief) {
        word.erase(0, word.starts_with('/') ? word.rfind('/') + 1 : 0);
    }
    return {text::shell_line({}, submission.command), Style::plain, text::shell_line({}, brief)};
}

/// The names of the parameters that tell these jobs apart, in the order of the command.
std::vector<std::string> distinguishing_parameters(const Submission& sweep,
                                                   std::span<const JobRecord> jobs) {
    std::vector<std::string> names;
    for (const auto& parameter : jobs.empty() ? Values{} : jobs.front().parameters) {
        const auto differs = [&](const JobRecord& job) {
            return job.parameters.at(parameter.first) != parameter.second;
        };
        if (jobs.size() < sweep.size || std::ranges::any_of(jobs, differs)) {
            names.push_back(parameter.first);
        }
    }
    const std::string line = text::join(sweep.command, " ");
    std::ranges::stable_sort(names, {},
                             [&](const auto& name) { return line.find("{" + name + "}"); });
    return names;
}

Cell name_in_sweep(const JobRecord& job, const std::vector<std::string>& parameters) {
    std::vector<std::string> assignments;
    std::vector<std::string> values;
    for (const std::string& name : parameters) {
        const std::string& value = job.parameters.at(name);
        assignments.push_back(text::concat(name, "=", value));
        values.push_back(value.substr(value.rfind('/') + 1));
    }
    return {text::join(assignments, " "), Style::plain, text::join(values, " ")};
}

Cell note_on(const JobRecord& job) {
    std::vector<std::string> parts;
    if (job.attempts > 1 && job.state != JobState::waiting) {
        parts.push_back(text::format("attempt {}", job.attempts));
    }
    const std::string reason = job.reason.value_or("");
    if (job.state == JobState::failed && job.last_line && reason.starts_with("it exited")) {
        parts.push_back(text::format("exit {}: {}", job.exit_status.value_or(0), *job.last_line));
    } else if (!reason.empty() && reason != "it was cancelled") {
        parts.push_back(reason);
    } else if (job.reserved_vram_bytes && job.peak_vram_bytes > job.reserved_vram_bytes) {
        return {"used more memory than it reserved", Style::yellow};
    }
    return {text::join(parts, ", "), went_wrong(job.state) ? Style::plain : Style::dim};
}

Cell place_of(const JobRecord& job) {
    const std::string devices =
        job.state == JobState::waiting ? "" : text::join(job.device_names, ",");
    if (!job.url) {
        return {devices};
    }
    return {devices.empty() ? job.node : text::concat(job.node, "/", devices)};
}

std::vector<Cell> job_row(std::string id, Cell name, const JobRecord& job) {
    const bool waits = job.state == JobState::waiting;
    return {{std::move(id)},
            std::move(name),
            {in_words(job.state) + (job.place ? text::format(" #{}", *job.place) : "") +
                 (job.stale ? " (stale)" : ""),
             style_of(job.state)},
            {waits ? "" : text::duration(job.run_seconds)},
            place_of(job),
            known_size(job.peak_vram_bytes),
            known_size(waits ? std::nullopt : job.reserved_vram_bytes),
            known_size(job.peak_ram_bytes),
            note_on(job)};
}

std::vector<Cell> sweep_row(const Terminal& terminal, const Submission& sweep,
                            std::span<const JobRecord> jobs) {
    std::string note = describe_counts(sweep);
    if (sweep.remaining_seconds) {
        note = text::format("ends in about {}; {}",
                            text::duration(std::max(*sweep.remaining_seconds, 1.0)), note);
    }
    std::optional<Bytes> peak = sweep.peak_vram_bytes;
    for (const JobRecord& job : jobs) {
        peak = std::max(peak, job.peak_vram_bytes);
    }
    const auto next = std::ranges::find(jobs, JobState::waiting, &JobRecord::state);
    if (sweep.stale != 0) {
        note = text::format("{} of these are stale: {}", sweep.stale, note);
    } else if (next != jobs.end() && sweep.count(JobState::running) == 0) {
        note += next->place ? text::format(" from #{}", *next->place) : "";
        note += ": " + next->reason.value_or("");
    }
    const auto dropped = std::ranges::find(jobs, JobState::cancelled, &JobRecord::state);
    if (dropped != jobs.end() && dropped->reason.value_or("").starts_with("it comes after")) {
        note += ": " + dropped->reason.value_or("");
    }
    const bool has_faults =
        std::ranges::any_of(sweep.counts, [](const auto& each) { return went_wrong(each.first); });
    const bool is_narrow = terminal.columns().value_or(SIZE_MAX) < 60;
    const Style calm = sweep.count(JobState::succeeded) == sweep.size ? Style::green : Style::plain;
    return {{sweep.id, Style::bold},
            name_of(sweep),
            {describe_progress(terminal, sweep, is_narrow ? 0 : progress_width),
             has_faults ? Style::red : calm},
            {text::duration(sweep.run_seconds)},
            {describe_nodes(sweep)},
            known_size(peak),
            {},
            {},
            {std::move(note)}};
}

}  // namespace

std::string describe_counts(const Submission& sum) {
    std::vector<std::string> parts;
    using enum JobState;
    for (const JobState state : {failed, timed_out, lost, cancelled, succeeded, running, waiting}) {
        if (sum.count(state) != 0) {
            parts.push_back(text::format("{} {}", sum.count(state), in_words(state)));
        }
    }
    return text::join(parts, ", ");
}

std::string describe_nodes(const Submission& submission) {
    std::vector<std::string_view> names;
    for (std::string_view url : submission.urls) {
        url.remove_prefix(url.starts_with("ssh://") ? 6 : 0);
        url.remove_suffix(url.ends_with(':') ? 1 : 0);
        names.push_back(url);
    }
    return text::join(names, ",");
}

std::string describe_progress(const Terminal& terminal, const Submission& sum, std::size_t width) {
    const std::size_t done = sum.size - sum.unfinished();
    const double share =
        static_cast<double>(done) / static_cast<double>(std::max<std::size_t>(sum.size, 1));
    return text::format("{}{}{}/{}", bar(terminal, share, width), width != 0 ? " " : "", done,
                        sum.size);
}

Table job_table(const Terminal& terminal, const JobList& list, bool folds) {
    const bool has_other_nodes = std::ranges::any_of(
        list.submissions, [](const Submission& each) { return !each.urls.empty(); });
    Table table({{.heading = "JOB"},
                 {.heading = "NAME", .min_width = 20},
                 {.heading = "STATE"},
                 {.heading = "TIME", .align_right = true, .drop_order = 2},
                 {.heading = "ON", .min_width = 13, .drop_order = has_other_nodes ? 1 : 3},
                 {.heading = "GPU PEAK", .align_right = true, .drop_order = 1},
                 {.heading = "RESERVED", .align_right = true, .drop_order = 4},
                 {.heading = "RAM PEAK", .align_right = true, .drop_order = 5},
                 {.heading = "NOTE", .min_width = 24}});
    auto first = list.jobs.begin();
    for (const Submission& submission : list.submissions) {
        const auto end = std::find_if(first, list.jobs.end(), [&](const JobRecord& job) {
            return text::cut(job.id, '.').first != submission.id;
        });
        const std::span jobs(first, end);
        first = end;
        const bool is_folded = folds && submission.size > 1;
        if (is_folded) {
            table.add(sweep_row(terminal, submission, jobs));
        }
        const std::vector<std::string> parameters = distinguishing_parameters(submission, jobs);
        for (const JobRecord& job : jobs) {
            if (submission.size == 1) {
                table.add(job_row(submission.id, name_of(submission), job));
            } else if (!is_folded || went_wrong(job.state)) {
                const std::string id = (is_folded ? "  " : "") + job.id;
                table.add(job_row(id, name_in_sweep(job, parameters), job));
            }
        }
    }
    return table;
}

}  // namespace berth::app
