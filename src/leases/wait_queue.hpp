// A waiter's side of the queue: sleeping until its poller has news for it, or being that poller.
#pragma once

#include "leases/poller.hpp"

#include <stop_token>

namespace berth::leases {

/// The machine and the queue, as far as one waiter must know them.
struct Snapshot {
    MachineProbe probe{};
    Records records{};
    Answer answer{};
    std::size_t total = 0;  ///< Of holders and waiters.
};

class WaitQueue {
public:
    /// It refers to the store, and to the record of the waiter.
    WaitQueue(const Store& store, const Record& own, Prober prober);
    WaitQueue(const WaitQueue&) = delete;
    WaitQueue& operator=(const WaitQueue&) = delete;

    /// The record must be held or withdrawn by then.
    ~WaitQueue();

    /// Call it once the record has a new id, and before the poller is told. Throws Error.
    void listen();

    /// For when the store is being emptied. The other waiters then wake, and notice it too.
    void stop_polling();

    /// Tells the poller that the record has changed.
    void report_change() const;

    /// False once the poller cannot reach this waiter.
    [[nodiscard]] bool is_listening() const { return notifier_->is_reachable(); }

    enum class News : std::uint8_t {
        none,  ///< The deadline or the stop came, or it is time to show a sign of life.
        snapshot,
        look_alone,  ///< No poller can help, so the waiter must probe and read the store itself.
    };
    News wait(os::Deadline deadline, const std::stop_token& stop);

    /// The latest that the poller has published.
    [[nodiscard]] std::optional<Snapshot> snapshot() const;

    /// The holders, with every claim that was written before this waiter's. Empty where no poller
    /// answers in time.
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

    /// While no poller is alive, when this waiter takes its place.
    std::optional<os::Deadline> take_over_at_ = os::Clock::now();
    os::Deadline next_look_alone_{};
    bool is_standing_by_ = false;
};

}  // namespace berth::leases
