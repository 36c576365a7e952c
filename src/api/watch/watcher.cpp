#include <berth/watch.hpp>

#include <berth/error.hpp>

#include "api/options.hpp"
#include "api/watch/idle.hpp"
#include "api/watch/readings.hpp"
#include "api/watch/sleep.hpp"
#include "discovery/sessions.hpp"
#include "fleet/config.hpp"
#include "os/system.hpp"

#include <condition_variable>
#include <mutex>
#include <unordered_map>

namespace berth {
namespace {

using namespace std::chrono_literals;
using os::Clock;
using Shared = std::shared_ptr<const Inventory>;
using Lock = std::unique_lock<std::mutex>;
using Histories = std::unordered_map<DeviceKey, std::vector<Sample>>;

/// How far a reading may run past its deadline before it counts as stuck.
constexpr auto grace = 1s;

/// How long an idle GPU is left alone to fall asleep.
constexpr auto longest_rest = 30s;

constexpr auto unwatched_interval = 30s;

/// Long enough for nearby nodes to answer.
constexpr auto first_answer_wait = 500ms;

/// Devices that are gone lose their history.
void record(Histories& histories, const Inventory& inventory) {
    Histories kept(inventory.devices.size());
    const auto now = Clock::now();
    for (const Device& device : inventory.devices) {
        std::vector<Sample>& samples = kept[device.key()] = std::move(histories[device.key()]);
        if (samples.size() == Watcher::max_samples) {
            samples.erase(samples.begin());
        }
        samples.push_back({now, std::optional<float>(device.metrics.utilization_ratio),
                           std::optional<float>(device.metrics.temperature_c)});
        note_idle(samples, device);
    }
    histories = std::move(kept);
}

std::optional<std::string> problem_of(const Inventory& inventory) {
    if (inventory.complete) {
        return std::nullopt;
    }
    const auto error = std::ranges::find(inventory.diagnostics, Level::error, &Diagnostic::level);
    return error != inventory.diagnostics.end() ? error->message : "a source did not finish";
}

Inventory without_answers(Level level, const std::string& message, const std::string& hint) {
    return {.complete = false, .diagnostics = {{"berth", level, "nodes_not_asked", message, hint}}};
}

}  // namespace

class Watcher::State : public std::enable_shared_from_this<State> {
public:
    State(Options options, std::string name, std::chrono::milliseconds interval)
        : options_(std::move(options)),
          name_(std::move(name)),
          interval_(interval),
          sessions_(std::make_shared<discovery::Sessions>(interval + longest_rest)) {
        publish(read_own(options_, name_, sessions_));
    }

    void start() {
        remote::nodes_to_ask(with_fleet(options_));  // throws for a bad config file or URL
        Lock lock(mutex_);
        in_background(&State::follow_own);
        if (options_.nodes.empty() && with_fleet(options_).configured_nodes == false) {
            return;
        }
        others_ = without_answers(Level::warning, "other nodes have not answered yet", "");
        in_background(&State::follow_others);
        changed_.wait_for(lock, first_answer_wait, [&] { return asked_others_; });
    }

    /// Returns whether the threads ended in time.
    bool stop(std::chrono::milliseconds timeout) {
        Lock lock(mutex_);
        stopping_ = true;
        changed_.notify_all();
        return changed_.wait_for(lock, timeout, [&] { return threads_ == 0; });
    }

    [[nodiscard]] std::chrono::milliseconds interval() const { return interval_; }

    Shared own() {
        const Lock lock(mutex_);
        notice_overdue();
        return own_;
    }

    Shared fleet() {
        const Lock lock(mutex_);
        notice_overdue();
        last_wanted_ = Clock::now();
        changed_.notify_all();
        if (!fleet_) {
            fleet_ = std::make_shared<const Inventory>(join(*own_, others_));
        }
        return fleet_;
    }

    Health health() {
        const Lock lock(mutex_);
        notice_overdue();
        Health health{.problem = problem_, .resting = resting_};
        if (last_complete_) {
            health.age_seconds =
                std::chrono::duration<double>(Clock::now() - *last_complete_).count();
        }
        return health;
    }

    std::vector<Sample> history(const DeviceKey& device) {
        const Lock lock(mutex_);
        for (const Histories* histories : {&own_histories_, &other_histories_}) {
            if (const auto found = histories->find(device); found != histories->end()) {
                return found->second;
            }
        }
        return {};
    }

private:
    void in_background(void (State::*loop)(Lock&)) {
        const auto run = [self = shared_from_this(), loop] {
            Lock lock(self->mutex_);
            ((*self).*loop)(lock);
            --self->threads_;
            self->changed_.notify_all();
        };
        if (!os::start_thread(run)) {
            throw Error(ErrorCode::system, "cannot start a thread");
        }
        ++threads_;
    }

    /// Returns false once the watcher is stopping.
    bool pause(Lock& lock) {
        return !changed_.wait_for(lock, interval_, [&] { return stopping_; });
    }

