// One user's jobs on one machine. The folder is berth/HOST/ under XDG_STATE_HOME. Only one machine
// opens it, so SQLite's write-ahead log is safe even in a home folder on NFS.
//
//   jobs.db          the database; `PRAGMA user_version` is its version
//   locks            one byte each for the runner, workers and senders, locked while they live
//   bell             the pipe on which the runner sleeps
//   logs/ID/N.log    the output of job ID.N
//   logs/ID/BATCH.N  a Slurm task's notes on its start and end
//
// The migrations in store.cpp define the columns. Each table has one row for each:
//
//   submissions   call to submit()
//   jobs          job, with its latest attempt
//   dependencies  --after
//   totals        submission; a trigger counts its jobs by state, so that listing reads few rows
//   workers       worker, with its job and lease
//   batches       Slurm array, Kubernetes Job or SSH submission that jobs were sent in
//   received      batch that another machine has sent here or given up; `clean` keeps these
//   peaks         measured run; `clean` keeps these
//
// Opening an older store migrates it in one transaction. The older release's runner then exits, and
// its workers finish their jobs. A newer store is refused and left unchanged.
#pragma once

#include <berth/jobs.hpp>

#include "jobs/sizing.hpp"
#include "os/background.hpp"
#include "os/database.hpp"

namespace berth::jobs {

/// Milliseconds since 1970, as the store keeps times.
std::int64_t milliseconds_now();

/// The number of the runner's lock. A worker's lock number is the worker's id.
inline constexpr std::int64_t runner_lock = 0;

class JobStore {
public:
    /// This machine's folder under XDG_STATE_HOME. Throws Error if there is no home folder.
    static std::string default_folder();
    static bool exists_in(const std::string& folder);

    /// Creates the store, or upgrades it to this release's version in one transaction. Throws
    /// Error, and changes nothing, if a newer release wrote it.
    explicit JobStore(std::string path);

    [[nodiscard]] std::string locks_path() const { return folder + "/locks"; }
    [[nodiscard]] std::string notifier_path() const { return folder + "/bell"; }
    [[nodiscard]] std::string logs_of(std::int64_t submission) const;
    [[nodiscard]] std::string log_of(std::int64_t submission, std::int64_t number) const;

    void wake_runner() const;

    /// Starts a runner if there are unfinished jobs and no runner is alive.
    void ensure_runner(const std::optional<std::string>& program);

    /// Counts only jobs that run on this machine.
    [[nodiscard]] bool has_unfinished_jobs();

    /// The peaks of earlier runs in this folder that had the same command template, or exactly
    /// these arguments.
    Sizes sizes_of(const std::string& working_folder, const std::vector<std::string>& command);
    void note_peak(const std::string& working_folder, const std::vector<std::string>& command,
                   const Peak& peak);

    const std::string folder;
    os::Database database;
    const os::NumberedLocks locks;

private:
    void stop_old_runner() const;
};

/// Packs strings into one column, each followed by a NUL. They may contain any other byte.
std::string pack(const std::vector<std::string>& texts);
std::vector<std::string> unpack(std::string_view packed);

os::Environment unpack_variables(std::string_view packed);

Values name_values(const std::vector<std::string>& names, std::string_view packed_values);

std::optional<Bytes> size_in(const os::Rows& rows, int column);

}  // namespace berth::jobs
