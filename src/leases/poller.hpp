// Waiters with the same user and view share one poller, which is one of those waiters. Only the
// poller watches the store and probes the machine, so a waiter costs the same in a queue of any
// length.
//
// - The poller publishes a summary: the holders, the waiters that can start, and the first that
//   cannot. Each waiter decides for itself from the summary and the probe. The poller grants
//   nothing, so two pollers at once do no harm.
// - It lets a waiter claim only after a probe that began after the waiter arrived, and after the
//   job in its way had left. An older probe could miss memory that was allocated in between.
// - It confirms a claim once it has read every change that was written before the claim. A waiter
//   that gets no confirmation within 2 s reads the whole store itself.
// - It wakes a waiter when the waiter's round, its turn or the machine's devices change.
// - When it leaves, it hands over to the last waiter. If it is killed, its pipe closes and another
//   waiter takes over within 150 ms (0.5 s on Windows). The first three waiters check every 0.5 s
//   that it is not stopped.
//
// On macOS and Windows, or without an inotify watch, the poller reads the whole store at each
// change and twice a second. A job that does not wait uses no poller. A waiter that cannot get a
// poller checks the store itself once a second.
//
// Each waiter touches its record regularly. A waiter that is frozen, or stopped where other
// processes cannot see that (in another container, or outside Linux), counts as suspended after
// 30 s of silence. Ctrl-Z is otherwise noticed within a second.
#pragma once

#include "leases/poll_files.hpp"
#include "leases/record_cache.hpp"

#include <array>
#include <future>

namespace berth::leases {

class Poller {
public:
    /// Keeps a reference to the store. Throws Error if another poller exists, or the store cannot
    /// be written.
    Poller(const Store& store, Prober prober, std::string view);
    Poller(const Poller&) = delete;
    Poller& operator=(const Poller&) = delete;

    /// Hands over to the last waiter in the queue, which will stay longest.
    ~Poller();

    /// Processes new events, and wakes the waiters that they affect. Throws Error.
    void serve(const std::string& own_id);

    /// Starts a probe if one is due. Returns the latest time for the next call to serve().
    os::Deadline prepare_to_sleep();

    [[nodiscard]] std::array<os::Waitable, 2> waitables() const {
        return {notifier_->waitable(), cache_.waitable()};
    }

    /// False once the poller's files were removed, or another waiter has replaced it.
    [[nodiscard]] bool is_active() const { return lock_->is_in_place(); }

    [[nodiscard]] const std::optional<MachineProbe>& probe() const { return probe_; }
    [[nodiscard]] const Summary& summary() const { return summary_; }

private:
    /// A waiter that could start. It must wait for a probe that began after it arrived and after
    /// the blocking job left, because an older probe could miss memory that was taken meanwhile.
    struct Starter {
        std::uint64_t needs_probe_after = 0;
        bool is_member = false;
        std::optional<os::Deadline> cleared_at{};
    };

    struct Call {
        const Record* waiter;
        std::string news;  ///< A waiter is woken only once for the same news.
    };

    [[nodiscard]] bool is_member(const Record& record) const {
        return record.view == view_ && record.account == account_ && record.ancestors.empty();
    }
    bool take_probe();
    bool recheck_the_front();
    bool check_claims();
    void assign_rounds();
    std::vector<Call> summarise_holders();
    Scheduler::Turn turn_of(const Record& waiter, Scheduler& scheduler) const;
    std::vector<Call> summarise();
    bool may_claim(const Record& waiter, Scheduler::Turn turn,
                   std::map<std::string, Starter>& starters);
    [[nodiscard]] std::string news_for(const Record& waiter, const Answer& answer,
                                       bool is_listed) const;
    void wake(const std::vector<Call>& calls);
    void start_probe();

    const Store& store_;
    const Prober prober_;
    const std::string view_;
    const std::string account_ = os::own_account();
    PollFiles files_;
    std::unique_ptr<os::LockFile> lock_;
    std::shared_ptr<os::Notifier> notifier_;
    Summary summary_;
    RecordCache cache_;

    std::optional<MachineProbe> probe_;
    std::string machine_;  ///< The probe's digest.
    bool is_probe_written_ = true;
    std::future<MachineProbe> running_probe_;
    os::Deadline probe_began_{};
    std::uint64_t probe_wanted_after_ = 0;
    os::Deadline next_probe_ = os::Clock::now();
    os::Clock::duration pause_;
    int failures_ = 0;

    os::Deadline next_pass_{};
    os::Deadline next_recheck_{};
    std::map<std::string, Starter> starters_;
    std::map<std::string, std::uint64_t> checked_claims_;
    std::map<std::string, std::string> told_;
    std::set<std::string> standing_by_;
    bool has_unchecked_claims_ = false;
    std::string own_id_;
};

}  // namespace berth::leases
