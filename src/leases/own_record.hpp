// The file in which a request tells others of itself, until it has its lease.
#pragma once

#include "leases/wait_queue.hpp"

namespace berth::leases {

/// Each function that writes throws Error where the store refuses.
class OwnRecord {
public:
    /// It refers to all three. A request that cannot wait has no queue.
    OwnRecord(Store& store, Record& record, std::optional<WaitQueue>& queue)
        : store_(store), record_(record), queue_(queue) {}
    OwnRecord(const OwnRecord&) = delete;
    OwnRecord& operator=(const OwnRecord&) = delete;
    ~OwnRecord();

    /// Moves to a file with a new id, and keeps the place in the queue.
    void publish();

    /// Writes what has changed. Format 1 has the demand in the first line, so another demand takes
    /// a new file.
    void save();

    void advance(Stage stage, Parts parts);

    /// Shows that this process is awake, if that is due.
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
