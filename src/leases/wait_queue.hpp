// A waiter's side of the queue. The waiter sleeps until its poller has news, or acts as the poller.
#pragma once

#include "leases/poller.hpp"

#include <stop_token>

namespace berth::leases {

/// What one waiter needs to know about the machine and the queue.
struct Snapshot {
    MachineProbe probe{};
    Records records{};
    Answer answer{};
    std::size_t total = 0;  ///< The number of holders and waiters.
};

class WaitQueue {
public:
    /// Keeps references to the store and to the waiter's record.
    WaitQueue(const Store& store, const Record& own, Prober prober);
    WaitQueue(const WaitQueue&) = delete;
    WaitQueue& operator=(const WaitQueue&) = delete;

    /// The record must already be held or withdrawn.
    ~WaitQueue();

    /// Call it after the record gets a new id, and before report_change(). Throws Error.
    void listen();

    /// Call it when the store is being emptied. The other waiters then wake up and notice too.
    void stop_polling();

    /// Tells the poller that the record has changed.
    void report_change() const;

    /// False once the poller cannot reach this waiter.
    [[nodiscard]] bool is_listening() const { return notifier_->is_reachable(); }

    enum class News : std::uint8_t {
        none,  ///< The deadline passed, a stop was requested, or the record needs touching.
        snapshot,

        /// No poller is available, so the waiter must probe and read the store itself.
        look_alone,
    };
    News wait(os::Deadline deadline, const std::stop_token& stop);

    /// The poller's latest probe and summary.
    [[nodiscard]] std::optional<Snapshot> snapshot() const;

    /// The holders, including every claim that was written before this waiter's claim. Empty if no
    /// poller answers in time.
    std::optional<Records> records_after_claim();

private:
    enum class PollerState : std::uint8_t { alive, gone, foreign };

    [[nodiscard]] PollerState inspect_poller() const;
    [[nodiscard]] std::optional<Summary> summary() const;
    bool find_poller();
    News take_news();
    void sleep(os::Deadline deadline);

    const Store& store_;
    const Record& own_;
    const Prober prober_;
    PollFiles files_;
    std::unique_ptr<os::Notifier> notifier_;
    std::unique_ptr<Poller> poller_;

    /// If no poller is alive, the time at which this waiter takes over.
    std::optional<os::Deadline> take_over_at_ = os::Clock::now();
    os::Deadline next_look_alone_{};
    bool is_standing_by_ = false;
};

}  // namespace berth::leases
