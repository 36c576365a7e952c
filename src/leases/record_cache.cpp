#include "leases/record_cache.hpp"

#include "leases/usage.hpp"
#include "os/files.hpp"

namespace berth::leases {
namespace {

/// Some changes follow their event: the kernel reports a close just before it drops the lock, and a
/// new record is written just before it is published.
constexpr auto time_to_settle = std::chrono::milliseconds(500);

/// Each watched holder uses one file descriptor.
constexpr std::size_t max_holders_watched = 64;

}  // namespace

RecordCache::RecordCache(const Store& store, const Records& known) : store_(store) {
    for (const Record& record : known) {
        update(record.id, record);
    }
}

bool RecordCache::refresh() {
    if (const auto changes = watch_ ? watch_->take_changes() : std::nullopt) {
        return read_changed(*changes);
    }
    bool changed = read_all();
    // With only one job, skip the folder watch, which is slow to close.
    if (!watch_ && by_id_.size() > 1) {
        watch_.emplace(store_.folder());
        changed = read_all() || changed;
    }
    return changed;
}

bool RecordCache::read_all() {
    unsettled_.clear();
    Records records = store_.read();
    if (!std::exchange(is_swept_, true)) {
        store_.sweep(records);
    }
    bool changed = false;
    std::set<std::string> gone;
    for (const auto& [id, record] : by_id_) {
        gone.insert(gone.end(), id);
    }
    for (Record& record : records) {
        const std::string id = record.id;
        gone.erase(id);
        // Only suspended waiters are rechecked here. The poller rechecks the front of the queue.
        if (const auto known = by_id_.find(id); known != by_id_.end() && known->second.suspended) {
            note_suspended({&record, 1});
        }
        changed = update(id, std::move(record)) || changed;
    }
    for (const std::string& id : gone) {
        changed = update(id, std::nullopt) || changed;
    }
    return changed;
}

bool RecordCache::read_changed(const std::vector<os::FileChange>& changes) {
    const os::Deadline now = os::Clock::now();
    bool changed = false;
    std::map<std::string, bool> closed_by_id;
    for (const auto& [id, until] : unsettled_) {
        closed_by_id[id] = true;
    }
    for (const os::FileChange& change : changes) {
        if (const std::string_view id = record_named(change.name); !id.empty()) {
            closed_by_id[std::string(id)] |= change.closed;
        }
        if (const std::string_view id = record_overtaken_by(change.name); !id.empty()) {
            closed_by_id.try_emplace(std::string(id), false);
        }
    }
    std::vector<std::string> gone;
    for (const auto& [id, closed] : closed_by_id) {
        std::optional<Record> fresh = read(id);
        const bool was_known = by_id_.contains(id);
        const bool may_change_unseen =
            fresh ? closed && was_known
                  : !was_known && os::kind_of(store_.record_path(id)) == os::FileKind::file;
        if (!may_change_unseen ||
            unsettled_.try_emplace(id, now + time_to_settle).first->second < now) {
            unsettled_.erase(id);
        }
        if (fresh) {
            changed = update(id, std::move(fresh)) || changed;
        } else {
            gone.push_back(id);
        }
    }
    // Removals come last, so that a waiter that has moved to a new record does not seem to have
    // left.
    for (const std::string& id : gone) {
        changed = update(id, std::nullopt) || changed;
    }
    return changed;
}

std::optional<Record> RecordCache::read(const std::string& id) const {
    std::optional<Record> fresh = store_.read(id);
    if (fresh && !fresh->holds()) {
        fresh->times_overtaken = store_.count_overtakes(id);
    }
    return fresh;
}

bool RecordCache::recheck(const std::string& id) {
    std::optional<Record> fresh = read(id);
    if (fresh) {
        note_suspended({&*fresh, 1});
    }
    return update(id, std::move(fresh));
}

void RecordCache::pass_over(const std::string& id, os::Deadline until) {
    passed_over_[id] = until;
    recheck(id);
}

void RecordCache::set_round(const std::string& id, std::uint64_t round) {
    Record& record = by_id_.at(id);
    ordered_.erase(&record);
    record.round = round;
    ordered_.insert(&record);
    unwritten_rounds_.insert(id);
}

/// If someone removes a holder's record, the lease still counts while the holder restores the file.
bool RecordCache::outlives_its_file(const std::string& id, const std::optional<Record>& fresh) {
    const auto watch = holders_.find(id);
    if (watch != holders_.end()) {
        if (!fresh && watch->second.is_removed_but_locked()) {
            return true;
        }
        holders_.erase(watch);
    }
    if (fresh && fresh->holds() && holders_.size() < max_holders_watched) {
        holders_.try_emplace(id, store_.record_path(id));
    }
    return false;
}

bool RecordCache::update(const std::string& id, std::optional<Record> fresh) {
    if (outlives_its_file(id, fresh)) {
        return false;
    }
    const auto known = by_id_.find(id);
    if (known == by_id_.end()) {
        if (fresh) {
            arrivals_.insert(fresh->arrived);
            ordered_.insert(&by_id_.emplace(id, std::move(*fresh)).first->second);
        }
        return fresh.has_value();
    }
    Record& record = known->second;
    bool has_round_changed = false;
    if (fresh) {
        const auto passed = passed_over_.find(id);
        fresh->suspended |=
            passed != passed_over_.end() && os::Clock::now() < passed->second && !fresh->holds();
        // This poller or the previous one may have assigned a round that is not in the file yet.
        has_round_changed = fresh->round ? unwritten_rounds_.erase(id) != 0
                                         : record.round && unwritten_rounds_.insert(id).second;
        fresh->round = fresh->round ? fresh->round : record.round;
        if (*fresh == record) {
            return has_round_changed;
        }
    }
    ordered_.erase(&record);
    arrivals_.erase(arrivals_.find(record.arrived));
    if (fresh) {
        has_departure_ = has_departure_ || fresh->suspended != record.suspended;
        record = std::move(*fresh);
        arrivals_.insert(record.arrived);
        ordered_.insert(&record);
        return true;
    }
    has_departure_ = has_departure_ || !arrivals_.contains(record.arrived);
    if (os::kind_of(store_.record_path(id)) == os::FileKind::file) {
        store_.sweep(record);
    }
    unwritten_rounds_.erase(id);
    passed_over_.erase(id);
    by_id_.erase(known);
    return true;
}

}  // namespace berth::leases
