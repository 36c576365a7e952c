// Sends a batch as a Slurm job array. Slurm forgets a job minutes after it ends, so each task also
// writes a notes file beside its log, with one line for each event: "start TIME NODE", "exit TIME
// STATUS", or "ended TIME REASON" if Slurm ended the task.
#include "jobs/sent/script.hpp"
#include "jobs/submitted/outcome.hpp"
#include "os/background.hpp"
#include "os/files.hpp"
#include "os/lock_files.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"
#include "support/text.hpp"

#include <array>

namespace berth::jobs {
namespace {

constexpr std::size_t max_notes_size = 65536;
constexpr std::size_t log_tail_size = 4096;

// The first task to start creates the link BATCH.id. If berth has marked the batch as lost, a plain
// file has that name, and the array cancels itself.
constexpr std::string_view script_start = R"sh(
command -p ln -s "$SLURM_ARRAY_JOB_ID" "$berth_batch.id" 2>/dev/null
if [ ! -L "$berth_batch.id" ]; then
    [ -e "$berth_batch.id" ] && scancel "$SLURM_ARRAY_JOB_ID"
    exit 125
fi
berth_task=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
berth_notes=$berth_batch.$SLURM_ARRAY_TASK_ID
note() { echo "$1 $(command -p date +%s) $2" >>"$berth_notes"; }
note start "$SLURMD_NODENAME"
)sh";

// Slurm may signal only this shell, and a shell handles signals only while its command runs in the
// background. A cancelled task must not be requeued.
constexpr std::string_view script_end = R"sh( >>"${berth_batch%/*}/$1.log" 2>&1 &
berth_pid=$! berth_ended=
ask() { squeue -h -t all -j "$berth_task" -o "$1"; }
pass_on() { berth_again=1; kill -s "$1" $berth_pid; }
trap 'pass_on TERM; berth_ended=1; note ended "$(ask %r)"' TERM
trap 'pass_on USR1' USR1
trap 'pass_on USR2' USR2
berth_again=1
while [ -n "$berth_again" ]; do
    berth_again=
    wait $berth_pid
    berth_status=$?
done
[ -z "$berth_ended" ] || exit $berth_status
note exit $berth_status
if [ $berth_status != 0 ] && [ "$(command -p grep -c ^exit "$berth_notes")" -le $berth_retries ] &&
    [ "$(ask %T)" = RUNNING ]; then
    trap - TERM
    scontrol requeue "$berth_task"
fi
exit $berth_status
)sh";

std::string path_of(const Batch& batch, std::string_view ending) {
    return text::format("{}/{}.{}", batch.logs, batch.name, ending);
}

std::string array_script(const Batch& batch, const SharedSettings& shared) {
    return text::concat(
        text::format("#!/bin/sh\numask {:03o}\nberth_retries={}\nberth_batch={}\n", shared.umask,
                     shared.retries, script_word(batch.logs + "/" + batch.name)),
        choose_task(batch, "SLURM_ARRAY_TASK_ID"), script_start,
        // If the folder is missing, Slurm would run the job in /tmp.
        "(cd ", script_word(shared.folder), " 2>/dev/null || { echo ",
        script_word("berth: this node has no folder " + shared.folder), "; exit 125; }\n",
        exec_line(shared.job.command, shared.parameter_names), ")", script_end);
}

/// Reports every line of an error, because sbatch gives the cause first and often adds a generic
/// line.
std::string call_slurm(const os::Command& command, os::Deadline deadline) {
    os::ProcessResult outcome = run_tool(command, deadline);
    if (outcome.status == 0) {
        return std::move(outcome.output);
    }
    const std::string said = text::excerpt(text::join(text::lines(outcome.errors), "; "), 600);
    throw Error(text::contains(said, "Unable to contact") ? ErrorCode::network : ErrorCode::system,
                said.empty() ? error_message_of(command, outcome) : said);
}

/// Removes the variables with which a user can filter or reformat these tools' output.
os::Command slurm_tool(std::string_view program, const std::string& cluster,
                       std::vector<std::string> arguments) {
    if (!cluster.empty()) {
        arguments.insert(arguments.begin(), "--clusters=" + cluster);
    }
    os::Command command = tool(program, std::move(arguments));
    std::erase_if(command.environment, [](const auto& variable) {
        return variable.first.starts_with("SQUEUE_") || variable.first.starts_with("SCANCEL_");
    });
    command.environment["SLURM_TIME_FORMAT"] = "%s";
    return command;
}

void send_array(Batch& batch, const Delivery& delivery, os::Deadline deadline) {
    const SharedSettings& shared = delivery.shared;
    const Choice& choice = delivery.destination.choice;
    std::vector<std::string> words = slurm_options(choice, widest_request_for(choice), shared.job);
    words.insert(words.end(), {"--chdir=" + shared.folder, "--output=/dev/null", "--ignore-pbs"});
    if (shared.retries > 0) {
        words.emplace_back("--requeue");
    }
    words.insert(words.end(), choice.address.sbatch_options.begin(),
                 choice.address.sbatch_options.end());
    const std::string limit = delivery.at_once ? text::format("%{}", *delivery.at_once) : "";
    words.insert(words.end(), {"--parsable", "--comment=" + batch.name,
                               text::format("--array=0-{}{}", batch.tasks.size() - 1, limit)});
    std::vector<std::string> conditions;
    if (!shared.after.empty()) {
        conditions.push_back("afterok:" + text::join(shared.after, ":"));
    }
    // Slurm limits each array separately, so with --at-once the arrays run one after another.
    if (delivery.at_once && !delivery.earlier_batches.empty()) {
        conditions.push_back("afterany:" + text::join(delivery.earlier_batches, ":"));
    }
    if (!conditions.empty()) {
        words.insert(words.end(),
                     {"--dependency=" + text::join(conditions, ","), "--kill-on-invalid-dep=yes"});
    }
    os::Command command = tool("sbatch", std::move(words));
    command.environment = shared.variables;
    command.environment.erase("BERTH_TOKEN");
    command.environment.erase("SBATCH_WAIT");
    command.input = array_script(batch, shared);
    os::make_private_folder(batch.logs);

    const std::string output = call_slurm(command, deadline);
    const auto lines = text::lines(output);
    const auto [id, cluster] = text::cut(lines.empty() ? "" : lines.back(), ';');
    if (!text::integer<std::uint32_t>(id)) {
        throw Error(ErrorCode::system, "sbatch printed no job id: " + text::excerpt(output));
    }
    batch.remote_id = id;
    batch.scope = cluster.empty() ? "" : checked(std::string(cluster), "._-");
}

/// The comment comes last, because it can contain any character.
constexpr const char* queue_format =
    "--Format=ArrayJobID:|,ArrayTaskID:|,State:|,exit_code:|,RestartCnt:|,StartTime:|,EndTime:|,"
    "NodeList:|,Reason:|,Comment:";

struct QueueRow {
    std::string_view array, index, state, exit_code, restarts, start, end, node, reason, comment;
};

/// All the user's tasks that Slurm remembers.
class SlurmQueue {
public:
    SlurmQueue(const std::string& cluster, os::Deadline deadline)
        : output_(call_slurm(
              slurm_tool("squeue", cluster,
                         {"--me", "--all", "--array", "--states=all", "--noheader", queue_format}),
              deadline)) {
        for (const std::string_view line : text::lines(output_)) {
            if (const auto cell = text::split(line, '|'); cell.size() >= 10) {
                const QueueRow row{cell[0], cell[1], cell[2], cell[3], cell[4],
                                   cell[5], cell[6], cell[7], cell[8], cell[9]};
                rows_[{row.array, text::integer<std::int64_t>(row.index).value_or(-1)}] = row;
            }
        }
    }
    SlurmQueue(const SlurmQueue&) = delete;
    SlurmQueue& operator=(const SlurmQueue&) = delete;

    /// Checks the comment, because a reset controller reuses ids. A site may replace the comment,
    /// so only the name of another batch counts as a mismatch.
    [[nodiscard]] const QueueRow* find(const Batch& batch, const Task& task) const {
        const auto found = rows_.find({batch.remote_id.value_or(""), task.index});
        const bool is_ours = found != rows_.end() && (found->second.comment == batch.name ||
                                                      !found->second.comment.starts_with("berth-"));
        return is_ours ? &found->second : nullptr;
    }

    [[nodiscard]] std::optional<std::string> id_of(const Batch& batch) const {
        for (const auto& [key, row] : rows_) {
            if (row.comment == batch.name) {
                return std::string(row.array);
            }
        }
        return std::nullopt;
    }

private:
    std::string output_;
    std::map<std::pair<std::string_view, std::int64_t>, QueueRow> rows_;
};

void settle_array(Batch& batch, os::Deadline deadline) {
    batch.remote_id = SlurmQueue(batch.scope, deadline).id_of(batch);
    os::make_private_folder(batch.logs);
    if (!batch.remote_id && !os::create_marker(path_of(batch, "id"))) {
        batch.remote_id = os::read_link(path_of(batch, "id"));
    }
}

std::optional<std::int64_t> slurm_time(std::string_view seconds) {
    const auto count = text::integer<std::uint32_t>(seconds);
    return count ? std::optional(std::int64_t{*count} * 1000) : std::nullopt;
}

/// Older Slurm versions print a wait() status, and newer ones print "STATUS:SIGNAL".
int status_in(std::string_view exit_code) {
    const auto [first, second] = text::cut(exit_code, ':');
    const int number = text::integer<std::uint16_t>(first).value_or(0);
    const int signal =
        second.empty() ? number % 128 : text::integer<std::uint8_t>(second).value_or(0);
    if (signal != 0) {
        return 128 + signal;
    }
    return second.empty() ? number / 256 : number;
}

Report report_from_notes(const Batch& batch, const Task& task) {
    Report report{
        .state = JobState::lost,
        .reason = "it never started and Slurm no longer lists it, perhaps because of scancel"};
    const auto notes = os::read_file(path_of(batch, std::to_string(task.index)), max_notes_size);
    for (const std::string_view line : text::lines(notes ? std::string_view(*notes) : "")) {
        const auto [event, rest] = text::cut(line, ' ');
        const auto [time, detail] = text::cut(rest, ' ');
        if (event == "start") {
            report = {.state = JobState::lost,
                      .reason = "Slurm no longer lists it, and its result is unknown",
                      .attempts = report.attempts + 1,
                      .node = text::excerpt(detail),
                      .started_at = slurm_time(time)};
            continue;
        }
        report.ended_at = slurm_time(time);
        report.reason.reset();
        if (event == "exit") {
            note_exit(report, text::integer<std::uint8_t>(detail).value_or(own_failure));
        } else if (detail == "TimeLimit") {
            note_time_limit(report);
        } else {
            report.state = JobState::cancelled;
            report.reason = "Slurm ended it";
        }
    }
    return report;
}

/// For a task that has ended, Slurm's state overrides the task's notes.
void add_ending(const QueueRow& row, const Batch& batch, Report& report) {
    const bool has_started = report.attempts != 0;
    report.reason.reset();
    report.exit_status.reset();
    report.ended_at = slurm_time(row.end);
    if (row.state == "COMPLETED" || row.state == "FAILED") {
        note_exit(report, status_in(row.exit_code));
        if (row.state == "FAILED" && !has_started) {
            report.state = JobState::failed;
            report.node = text::excerpt(row.node);
            report.reason = report.exit_status == own_failure
                                ? text::format(
                                      "its node cannot write to {}; set XDG_STATE_HOME "
                                      "to a folder that the cluster shares",
                                      batch.logs)
                                : "Slurm could not start it: " + text::excerpt(row.reason);
        } else if (row.state == "FAILED" && report.state != JobState::failed) {
            report.state = JobState::failed;
            report.reason = "Slurm marked it as failed: " + text::excerpt(row.reason);
        }
    } else if (row.state == "OUT_OF_MEMORY") {
        report.state = JobState::failed;
        report.reason = "Slurm ended it for using more host memory than it asked for";
    } else if (row.state == "TIMEOUT" || row.state == "DEADLINE") {
        note_time_limit(report);
    } else if (row.state == "CANCELLED") {
        report.state = JobState::cancelled;
        report.reason = "it was cancelled in Slurm";
    } else {
        report.state = JobState::lost;
        report.reason = text::concat("Slurm ended it with ", row.state);
    }
}

Report report_of_task(const Batch& batch, const Task& task, const QueueRow* row) {
    constexpr std::array<std::string_view, 6> running{"RUNNING", "COMPLETING", "SUSPENDED",
                                                      "STOPPED", "SIGNALING",  "STAGE_OUT"};
    constexpr std::array<std::string_view, 9> ended{"COMPLETED", "FAILED",    "OUT_OF_MEMORY",
                                                    "TIMEOUT",   "DEADLINE",  "CANCELLED",
                                                    "NODE_FAIL", "BOOT_FAIL", "PREEMPTED"};
    if (row != nullptr && !holds(ended, row->state)) {
        const std::int64_t restarts = text::integer<std::uint16_t>(row->restarts).value_or(0);
        if (holds(running, row->state)) {
            return {.state = JobState::running,
                    .reason = row->state == "SUSPENDED" ? std::optional("Slurm has suspended it")
                                                        : std::nullopt,
                    .attempts = restarts + 1,
                    .node = text::excerpt(row->node),
                    .started_at = slurm_time(row->start)};
        }
        return {.state = JobState::waiting,
                .reason = row->reason == "None" ? "it waits in Slurm's queue"
                                                : "Slurm says: " + text::excerpt(row->reason, 200),
                .attempts = restarts};
    }
    Report report = report_from_notes(batch, task);
    if (row != nullptr) {
        add_ending(*row, batch, report);
    }
    if (report.state != JobState::succeeded && report.attempts != 0) {
        const std::string log = text::format("{}/{}.log", batch.logs, task.number);
        report.last_line = last_line_of(os::read_part(log, 0, log_tail_size, true));
    }
    return report;
}

void look_at_arrays(std::span<Batch* const> batches, os::Deadline deadline) {
    const SlurmQueue queue(batches.front()->scope, deadline);
    for (Batch* batch : batches) {
        for (Task& task : batch->tasks) {
            task.report = report_of_task(*batch, task, queue.find(*batch, task));
        }
    }
}

void cancel_tasks(const Batch& batch, bool is_all, os::Deadline deadline) {
    std::vector<std::string> words{"--quiet"};
    const std::string id = batch.remote_id.value_or("");
    if (is_all) {
        words.push_back(id);
    } else {
        for (const Task& task : batch.tasks) {
            words.push_back(text::format("{}_{}", id, task.index));
        }
    }
    call_slurm(slurm_tool("scancel", batch.scope, std::move(words)), deadline);
}

}  // namespace

const Backend slurm_backend{.send = send_array,
                            .settle = settle_array,
                            .look = look_at_arrays,
                            .cancel = cancel_tasks,
                            .fetch_logs = nullptr,
                            .remove = nullptr};

std::size_t slurm_array_limit(os::Deadline deadline) {
    const std::string config = call_slurm(slurm_tool("scontrol", "", {"show", "config"}), deadline);
    const auto setting = [&](std::string_view key) {
        return text::value_of(config, key).value_or("");
    };
    const auto size = text::integer<std::size_t>(setting("MaxArraySize"));
    if (size.value_or(0) == 0) {
        throw Error(ErrorCode::unsupported, "this Slurm cluster does not allow job arrays",
                    "use `berth run` to send one job at a time");
    }
    for (const std::string_view parameter : text::split(setting("SchedulerParameters"), ',')) {
        const auto [name, value] = text::cut(parameter, '=');
        const std::size_t tasks = text::integer<std::size_t>(value).value_or(0);
        if (text::equals_ignoring_case(name, "max_array_tasks") && tasks != 0) {
            return std::min(*size, tasks);
        }
    }
    return *size;
}

}  // namespace berth::jobs
