#include "job_table.hpp"

#include "support/format.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"
#include "support/times.hpp"

#include <algorithm>

namespace berth::app {
namespace {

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

Cell size_cell(std::optional<Bytes> size) {
    return {size > Bytes{} ? to_string(*size) : ""};
}

std::string name_of(const JobRecord& job, bool is_of_sweep) {
    if (!is_of_sweep) {
        return job.label.value_or(text::shell_line({}, job.argv));
    }
    std::vector<std::string> values;
    for (const auto& [name, value] : job.parameters) {
        values.push_back(text::concat(name, "=", value));
    }
    return text::join(values, " ");
}

Cell note_on(const JobRecord& job) {
    if (job.state == JobState::failed && job.last_line) {
        return {text::format("exit {}: {}", job.exit_status.value_or(0), *job.last_line)};
    }
    if (job.state == JobState::cancelled && job.reason == "it was cancelled") {
        return {};
    }
    if (!job.reason && job.attempts > 1) {
        return {text::format("attempt {}", job.attempts), Style::dim};
    }
    return {job.reason.value_or(""), went_wrong(job.state) ? Style::plain : Style::dim};
}

std::vector<Cell> job_row(const JobRecord& job, const Submission& submission, bool is_indented) {
    const bool is_of_sweep = submission.size > 1;
    const bool waits = job.state == JobState::waiting;
    return {{is_of_sweep ? (is_indented ? "  " : "") + job.id : submission.id},
            {name_of(job, is_of_sweep)},
            {in_words(job.state) + (job.place ? text::format(" #{}", *job.place) : ""),
             style_of(job.state)},
            {waits ? "" : text::duration(job.run_seconds)},
            {waits ? "" : text::join(job.device_names, ",")},
            size_cell(job.peak_vram_bytes),
            size_cell(waits ? std::nullopt : job.reserved_vram_bytes),
            size_cell(job.peak_ram_bytes),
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
    if (next != jobs.end() && sweep.count(JobState::running) == 0) {
        note += text::format(" from #{}: {}", next->place.value_or(1), next->reason.value_or(""));
    }
    const bool has_faults =
        std::ranges::any_of(sweep.counts, [](const auto& each) { return went_wrong(each.first); });
    const Style calm = sweep.count(JobState::succeeded) == sweep.size ? Style::green : Style::plain;
    return {{sweep.id, Style::bold},
            {sweep.label.value_or(text::shell_line({}, sweep.command))},
            {describe_progress(terminal, sweep, progress_width), has_faults ? Style::red : calm},
            {text::duration(sweep.run_seconds)},
            {},
            size_cell(peak),
            {},
            {},
            {std::move(note)}};
}

}  // namespace

std::string describe_counts(const Submission& sum) {
    std::vector<std::string> parts;
    using enum JobState;
    for (const JobState state : {succeeded, failed, timed_out, lost, cancelled, running, waiting}) {
        if (sum.count(state) != 0) {
            parts.push_back(text::format("{} {}", sum.count(state), in_words(state)));
        }
    }
    return text::join(parts, ", ");
}

std::string describe_progress(const Terminal& terminal, const Submission& sum, std::size_t width) {
    const std::size_t done = sum.size - sum.unfinished();
    const double share =
        static_cast<double>(done) / static_cast<double>(std::max<std::size_t>(sum.size, 1));
    return text::format("{} {}/{}", bar(terminal, share, width), done, sum.size);
}

Table job_table(const Terminal& terminal, const JobList& list, bool folds) {
    Table table({{.heading = "JOB"},
                 {.heading = "NAME", .min_width = 16},
                 {.heading = "STATE"},
                 {.heading = "TIME", .align_right = true},
                 {.heading = "ON", .min_width = 13, .drop_order = 1},
                 {.heading = "GPU PEAK", .align_right = true},
                 {.heading = "RESERVED", .align_right = true, .drop_order = 2},
                 {.heading = "RAM PEAK", .align_right = true, .drop_order = 3},
                 {.heading = "NOTE", .min_width = 40}});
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
        for (const JobRecord& job : jobs) {
            if (!is_folded || went_wrong(job.state)) {
                table.add(job_row(job, submission, is_folded));
            }
        }
    }
    return table;
}

}  // namespace berth::app
