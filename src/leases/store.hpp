// The folder of records. It has no lock of its own, so nobody can be kept out of it.
#pragma once

#include "leases/record.hpp"
#include "os/lock_files.hpp"

namespace berth::leases {

/// How often a later job may start at a waiter's expense.
inline constexpr int max_overtakes = 8;

/// An arrival is refused once the store has this many holders and waiters.
inline constexpr std::size_t max_records = 4096;

/// A waiter that has not stirred for this long counts as suspended.
inline constexpr std::chrono::seconds longest_silence{30};

/// Twelve random hex digits.
std::string new_id();
bool is_id(std::string_view text);

/// The id of the record that a file of this name is, or counts an overtaking of. Otherwise empty.
std::string_view record_named(std::string_view name);
std::string_view record_overtaken_by(std::string_view name);

class Store {
public:
    /// BERTH_STATE_DIR, or the machine's.
    Store();

    [[nodiscard]] const std::string& folder() const { return folder_; }
    [[nodiscard]] std::string record_path(std::string_view id) const;
    [[nodiscard]] std::string bell_path(const Record& record) const;

    /// The start of the names of the files that the waiters with that view share.
    [[nodiscard]] std::string poll_path(std::string_view view) const;

    /// The live records, in order of arrival. It has each one that was published before the call,
    /// with every line that was written before it. Throws Error.
    [[nodiscard]] Records read() const;

    /// Without `times_overtaken`.
    [[nodiscard]] std::optional<Record> read(std::string_view id) const;

    /// Makes the folder where it is missing, and its path absolute.
    void prepare();

    /// Gives the record a new id. A store that refuses is swept, and asked again. Throws Error.
    [[nodiscard]] std::unique_ptr<os::LockFile> publish(Record& record);

    /// Counts one more overtaking of the waiter, unless there have been enough.
    [[nodiscard]] bool overtake(const Record& waiter) const;

    [[nodiscard]] int count_overtakes(std::string_view id) const;

    /// Forgets those counts, as far as this user may.
    void forget_overtakes(const Record& waiter) const;

    /// Removes what the dead have left behind, as far as this user may.
    void sweep(const Records& live) const;

    /// The same for one record that is no longer alive.
    void sweep(const Record& gone) const;

private:
    [[nodiscard]] std::string pass_path(std::string_view id, int number) const;
    static bool is_dead(const std::string& lock_path);

    std::string folder_;
};

}  // namespace berth::leases
