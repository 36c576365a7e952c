// The files through which a poller informs its waiters. They are private to one user and one
// release, and are safe to delete.
#pragma once

#include "leases/prober.hpp"
#include "leases/store.hpp"

namespace berth::leases {

/// Why a poller wakes a waiter.
enum WakeReason : std::uint8_t {
    wake_to_look,  ///< There is news for the waiter. Release 0.1.0 also sends this.
    wake_to_stop,
    wake_to_stand_by,    ///< The waiter is near the front, so it should check the poller often.
    wake_to_take_over,   ///< The poller is leaving.
    wake_to_look_alone,  ///< There is news, but the store is too full to write it.
};

/// What the poller has worked out for one waiter.
struct Answer {
    std::string id{};
    std::optional<std::uint64_t> round{};
    std::optional<std::size_t> ahead{};
    bool may_claim = false;  ///< Whether the probe is recent enough for the waiter to start.

    /// The time of the waiter's claim. It is set once the summary contains every older claim.
    std::uint64_t checked_claim = 0;
};

/// The part of the queue that affects who starts next.
struct Summary {
    Records records{};  ///< The holders, the waiters that can start, and the first blocked waiters.
    std::vector<Answer> answers{};
    std::size_t total = 0;        ///< The number of holders and waiters.
    std::uint64_t last_left = 0;  ///< When a holder or waiter last left or was suspended.
};

/// The files of one view. A file that is missing, damaged or owned by another user reads as empty.
class PollFiles {
public:
    PollFiles(const Store& store, std::string_view view) : lock_path_(store.poll_path(view)) {}

    [[nodiscard]] const std::string& lock_path() const { return lock_path_; }
    [[nodiscard]] std::string notifier_path() const { return lock_path_ + "-bell"; }

    [[nodiscard]] std::optional<MachineProbe> read_probe() const;
    [[nodiscard]] std::optional<Summary> read_summary() const;

    // These return false if the store cannot be written.
    [[nodiscard]] bool write(const MachineProbe& probe) const;
    [[nodiscard]] bool write(const Summary& summary);

    /// Returns whether the written files have been removed. If so, the next write() is not skipped
    /// as unchanged.
    bool forget_if_removed();

    void remove_probe_and_summary() const;

private:
    std::string lock_path_;
    std::string summary_written_;
};

}  // namespace berth::leases