    /// Pauses while an idle GPU may fall asleep, since each reading restarts the GPU's idle timer.
    bool rest(Lock& lock) {
        const Shared last = own_;
        const auto end = Clock::now() + longest_rest;
        do {
            lock.unlock();
            std::vector<std::string> idle_gpus = about_to_sleep(*last, options_);
            lock.lock();
            resting_ = std::move(idle_gpus);
        } while (!resting_.empty() && Clock::now() < end && pause(lock));
        resting_.clear();
        return !stopping_;
    }

    void follow_own(Lock& lock) {
        while (pause(lock) && rest(lock)) {
            overdue_at_ = Clock::now() + options_.timeout + grace;
            lock.unlock();
            std::optional<Inventory> inventory;
            std::string failure;
            try {
                inventory = read_own(options_, name_, sessions_);
            } catch (const std::exception& error) {
                failure = error.what();
            }
            lock.lock();
            inventory ? publish(std::move(*inventory)) : mark_stale(failure);
            overdue_at_.reset();
        }
        lock.unlock();
        sessions_->end_all();
        lock.lock();
    }

    void follow_others(Lock& lock) {
        remote::RecentResults recent;
        do {
            const auto began = Clock::now();
            const Node own = own_->nodes.empty() ? Node{} : own_->nodes.front();
            lock.unlock();
            Inventory others;
            try {
                others = read_others(options_, own, recent);
            } catch (const Error& error) {
                others = without_answers(Level::error, error.what(), error.hint());
            } catch (const std::exception& error) {
                others = without_answers(Level::error, error.what(), "");
            }
            lock.lock();
            asked_others_ = true;
            changed_.notify_all();
            record(other_histories_, others);
            others_ = std::move(others);
            fleet_.reset();
            changed_.wait_for(lock, unwatched_interval,
                              [&] { return stopping_ || last_wanted_ > began; });
            changed_.wait_until(lock, began + interval_, [&] { return stopping_; });
        } while (!stopping_);
    }

    void publish(Inventory inventory) {
        record(own_histories_, inventory);
        problem_ = problem_of(inventory);
        if (!problem_) {
            last_complete_ = Clock::now();
        }
        own_ = std::make_shared<const Inventory>(std::move(inventory));
        fleet_.reset();
    }

    void notice_overdue() {
        if (overdue_at_ && Clock::now() > *overdue_at_) {
            overdue_at_.reset();
            mark_stale("a reading is stuck past its deadline");
        }
    }

    void mark_stale(const std::string& cause) {
        problem_ = cause;
        own_ = std::make_shared<const Inventory>(as_stale(*own_, cause));
        fleet_.reset();
    }

    const Options options_;
    const std::string name_;
    const std::chrono::milliseconds interval_;
    const std::shared_ptr<discovery::Sessions> sessions_;

    std::mutex mutex_;
    std::condition_variable changed_;
    int threads_ = 0;
    bool stopping_ = false;

    Shared own_;
    Inventory others_;
    bool asked_others_ = false;
    Shared fleet_;  // Own and other nodes combined. Null until next needed.
    Histories own_histories_;
    Histories other_histories_;

    std::optional<std::string> problem_;
    std::vector<std::string> resting_;
    std::optional<Clock::time_point> last_complete_;
    std::optional<Clock::time_point> overdue_at_;
    Clock::time_point last_wanted_{};
};

Watcher::Watcher(const Options& options, const std::string& name,
                 std::chrono::milliseconds interval) {
    if (options.from == "-") {
        throw Error(ErrorCode::invalid_argument,
                    "--from: standard input cannot be read again at each refresh", "name a file");
    }
    state_ = std::make_shared<State>(options, name, interval);
}

void Watcher::start() {
    state_->start();
}

Watcher::~Watcher() {
    state_->stop(0ms);
}

std::shared_ptr<const Inventory> Watcher::own() const {
    return state_->own();
}

std::shared_ptr<const Inventory> Watcher::fleet() const {
    return state_->fleet();
}

Health Watcher::health() const {
    return state_->health();
}

std::vector<Sample> Watcher::history(const DeviceKey& device) const {
    return state_->history(device);
}

std::chrono::milliseconds Watcher::interval() const {
    return state_->interval();
}

bool Watcher::stop(std::chrono::milliseconds timeout) {
    return state_->stop(timeout);
}

std::optional<MemorySplit> split_memory(const Memory& memory) {
    if (!memory.total_bytes || !memory.available_bytes) {
        return std::nullopt;
    }
    const Bytes free = std::min(*memory.available_bytes, *memory.total_bytes);
    const Bytes unused = std::clamp(memory.free_bytes.value_or(free), free, *memory.total_bytes);
    return MemorySplit{.used = *memory.total_bytes - unused, .leased = unused - free, .free = free};
}

}  // namespace berth
