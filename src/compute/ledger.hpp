// Tracks a stream's work in flight: the resources that it uses, its metrics and its failures.
#pragma once

#include "compute/backend.hpp"

#include <deque>
#include <mutex>

namespace berth::compute {

/// A context's metrics, which its streams share.
struct Tally {
    std::mutex mutex;
    ContextMetrics metrics;
};

struct HostCall {
    std::function<void()> run;

    /// The driver orders the call before its marker, but race detectors cannot see that.
    std::mutex mutex;
    std::optional<std::string> failure;
};

struct Work {
    std::vector<std::shared_ptr<Resource>> uses{};
    std::shared_ptr<HostCall> call{};
    bool is_kernel = false;
    std::optional<Bytes> transferred{};
    Queue::Done end{};
};

class Ledger : public Resource {
public:
    Ledger(std::unique_ptr<Queue> queue, std::shared_ptr<Tally> tally);
    ~Ledger() override;

    Queue::Done submit(Work work, const std::function<Queue::Done(Queue&)>& enqueue);
    Queue::Done mark();

    /// Counts the finished work, and releases what it used.
    void settle();

    /// Waits for the marker, then throws the first unreported failure. With `for_future` the
    /// failure is also kept for the next waiter, because a future may never be read.
    void synchronize(Marker& marker, bool for_future = false);

    void retire() noexcept override;

    [[nodiscard]] void* handle() const { return queue_->handle(); }

private:
    /// Counts the finished work but frees nothing, because freeing can block on the whole device.
    void count_ended();
    void account(const Work& work, WorkResult outcome);

    std::unique_ptr<Queue> queue_;
    std::shared_ptr<Tally> tally_;

    // Two locks, because a driver may block while it accepts work, and metrics must not wait for
    // that.
    std::mutex submitting_;
    std::mutex mutex_;
    std::deque<Work> pending_;
    std::vector<std::shared_ptr<Resource>> unused_;
    std::optional<std::string> failure_;
};

}  // namespace berth::compute
