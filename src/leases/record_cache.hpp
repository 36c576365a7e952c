// A poller's copy of the store. If the system reports which files changed, only those are reread.
#pragma once

#include "leases/scheduler.hpp"
#include "leases/store.hpp"
#include "os/notifier.hpp"

#include <set>
#include <utility>

namespace berth::leases {

class RecordCache {
public:
    /// `known` holds the previous poller's records, so that departures since then are noticed.
    RecordCache(const Store& store, const Records& known);

    /// Reads every line that was written before the call, and removes dead records.
    /// Returns whether anything changed. Throws Error.
    bool refresh();

    /// Checks whether a waiter was stopped or continued, which no file change shows.
    bool recheck(const std::string& id);

    /// Treats a waiter as suspended until the deadline.
    void pass_over(const std::string& id, os::Deadline until);

    /// For a waiter that has no round yet.
    void set_round(const std::string& id, std::uint64_t round);

    /// Holders and waiters, in the order of the queue.
    [[nodiscard]] const std::set<const Record*, ByTurn>& records() const { return ordered_; }

    /// Whether the record's own file has no round yet.
    [[nodiscard]] bool lacks_round(const Record& record) const {
        return !record.round ||
               (!unwritten_rounds_.empty() && unwritten_rounds_.contains(record.id));
    }

    /// Whether a holder or waiter has left or been suspended since the last call.
    bool take_departure() { return std::exchange(has_departure_, false); }

    /// Whether a file was seen while being created or closed, and must be reread soon.
    [[nodiscard]] bool is_unsettled() const { return !unsettled_.empty(); }

    [[nodiscard]] os::Waitable waitable() const {
        return watch_ ? watch_->waitable() : os::Waitable{};
    }

private:
    bool read_all();
    bool read_changed(const std::vector<os::FileChange>& changes);
    bool outlives_its_file(const std::string& id, const std::optional<Record>& fresh);
    bool update(const std::string& id, std::optional<Record> fresh);
    [[nodiscard]] std::optional<Record> read(const std::string& id) const;

    const Store& store_;
    std::optional<os::FolderWatch> watch_;
    std::map<std::string, Record> by_id_;
    std::set<const Record*, ByTurn> ordered_;
    std::map<std::string, os::LockWatch> holders_;
    std::multiset<std::uint64_t> arrivals_;
    std::set<std::string> unwritten_rounds_;
    std::map<std::string, os::Deadline> unsettled_;
    std::map<std::string, os::Deadline> passed_over_;
    bool has_departure_ = false;
    bool is_swept_ = false;
};

}  // namespace berth::leases
