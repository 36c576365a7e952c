// What a poller tells the waiters that share it. docs/lease-store.md describes the files.
#pragma once

#include "leases/prober.hpp"
#include "leases/store.hpp"

namespace berth::leases {

/// Why a poller wakes a waiter.
enum WakeReason : std::uint8_t {
    wake_to_look,  ///< There is news for it. Release 0.1.0 sends this one too.
    wake_to_stop,
    wake_to_stand_by,    ///< It is near the front, so it should notice a stopped poller soon.
    wake_to_take_over,   ///< The poller leaves.
    wake_to_look_alone,  ///< There is news for it, but the store has no room to tell it.
};

/// What the poller has worked out for one waiter.
struct Answer {
    std::string id{};
    std::optional<std::uint64_t> round{};
    std::optional<std::size_t> ahead{};
    bool may_claim = false;  ///< Whether the probe is recent enough for it to start.

    /// The time of its claim, once the summary is sure to have every claim that is older.
    std::uint64_t checked_claim = 0;
};

/// The part of the queue that bears on who starts next.
struct Summary {
    Records records{};  ///< The holders, those that can start, and the first that cannot.
    std::vector<Answer> answers{};
    std::size_t total = 0;        ///< Of holders and waiters.
    std::uint64_t last_left = 0;  ///< When a holder or waiter last got out of the way.
};

/// The files of one view. Whatever is missing, damaged or another user's reads as nothing.
class PollFiles {
public:
    PollFiles(const Store& store, std::string_view view) : lock_path_(store.poll_path(view)) {}

    [[nodiscard]] const std::string& lock_path() const { return lock_path_; }
    [[nodiscard]] std::string bell_path() const { return lock_path_ + "-bell"; }

    [[nodiscard]] std::optional<MachineProbe> read_probe() const;
    [[nodiscard]] std::optional<Summary> read_summary() const;

    // These return false where the store refuses.
    [[nodiscard]] bool write(const MachineProbe& probe) const;
    [[nodiscard]] bool write(const Summary& summary);

    /// Returns whether what it wrote is missing. It is then written again, even if it is the same.
    bool forget_if_removed();

    void remove_probe_and_summary() const;

private:
    std::string lock_path_;
    std::string summary_written_;
};

}  // namespace berth::leases
