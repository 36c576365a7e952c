// Processes that outlive their terminal, and their private files. On Windows these throw Error.
#pragma once

#include "os/system.hpp"

#include <cstdint>

namespace berth::os {

/// The first argument of the processes that run submitted jobs. These processes never count as part
/// of a job, even if a job started them.
inline constexpr std::string_view runner_request = "__runner";
inline constexpr std::string_view worker_request = "__worker";

/// The first argument when berth on another machine sends a job request to this one.
inline constexpr std::string_view jobs_request = "__jobs";

/// Throws Error if this system does not support background jobs.
void require_background_jobs();

/// Creates the folder and its parents, accessible only to this user. Throws Error.
void make_private_folder(const std::string& path);

/// Creates an empty file that only this user can access, unless it exists. Throws Error.
void make_private_file(const std::string& path);

/// Does nothing unless the folder is empty.
void remove_folder(const std::string& path);

/// Numbered locks in one file. The kernel releases a lock when the last process that holds it
/// exits.
class NumberedLocks {
public:
    /// Throws Error.
    explicit NumberedLocks(const std::string& path);
    NumberedLocks(const NumberedLocks&) = delete;
    NumberedLocks& operator=(const NumberedLocks&) = delete;
    ~NumberedLocks();

    [[nodiscard]] bool try_lock(std::int64_t number) const;
    void unlock(std::int64_t number) const;

    /// Ignores the locks that this object holds.
    [[nodiscard]] bool is_locked(std::int64_t number) const;

    [[nodiscard]] int descriptor() const { return descriptor_; }

private:
    int descriptor_ = -1;
};

/// Starts berth in a new session, with no standard streams. The child inherits the locks, and must
/// call enter_background(). Returns its pid. Throws Error.
int start_in_background(const std::string& program, const std::vector<std::string>& arguments,
                        const Environment& variables, const NumberedLocks& locks);

/// Stops this process's children from inheriting its locks, and closes its other inherited files.
void enter_background();

void drop_inherited_locks();

/// Calls `wake` on a thread whenever wake_process() is called with this process's pid.
void on_wake(std::function<void()> wake);

/// Sends SIGURG, which is harmless if the pid now belongs to another program.
void wake_process(int pid);

/// Ends a process that is not this process's child, along with its descendants.
void end_process(int pid, bool at_once);

int current_umask();

/// This process's niceness, CPUs and soft resource limits, as text for apply_limits().
std::string current_limits();

/// Applies the limits to processes that this thread starts, as far as the system allows.
void apply_limits(std::string_view limits);

/// Throws Error.
void enter_folder(const std::string& folder, int umask);

/// Appends this process's standard output and error to a private file. Returns the file's previous
/// size. Throws Error.
std::uint64_t redirect_output(const std::string& path);

/// Reads up to `limit` bytes from `offset`. If `last` is set and there are more, reads the last
/// `limit` bytes instead.
std::string read_part(const std::string& path, std::uint64_t offset, std::size_t limit,
                      bool last = false);

/// Writes to a private file at `offset`, and truncates the file after the new content. Throws
/// Error.
void write_part(const std::string& path, std::uint64_t offset, std::string_view content);

/// The CPU time of this process and of its children that have exited.
std::chrono::microseconds processor_time();

}  // namespace berth::os
