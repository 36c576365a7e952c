// The commands for submitted jobs.
#include "flags.hpp"
#include "job_table.hpp"
#include "progress_line.hpp"
#include "report.hpp"
#include "support/text.hpp"
#include "support/times.hpp"

#include <utility>

namespace berth::app {
namespace {

using settings::JobFilter;

/// How many jobs of each unsuccessful state are listed under a folded sweep.
constexpr std::size_t faults_shown = 3;

/// Without a `fallback`, the argument is required.
Flag jobs_argument(std::string_view fallback = "") {
    Flag flag = setting_flag("JOB", "JOB",
                             "A submission (12), one job of a submission (12.3), or a label. A "
                             "label means the latest submission with that label.");
    flag.required = fallback.empty();
    flag.help += flag.required ? "" : text::concat(" Default: ", fallback, ".");
    return flag;
}

Flag node_timeout_flag() {
    return setting_flag("--timeout", "SECONDS",
                        "How long to wait for the nodes that the jobs were sent to. Default: the "
                        "timeout that the jobs were submitted with.");
}

/// Returns true if it printed JSON, in which case the caller prints nothing more.
bool print_hints_or_json(const Invocation& invocation, const JobList& list) {
    for (const std::string& hint : list.hints) {
        invocation.err.paragraph("berth: ", hint);
    }
    if (invocation.json) {
        print_json(invocation, to_json(list));
    }
    return invocation.json;
}

Submission sum_of(const JobList& list) {
    Submission sum{.size = list.jobs.size()};
    for (const JobRecord& job : list.jobs) {
        ++sum.counts[job.state];
    }
    return sum;
}

Exit run_submit(const Invocation& invocation) {
    Sweep sweep = invocation.sweep;
    if (!invocation.json) {
        sweep.most_returned = 0;
    }
    if (!invocation.options.nodes.empty() || invocation.need.location == Location::network) {
        advise_on_interrupt(
            "\nberth: interrupted. Some jobs may have been sent already; see `berth jobs`.\n"
            "To send the missing jobs, repeat this command in the same folder.\n");
    }
    const JobList list =
        submit(invocation.need, settings::job_of(invocation), sweep, invocation.options);
    if (print_hints_or_json(invocation, list)) {
        return Exit::yes;
    }
    const std::string& id = list.submissions.at(0).id;
    const std::size_t size = list.submissions.at(0).size;
    const std::string nodes = describe_nodes(list.submissions.at(0));
    invocation.out.write(id + "\n");
    if (terminal_width(stderr)) {
        invocation.err.paragraph(
            "", text::format("Queued {0}{3}. See `berth jobs {1}` and `berth logs {1}{2}`.",
                             text::counted(size, "job"), id, size > 1 ? ".1" : "",
                             nodes.empty() ? "" : " on " + nodes));
    }
    return Exit::yes;
}

Exit run_jobs(const Invocation& invocation) {
    JobQuery query = invocation.query;
    const bool folds = !invocation.json && query.names.empty() && !query.state;
    if (folds) {
        query.most_of_a_state = faults_shown;
    }
    const JobList list = list_jobs(query, invocation.options);
    if (print_hints_or_json(invocation, list)) {
        return Exit::yes;
    }
    if (list.submissions.empty()) {
        invocation.out.write("No jobs.\n");
        return Exit::yes;
    }
    job_table(invocation.out, list, folds).print(invocation.out);
    const Submission& last = list.submissions.back();
    if (terminal_width(stdout) && last.size > 1) {
        const auto failed = std::ranges::find(list.jobs, JobState::failed, &JobRecord::state);
        const std::string example = failed != list.jobs.end() ? failed->id : last.id + ".1";
        const std::string tip =
            folds ? text::format("`berth jobs {}` lists each job of that sweep.", last.id)
                  : text::format("`berth logs {}` prints that job's output.", example);
        invocation.out.write("\n" + invocation.out.paint(tip, Style::dim) + "\n");
    }
    return Exit::yes;
}

Exit run_logs(const Invocation& invocation) {
    if (invocation.query.names.size() != 1) {
        throw Error(ErrorCode::invalid_argument, "name one job or submission",
                    "for example, `berth logs 12.3`");
    }
    const std::string& name = invocation.query.names.front();
    // The JSON has the path of each log file, not the file's content.
    if (invocation.json) {
        print_json(invocation,
                   to_json(list_jobs({.names = {name}, .fetch_logs = true}, invocation.options)));
        return Exit::yes;
    }
    std::string shown;
    const auto print = [&](const JobRecord& job, std::string_view piece) {
        if (std::exchange(shown, job.id) != job.id && job.id != name && !job.parameters.empty() &&
            terminal_width(stdout)) {
            invocation.err.write(invocation.err.paint("==> " + job.id + " <==", Style::dim) + "\n");
        }
        invocation.out.write(piece);
    };
    const auto tell = [&](const std::string& message) {
        invocation.err.paragraph("berth: ", message);
    };
    read_logs(name, print, {.follow = invocation.follow, .on_message = tell}, invocation.options);
    return Exit::yes;
}

JobList wait_with_progress(const Invocation& invocation) {
    ProgressLine line(invocation.err);
    const auto show = [&](const Submission& sum) {
        const std::string end =
            sum.remaining_seconds
                ? ", about " + text::duration(std::max(*sum.remaining_seconds, 1.0)) + " left"
                : "";
        line.show(text::format("{}  {} running{}", describe_progress(invocation.err, sum, 20),
                               sum.count(JobState::running), end));
    };
    const auto tell = [&](const std::string& message) {
        line.clear();
        invocation.err.paragraph("berth: ", message + "; still waiting");
    };
    return wait_for_jobs(invocation.query.names, {.on_progress = show, .on_message = tell},
                         invocation.options);
}

Exit run_wait(const Invocation& invocation) {
    const JobList list = wait_with_progress(invocation);
    const Exit status = settings::status_of(list);
    if (!print_hints_or_json(invocation, list) && !list.jobs.empty() &&
        (status != Exit::yes || terminal_width(stderr))) {
        invocation.err.paragraph(
            "", describe_counts(sum_of(list)) +
                    (status != Exit::yes ? "; see `berth jobs` for the reasons" : ""));
    }
    return status;
}

Exit run_cancel(const Invocation& invocation) {
    const JobList list = cancel_jobs(invocation.query.names, invocation.options);
    if (!print_hints_or_json(invocation, list)) {
        invocation.out.paragraph("", describe_counts(sum_of(list)));
    }
    return Exit::yes;
}

Exit run_retry(const Invocation& invocation) {
    const JobList list = retry_jobs(invocation.query.names, invocation.options);
    if (!print_hints_or_json(invocation, list)) {
        invocation.out.write(
            text::format("Queued {} again.\n", text::counted(list.jobs.size(), "job")));
    }
    return Exit::yes;
}

Exit run_clean(const Invocation& invocation) {
    const JobList list = clean_jobs(invocation.older_than, invocation.options);
    if (!print_hints_or_json(invocation, list)) {
        invocation.out.write(text::format("Removed {}.\n", text::counted(list.jobs.size(), "job")));
    }
    return Exit::yes;
}

}  // namespace

Command submit_command() {
    const std::vector<Flag> sweep = in_group(
        "Sweeps and dependencies",
        {setting_flag("--each", "NAME=VALUES",
                      "Submit one job per value, with {NAME} in the command replaced by the value. "
                      "VALUES is a range such as 1..30, or a list such as a,b,c. Several --each "
                      "flags give one job per combination, up to 100000 jobs."),
         offering_jobs<JobFilter::can_succeed>(
             setting_flag("--after", "JOB",
                          "Start only after JOB has succeeded, and cancel these jobs if it does "
                          "not. JOB is a submission (12), one job (12.3), or a label.")),
         setting_flag("--at-once", "N",
                      "Run at most N of these jobs at the same time. Default: as many as fit."),
         setting_flag("--retries", "N", "Run a failed job again up to N times. Default: 0.")});
    const std::vector<Flag> place = in_group(
        "Where the jobs run",
        {node_flag("Send the jobs to this node or cluster. URL is ssh://HOST, slurm:[PARTITION], "
                   "kubernetes:[CONTEXT], or the name of a node in ~/.config/berth/config.toml. "
                   "Default: this machine."),
         image_flag(),
         setting_flag(
             "--timeout", "SECONDS",
             "How long to wait for drivers and nodes to answer. Later commands about these "
             "jobs use the same timeout. Default: 5.")});
    return {.name = "submit",
            .summary = "Queue a job or a sweep to run in the background",
            .details =
                "Prints the submission's id and returns. The jobs keep running after you close the "
                "terminal. The command runs directly, not through a shell.",
            .examples =
                "berth submit --vram 10GiB -- python train.py\n"
                "berth submit --vram auto --each seed=1..30 -- python train.py --seed {seed}\n"
                "berth submit --after 12 --accelerator none -- python plot.py\n"
                "berth submit --node slurm: --vram 20GiB --each n=1..9 -- python train.py {n}",
            .flags = joined_flags({sweep, job_flags(), place, model_option_flags(), {json_flag()}}),
            .run = run_submit,
            .takes_command = true};
}

Command jobs_command() {
    return {
        .name = "jobs",
        .summary = "List your unfinished and recent jobs",
        .examples =
            "berth jobs\n"
            "berth jobs 12    # each job of submission 12\n"
            "berth jobs --all --state failed",
        .flags = {offering_jobs<JobFilter::any>(jobs_argument(
                      "all unfinished jobs, and up to 20 submissions from the last 7 days")),
                  setting_flag("--all", "", "Also list older jobs."),
                  setting_flag("--state", "STATE", "List only the jobs in this state. Values: {}."),
                  node_timeout_flag(), json_flag()},
        .run = run_jobs};
}

Command logs_command() {
    Flag job = offering_jobs<JobFilter::any>(jobs_argument());
    job.repeats = false;
    const Flag follow{"--follow", "", "Keep printing new output until the job has finished.",
                      [](Invocation& call, const std::string&) { call.follow = true; }};
    return {.name = "logs",
            .summary = "Print a job's output",
            .details = "For a sweep, prints the output of each job in turn.",
            .examples =
                "berth logs 12.3\n"
                "berth logs 12.3 --follow",
            .flags = {job, follow, node_timeout_flag(), json_flag()},
            .run = run_logs};
}

Command wait_command() {
    return {.name = "wait",
            .summary = "Wait until jobs have finished",
            .details = "Exits with 0 if all of the jobs succeeded, and with 1 otherwise.",
            .examples =
                "berth wait\n"
                "berth wait lr-sweep && python plot.py",
            .flags = {offering_jobs<JobFilter::unfinished>(
                          jobs_argument("all unfinished jobs, and the latest submission")),
                      node_timeout_flag(), json_flag()},
            .run = run_wait};
}

Command cancel_command() {
    return {.name = "cancel",
            .summary = "Stop running jobs and cancel waiting jobs",
            .details = "Returns after every process of the jobs has exited.",
            .examples =
                "berth cancel 12\n"
                "berth cancel 12.3 12.4",
            .flags = {offering_jobs<JobFilter::unfinished>(jobs_argument()), node_timeout_flag(),
                      json_flag()},
            .run = run_cancel};
}

Command retry_command() {
    return {.name = "retry",
            .summary = "Queue unsuccessful jobs again",
            .details = "Retries the jobs that failed, timed out, were cancelled or were lost.",
            .examples =
                "berth retry lr-sweep\n"
                "berth retry 12.3",
            .flags = {offering_jobs<JobFilter::unsuccessful>(jobs_argument()), node_timeout_flag(),
                      json_flag()},
            .run = run_retry};
}

Command clean_command() {
    return {.name = "clean",
            .summary = "Remove finished jobs and their logs",
            .details =
                "A submission is removed only if all of its jobs have finished and no "
                "unfinished job depends on it.",
            .examples =
                "berth clean\n"
                "berth clean --older-than 30d",
            .flags = {setting_flag("--older-than", "DURATION",
                                   "Remove only the submissions that finished at least this long "
                                   "ago, such as 12h or 30d. Default: 0."),
                      node_timeout_flag(), json_flag()},
            .run = run_clean};
}

}  // namespace berth::app
