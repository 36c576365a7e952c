#include "leases/wait_queue.hpp"

#include "os/files.hpp"
#include "os/process_tree.hpp"
#include "support/text.hpp"

#include <random>
#include <thread>

namespace berth::leases {
namespace {

using namespace std::chrono_literals;
using Duration = os::Clock::duration;

/// How often a waiter checks its poller and touches its record. Waiters near the front use the
/// short tick.
constexpr Duration short_tick = 500ms;
constexpr Duration long_tick = longest_silence / 3;

constexpr Duration longest_poller_silence = 10s;
constexpr Duration time_to_check_claim = 2s;
constexpr Duration pause_alone = 1s;
constexpr Duration time_to_empty_store = 200ms;

/// A random delay lets the old poller's chosen successor go first, and spreads out the others.
os::Deadline time_to_take_over() {
    std::random_device random;
    return os::Clock::now() + 30ms + std::chrono::microseconds(random() % 120'000);
}

}  // namespace

WaitQueue::WaitQueue(const Store& store, const Record& own, Prober prober)
    : store_(store), own_(own), prober_(std::move(prober)), files_(store, own.view) {}

WaitQueue::~WaitQueue() {
    poller_.reset();
    // The last waiter to leave removes the shared files. Until then, the next poller starts from
    // them.
    try {
        if (inspect_poller() != PollerState::gone) {
            return;
        }
        const auto still_waits = [&](const Record& listed) {
            const auto now = listed.view == own_.view ? store_.read(listed.id) : std::nullopt;
            return now && now->stage != Stage::held;
        };
        if (std::ranges::none_of(files_.read_summary().value_or(Summary{}).records, still_waits)) {
            files_.remove_probe_and_summary();
        }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next sweep removes them
    }
}

void WaitQueue::stop_polling() {
    // Pause first, so that a process that is emptying the store does not see files vanish.
    std::this_thread::sleep_for(time_to_empty_store);
    poller_.reset();
}

void WaitQueue::listen() {
    notifier_ = std::make_unique<os::Notifier>(store_.notifier_path(own_));
    // The poller may have sent a notification before this notifier existed.
    notifier_->notify(wake_to_look);
}

void WaitQueue::report_change() const {
    if (!poller_) {
        os::notify(files_.notifier_path(), wake_to_look);
    }
}

WaitQueue::PollerState WaitQueue::inspect_poller() const {
    const auto file = os::inspect_lock_file(files_.lock_path(), 32);
    if (!file) {
        const bool is_missing = os::kind_of(files_.lock_path()) == os::FileKind::missing;
        return is_missing ? PollerState::gone : PollerState::foreign;
    }
    if (file->owner != own_.account) {
        return PollerState::foreign;
    }
    if (file->idle > longest_poller_silence || (file->published && !file->locked)) {
        return PollerState::gone;
    }
    const auto process = os::state_of(text::integer<int>(file->content).value_or(0));
    const bool is_stopped = process && process->state == 'T' && !own_.pid_namespace.empty();
    return is_stopped ? PollerState::gone : PollerState::alive;
}

/// Finds a poller, or becomes it. Returns false if neither is possible.
bool WaitQueue::find_poller() {
    if (poller_ && poller_->is_active()) {
        return true;
    }
    if (poller_) {
        stop_polling();
    }
    const PollerState state = inspect_poller();
    if (state != PollerState::gone) {
        take_over_at_.reset();
        return state == PollerState::alive;
    }
    take_over_at_ = take_over_at_.value_or(time_to_take_over());
    if (os::Clock::now() < *take_over_at_) {
        return true;
    }
    take_over_at_.reset();
    for (const bool replaces : {false, true}) {
        if (replaces && inspect_poller() == PollerState::gone) {
            os::remove_file(files_.lock_path());
        }
        try {
            poller_ = std::make_unique<Poller>(store_, prober_, own_.view);
            return true;
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another waiter may have won
        }
    }
    return inspect_poller() == PollerState::alive;
}

WaitQueue::News WaitQueue::take_news() {
    const os::WakeEvents events = notifier_->take();
    is_standing_by_ = is_standing_by_ || events[wake_to_stand_by];
    if (events[wake_to_take_over]) {
        take_over_at_ = os::Clock::now();
        find_poller();
    }
    if (events[wake_to_look_alone]) {
        return News::look_alone;
    }
    return events[wake_to_look] ? News::snapshot : News::none;
}

WaitQueue::News WaitQueue::wait(os::Deadline deadline, const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { notifier_->notify(wake_to_stop); });
    const bool is_answered = own_.round && own_.stage == Stage::waiting;
    const Duration tick = is_standing_by_ || !is_answered || poller_ ? short_tick : long_tick;
    deadline = std::min(deadline, os::Clock::now() + tick);
    while (is_listening()) {
        if (!find_poller()) {
            if (os::Clock::now() >= next_look_alone_) {
                next_look_alone_ = os::Clock::now() + pause_alone;
                return News::look_alone;
            }
            deadline = std::min(deadline, next_look_alone_);
        }
        if (poller_) {
            poller_->serve(own_.id);
        }
        if (const News news = take_news(); news != News::none) {
            return news;
        }
        if (is_standing_by_) {
            deadline = std::min(deadline, os::Clock::now() + short_tick);
        }
        if (stop.stop_requested() || os::Clock::now() >= deadline) {
            break;
        }
        sleep(deadline);
    }
    return News::none;
}

void WaitQueue::sleep(os::Deadline deadline) {
    if (poller_) {
        const os::Deadline due = poller_->prepare_to_sleep();
        const auto [calls, changes] = poller_->waitables();
        os::wait_for_any(std::array{notifier_->waitable(), calls, changes},
                         std::min(deadline, due));
    } else if (take_over_at_) {
        os::wait_for_any(std::array{notifier_->waitable()}, std::min(deadline, *take_over_at_));
    } else {
        const os::NotifierWatch watch(files_.notifier_path());
        // Check again, because the watch never fires for a poller that left before it began.
        if (inspect_poller() != PollerState::gone) {
            const bool is_watched = watch.waitable().handle != -1;
            os::wait_for_any(
                std::array{notifier_->waitable(), watch.waitable()},
                is_watched ? deadline : std::min(deadline, os::Clock::now() + short_tick));
        }
    }
}

std::optional<Summary> WaitQueue::summary() const {
    return poller_ ? poller_->summary() : files_.read_summary();
}

std::optional<Snapshot> WaitQueue::snapshot() const {
    // Read the summary first, so that the probe is at least as new as the one behind its answers.
    std::optional<Summary> queue = summary();
    std::optional<MachineProbe> probe = poller_ ? poller_->probe() : files_.read_probe();
    if (!queue || !probe) {
        return std::nullopt;
    }
    const auto answer = std::ranges::find(queue->answers, own_.id, &Answer::id);
    return Snapshot{std::move(*probe), std::move(queue->records),
                    answer != queue->answers.end() ? *answer : Answer{}, queue->total};
}

std::optional<Records> WaitQueue::records_after_claim() {
    const os::Deadline deadline = os::Clock::now() + time_to_check_claim;
    const auto is_checked = [&](const Answer& answer) {
        return answer.id == own_.id && answer.checked_claim == own_.granted;
    };
    while (os::Clock::now() < deadline && is_listening()) {
        const News news = wait(deadline, {});
        if (news == News::look_alone) {
            break;
        }
        if (auto queue = summary(); queue && std::ranges::any_of(queue->answers, is_checked)) {
            return std::move(queue->records);
        }
    }
    return std::nullopt;
}

}  // namespace berth::leases
