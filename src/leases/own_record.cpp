#include "leases/own_record.hpp"

namespace berth::leases {
namespace {

/// Well below the size at which readers treat a record as damaged.
constexpr std::size_t max_waiters_updates = std::size_t{32} << 10U;

constexpr auto touch_interval = std::chrono::seconds(5);

}  // namespace

OwnRecord::~OwnRecord() {
    if (file_) {
        file_.reset();
        store_.forget_overtakes(record_);
    }
}

void OwnRecord::publish() {
    const Record earlier = record_;
    Record moved = record_;
    moved.bell = queue_ ? new_id() : "";
    auto file = store_.publish(moved);
    // The marker files are missing if the store was emptied.
    const int overtakes = std::max(earlier.times_overtaken, store_.count_overtakes(earlier.id));
    for (moved.times_overtaken = 0; moved.times_overtaken < overtakes; ++moved.times_overtaken) {
        static_cast<void>(store_.overtake(moved));
    }
    record_ = std::move(moved);
    written_demand_ = record_.demand;
    written_line_ = update_line(record_);
    appended_ = 0;
    file_.swap(file);
    if (file) {
        file.reset();
        store_.forget_overtakes(earlier);
    }
    if (queue_) {
        queue_->listen();
        queue_->report_change();
    }
}

void OwnRecord::save() {
    const bool needs_new_file =
        record_.demand != written_demand_ || appended_ > max_waiters_updates;
    if (needs_new_file && !record_.holds()) {
        publish();
        return;
    }
    std::string line = update_line(record_);
    if (line == written_line_) {
        return;
    }
    file_->append(line);
    appended_ += line.size();
    written_line_ = std::move(line);
    if (queue_) {
        queue_->report_change();
    }
}

void OwnRecord::advance(Stage stage, Parts parts) {
    record_.stage = stage;
    record_.parts = std::move(parts);
    record_.granted = std::max(microseconds_now(), record_.granted + 1);
    save();
}

void OwnRecord::touch() {
    if (file_ && os::Clock::now() >= next_touch_) {
        next_touch_ = os::Clock::now() + touch_interval;
        file_->touch();
    }
}

}  // namespace berth::leases
