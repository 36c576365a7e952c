#include "compute/ledger.hpp"

#include <utility>

namespace berth::compute {
namespace {

/// Polling the driver for finished work at every launch would add latency.
constexpr std::size_t settle_every = 64;

/// Leaks the callback on purpose: after a failed marker, the driver may still call it.
void abandon(const std::shared_ptr<HostCall>& call) {
    static std::mutex mutex;
    static auto& calls = *new std::vector<std::shared_ptr<HostCall>>;
    const std::lock_guard lock(mutex);
    calls.push_back(call);
}

}  // namespace

Ledger::Ledger(std::unique_ptr<Queue> queue, std::shared_ptr<Tally> tally)
    : queue_(std::move(queue)), tally_(std::move(tally)) {}

Ledger::~Ledger() {
    // Work may have been added by another thread while the context was being closed.
    Ledger::retire();
}

Queue::Done Ledger::submit(Work work, const std::function<Queue::Done(Queue&)>& enqueue) {
    Queue::Done end;
    bool crowded = false;
    {
        const std::lock_guard in_order(submitting_);
        end = work.end = enqueue(*queue_);
        const std::lock_guard lock(mutex_);
        pending_.push_back(std::move(work));
        crowded = pending_.size() % settle_every == 0;
    }
    if (crowded) {
        count_ended();
    }
    return end;
}

Queue::Done Ledger::mark() {
    return submit({}, [](Queue& queue) { return queue.mark(); });
}

void Ledger::account(const Work& work, WorkResult outcome) {
    if (work.call && !outcome.failure) {
        const std::lock_guard lock(work.call->mutex);
        outcome.failure = work.call->failure;
    }
    if (outcome.failure) {
        failure_ = failure_.value_or(*outcome.failure);
        return;
    }
    const std::lock_guard lock(tally_->mutex);
    ContextMetrics& metrics = tally_->metrics;
    if (work.is_kernel) {
        ++metrics.kernels_run;
        metrics.total_kernel_time += outcome.duration;
    }
    if (work.transferred) {
        ++metrics.transfers;
        metrics.bytes_transferred = metrics.bytes_transferred + *work.transferred;
    }
}

void Ledger::count_ended() {
    // A callback's captures are destroyed after the lock is released.
    std::vector<Work> ended;
    const std::lock_guard lock(mutex_);
    while (!pending_.empty()) {
        Work& work = pending_.front();
        std::optional<WorkResult> outcome = work.end->poll();
        if (!outcome) {
            break;
        }
        if (outcome->failure && work.call) {
            abandon(work.call);
        }
        account(work, std::move(*outcome));
        for (std::shared_ptr<Resource>& used : work.uses) {
            const bool is_last =
                used.use_count() == 1 && dynamic_cast<Marker*>(used.get()) == nullptr;
            if (is_last) {
                unused_.push_back(used);
            }
            used.reset();
        }
        ended.push_back(std::move(work));
        pending_.pop_front();
    }
}

void Ledger::settle() {
    count_ended();
    std::vector<std::shared_ptr<Resource>> unused;  // freed after the lock is released
    const std::lock_guard lock(mutex_);
    unused.swap(unused_);
}

void Ledger::synchronize(Marker& marker, bool for_future) {
    marker.wait();
    const bool has_ended = marker.poll().has_value();
    settle();
    const std::lock_guard lock(mutex_);
    if (const auto failure = for_future ? failure_ : std::exchange(failure_, std::nullopt)) {
        throw Error(ErrorCode::device_failed, *failure);
    }
    if (!has_ended) {
        throw Error(ErrorCode::device_failed, "the driver could not wait for the stream");
    }
}

void Ledger::retire() noexcept {
    Queue::Done last;
    try {
        // A new marker also covers work that was queued through the native handle.
        last = mark();
    } catch (const std::exception&) {
        const std::lock_guard lock(mutex_);
        last = pending_.empty() ? nullptr : pending_.back().end;
    }
    if (last) {
        last->wait();
        settle();
    }
}

}  // namespace berth::compute
