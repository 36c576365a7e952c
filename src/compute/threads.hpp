// Threads for streams, and for the user code that runs on them.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>

namespace berth::compute {

/// Starts a thread that does not receive the process's signals. Throws Error on failure.
void start_thread(std::function<void()> work);

/// Runs tasks in order on a thread of its own. Destroying it waits for them.
class Worker {
public:
    Worker();
    ~Worker();
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;

    /// The task must not throw.
    void post(std::function<void()> task);

private:
    /// Shared with the thread, because MinGW still touches a mutex just after unlocking it.
    struct Shared;
    std::shared_ptr<Shared> shared_;
};

/// Runs a user's callback or kernel, and returns what it threw.
std::optional<std::string> run_user_code(const std::function<void()>& code);

/// Throws if called from a user's callback or kernel, where using a stream or its driver could
/// deadlock.
void refuse_inside_user_code();

/// Runs `work` on a thread. Unlike std::async's future, this one does not block when destroyed.
/// `work` is destroyed before the future becomes ready, so the caller may then exit.
template <class Value>
std::future<Value> in_background(std::function<Value()> work) {
    auto held = std::make_shared<std::function<Value()>>(std::move(work));
    auto task = std::make_shared<std::packaged_task<Value()>>([held] {
        std::function<Value()> taken;
        taken.swap(*held);
        return taken();
    });
    std::future<Value> result = task->get_future();
    start_thread([task] { (*task)(); });
    return result;
}

}  // namespace berth::compute
