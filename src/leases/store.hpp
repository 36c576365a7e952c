// The folder of lease records. It has no global lock, so a stopped process cannot block others.
// Users write only to their own files, and berth ignores all other names in the folder.
//
//   berth-lease-ID         the record of a holder or waiter (record.hpp); ID is 12 hex digits
//   berth-bell-ID-SUFFIX   the pipe on which a waiter sleeps; on Windows, named events
//   berth-pass-ID-N        an empty file, created by the Nth job to overtake that waiter
//   berth-poll-VIEW        a poller's lock, which contains its pid
//   berth-poll-VIEW-bell   the pipe on which that poller sleeps
//   berth-poll-VIEW-probe  its latest probe (poll_files.hpp)
//   berth-poll-VIEW-queue  its summary of the queue
//
// A record is alive while its owner holds the file's lock (os/lock_files.hpp). Dead records are
// removed by their user's waiters, or at that user's next lease.
#pragma once

#include "leases/record.hpp"
#include "os/lock_files.hpp"

namespace berth::leases {

/// How many times later jobs may overtake a waiter.
inline constexpr int max_overtakes = 8;

/// An arrival is refused once the store has this many holders and waiters.
inline constexpr std::size_t max_records = 4096;

/// A waiter that has not touched its record for this long counts as suspended.
inline constexpr std::chrono::seconds longest_silence{30};

/// Twelve random hex digits.
std::string new_id();
bool is_id(std::string_view text);

/// The id in the name of a record file, or of an overtake marker. Empty for any other name.
std::string_view record_named(std::string_view name);
std::string_view record_overtaken_by(std::string_view name);

class Store {
public:
    /// Uses BERTH_STATE_DIR, or else the machine-wide folder.
    Store();

    [[nodiscard]] const std::string& folder() const { return folder_; }
    [[nodiscard]] std::string record_path(std::string_view id) const;
    [[nodiscard]] std::string notifier_path(const Record& record) const;

    /// The path prefix of the files that waiters with this view share.
    [[nodiscard]] std::string poll_path(std::string_view view) const;

    /// The live records, in order of arrival. Every record and line that was written before the
    /// call is included. Throws Error.
    [[nodiscard]] Records read() const;

    /// Does not fill in `times_overtaken`.
    [[nodiscard]] std::optional<Record> read(std::string_view id) const;

    /// Creates the folder if it is missing, and makes its path absolute.
    void prepare();

    /// Writes the record under a new id. If that fails, it removes dead files and tries once more.
    /// Throws Error.
    [[nodiscard]] std::unique_ptr<os::LockFile> publish(Record& record);

    /// Records that the waiter was overtaken. Returns false if it has already reached
    /// `max_overtakes`.
    [[nodiscard]] bool overtake(const Record& waiter) const;

    [[nodiscard]] int count_overtakes(std::string_view id) const;

    /// Removes the waiter's overtake markers, where this user has permission.
    void forget_overtakes(const Record& waiter) const;

    /// Removes the files of dead holders, waiters and pollers, where this user has permission.
    void sweep(const Records& live) const;

    /// Removes the files of one dead record.
    void sweep(const Record& gone) const;

private:
    [[nodiscard]] std::string pass_path(std::string_view id, int number) const;
    static bool is_dead(const std::string& lock_path);

    std::string folder_;
};

}  // namespace berth::leases
