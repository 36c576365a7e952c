// A stream's work in flight: what it keeps alive, what it counts, and how it failed.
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

    /// A driver orders the call before its marker, but by means that no race detector sees.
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

    /// Counts the work that has ended, and lets go of what it used.
    void settle();

    /// Waits for the marker, then throws the first failure that has not been reported. A future may
    /// never be read, so its failure stays for the next caller who waits.
    void synchronize(Marker& marker, bool for_future = false);

    void retire() noexcept override;

    [[nodiscard]] void* handle() const { return queue_->handle(); }

private:
    /// Counts the work that has ended, but frees nothing: that can wait for the whole device.
    void count_ended();
    void account(const Work& work, WorkResult outcome);

    std::unique_ptr<Queue> queue_;
    std::shared_ptr<Tally> tally_;

    // Two locks, since a driver may block while it takes work, and metrics must not wait for that.
    std::mutex submitting_;
    std::mutex mutex_;
    std::deque<Work> pending_;
    std::vector<std::shared_ptr<Resource>> unused_;
    std::optional<std::string> failure_;
};

}  // namespace berth::compute
