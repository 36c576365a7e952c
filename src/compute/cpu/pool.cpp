#include "compute/cpu/pool.hpp"

#include "os/hardware.hpp"
#include "os/system.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace berth::compute::cpu {
namespace {

/// A cache line each, since every thread advances its own.
struct alignas(128) Range {
    std::atomic<std::size_t> next{};
    std::size_t end{};
};

class Job {
public:
    Job(std::size_t count, std::size_t threads) : ranges_(threads), running_(threads) {
        for (std::size_t thread = 0; thread < threads; ++thread) {
            ranges_[thread].next = count * thread / threads;
            ranges_[thread].end = count * (thread + 1) / threads;
        }
    }

    void take_part(std::size_t thread, const std::function<void(std::size_t)>& body) {
        auto failure = run_user_code([&] {
            for (std::size_t step = 0; step < ranges_.size(); ++step) {
                Range& range = ranges_[(thread + step) % ranges_.size()];
                for (std::size_t index = range.next++; index < range.end; index = range.next++) {
                    body(index);
                }
            }
        });
        const std::lock_guard lock(mutex_);
        if (!failure_) {
            failure_ = std::move(failure);
        }
        if (--running_ == 0) {
            ended_.notify_one();
        }
    }

    std::optional<std::string> wait() {
        std::unique_lock lock(mutex_);
        ended_.wait(lock, [this] { return running_ == 0; });
        return failure_;
    }

private:
    std::vector<Range> ranges_;
    std::mutex mutex_;
    std::condition_variable ended_;
    std::size_t running_;
    std::optional<std::string> failure_;
};

std::size_t thread_count(std::optional<int> usable_threads) {
    const auto all = static_cast<int>(std::thread::hardware_concurrency());
    return static_cast<std::size_t>(std::max(usable_threads.value_or(all), 1));
}

}  // namespace

Pool::Pool(std::optional<int> usable_threads) : workers_(thread_count(usable_threads)) {
    // Under a quota there are more CPUs than threads, and the scheduler knows which are idle.
    const auto cpus = os::affinity();
    if (cpus && cpus->size() == workers_.size()) {
        auto next = cpus->begin();
        for (Worker& worker : workers_) {
            worker.post([cpu = *next++] { os::pin_this_thread(cpu); });
        }
    }
}

std::optional<std::string> Pool::run(std::size_t count,
                                     const std::function<void(std::size_t)>& body) {
    if (count == 1) {
        return run_user_code([&] { body(0); });
    }
    const std::size_t threads = std::min(count, workers_.size());
    // Shared, because a worker may still be unlocking the job's mutex when the wait ends.
    const auto job = std::make_shared<Job>(count, threads);
    for (std::size_t thread = 0; thread < threads; ++thread) {
        workers_[thread].post([job, &body, thread] { job->take_part(thread, body); });
    }
    return job->wait();
}

}  // namespace berth::compute::cpu
