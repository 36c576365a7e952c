// The JSON keys of `berth jobs` and the other commands for submitted jobs.
#include "jobs/submitted/json.hpp"

#include <berth/jobs.hpp>

#include "core/answers.hpp"

namespace berth::json {

static Table<JobRecord> table_of(Tag<JobRecord>) {
    static constexpr std::array rows{
        row<&JobRecord::id>("id", "The submission's id and the job's number, such as 12.3."),
        row<&JobRecord::label>("label", "The text that was given with --label."),
        row<&JobRecord::parameters>("parameters", "This job's value for each --each parameter."),
        row<&JobRecord::argv>("argv", "The command, with the parameters filled in."),
        row<&JobRecord::state>(
            "state",
            "The job's state. A lost job was interrupted, for example by a reboot, and its result "
            "is unknown."),
        row<&JobRecord::reason>("reason",
                                "Why the job waits or did not succeed, for people to read."),
        row<&JobRecord::exit_status>("exit_status", "The exit status, as a shell reports it."),
        row<&JobRecord::attempts>("attempts", "How many times the job was started."),
        row<&JobRecord::node>("node", "The name of the node that runs the job."),
        row<&JobRecord::devices>("devices", "The ids of the job's devices."),
        row<&JobRecord::device_names>(
            "device_names",
            "The names that berth's tables use for the job's devices, such as cuda:1."),
        row<&JobRecord::reserved_vram_bytes>(
            "reserved_vram_bytes",
            "The memory reserved on one GPU. For an exclusive lease, all of the GPU's memory."),
        row<&JobRecord::peak_vram_bytes>("peak_vram_bytes",
                                         "The most memory that the job used on any one GPU."),
        row<&JobRecord::peak_ram_bytes>("peak_ram_bytes",
                                        "The most host memory that the job used."),
        row<&JobRecord::submitted_at>("submitted_at",
                                      "When the job was submitted, in RFC 3339 and UTC."),
        row<&JobRecord::started_at>("started_at", "When the job started, in RFC 3339 and UTC."),
        row<&JobRecord::ended_at>("ended_at", "When the job ended, in RFC 3339 and UTC."),
        row<&JobRecord::run_seconds>("run_seconds", "How long the latest attempt has run."),
        row<&JobRecord::log>("log", "The path of the job's log file, once the job has started."),
        row<&JobRecord::last_line>("last_line",
                                   "The last line of output, if the job did not succeed."),
        row<&JobRecord::place>("place", "The position among this user's waiting jobs, from 1."),
        row<&JobRecord::url>("url", "The node or cluster that the job was sent to."),
        row<&JobRecord::remote_id>("remote_id", "The job's id on that node or cluster."),
        row<&JobRecord::stale>(
            "stale",
            "Whether that node or cluster is unreachable. The state is then the last one seen."),
    };
    return {"JobRecord", "One submitted job, as it was when it was listed.", rows};
}

static Table<Submission> table_of(Tag<Submission>) {
    static constexpr std::array rows{
        row<&Submission::id>("id", "The submission's id, such as 12."),
        row<&Submission::label>("label", "The text that was given with --label."),
        row<&Submission::command>("command", "The command, with each {NAME} as it was written."),
        row<&Submission::size>("size", "The number of jobs."),
        row<&Submission::counts>(
            "counts", "The number of jobs in each state. A state with no jobs is left out."),
        row<&Submission::peak_vram_bytes>(
            "peak_vram_bytes", "The highest peak of GPU memory among the finished jobs."),
        row<&Submission::run_seconds>(
            "run_seconds",
            "The time from the first job's start to the last job's end, or until now."),
        row<&Submission::remaining_seconds>(
            "remaining_seconds", "The time left, estimated from the jobs that have succeeded."),
        row<&Submission::urls>("urls", "The nodes and clusters that the jobs were sent to."),
        row<&Submission::stale>("stale",
                                "The number of jobs whose node or cluster is unreachable."),
    };
    return {"Submission", "A summary of all the jobs that were submitted together.", rows};
}

static Table<JobList> table_of(Tag<JobList>) {
    static constexpr std::array rows{
        row<&JobList::jobs>("jobs", "The jobs that were asked for."),
        row<&JobList::submissions>("submissions", "The submissions that the jobs belong to."),
        row<&JobList::hints>("hints", "Advice and cautions, for people to read."),
    };
    return {"JobList", "Jobs, and the submissions that they belong to.", rows};
}

const Type& jobs_answer_type() {
    return type_of<JobList>;
}

}  // namespace berth::json

namespace berth {

std::string to_json(const JobList& list) {
    return json::document_of(list);
}

}  // namespace berth
