// The record file through which other processes see a request, until it gets its lease.
#pragma once

#include "leases/wait_queue.hpp"

namespace berth::leases {

/// Each function that writes throws Error if the store cannot be written.
class OwnRecord {
public:
    /// Keeps references to all three arguments. `queue` is empty for a request that cannot wait.
    OwnRecord(Store& store, Record& record, std::optional<WaitQueue>& queue)
        : store_(store), record_(record), queue_(queue) {}
    OwnRecord(const OwnRecord&) = delete;
    OwnRecord& operator=(const OwnRecord&) = delete;
    ~OwnRecord();

    /// Moves to a file with a new id, and keeps the place in the queue.
    void publish();

    /// Writes what has changed. Format 1 stores the demand in the first line, so a changed demand
    /// needs a new file.
    void save();

    void advance(Stage stage, Parts parts);

    /// Updates the file's timestamp if that is due, to show that this process is not suspended.
    void touch();

    [[nodiscard]] bool is_published() const { return file_ != nullptr; }
    [[nodiscard]] bool is_in_place() const { return file_->is_in_place(); }
    [[nodiscard]] std::unique_ptr<os::LockFile> take_file() { return std::move(file_); }

private:
    Store& store_;
    Record& record_;
    std::optional<WaitQueue>& queue_;
    std::unique_ptr<os::LockFile> file_;
    Demand written_demand_;
    std::string written_line_;
    std::size_t appended_ = 0;
    os::Deadline next_touch_{};
};

}  // namespace berth::leases
