#include "compute/threads.hpp"

#include <berth/error.hpp>

#include "os/system.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace berth::compute {
namespace {

thread_local bool inside_user_code = false;

}  // namespace

void start_thread(std::function<void()> work) {
    if (!os::start_thread(std::move(work))) {
        throw Error(ErrorCode::system, "the system cannot start another thread");
    }
}

struct Worker::Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> tasks;
    bool stopping = false;
    bool stopped = false;

    void serve() {
        std::unique_lock lock(mutex);
        for (;;) {
            changed.wait(lock, [this] { return stopping || !tasks.empty(); });
            if (tasks.empty()) {
                stopped = true;
                changed.notify_all();
                return;
            }
            std::function<void()> task = std::move(tasks.front());
            tasks.pop_front();
            lock.unlock();
            task();
            task = nullptr;
            lock.lock();
        }
    }
};

Worker::Worker() : shared_(std::make_shared<Shared>()) {
    start_thread([shared = shared_] { shared->serve(); });
}

Worker::~Worker() {
    std::unique_lock lock(shared_->mutex);
    shared_->stopping = true;
    shared_->changed.notify_all();
    shared_->changed.wait(lock, [this] { return shared_->stopped; });
}

void Worker::post(std::function<void()> task) {
    {
        const std::lock_guard lock(shared_->mutex);
        shared_->tasks.push_back(std::move(task));
    }
    shared_->changed.notify_all();
}

std::optional<std::string> run_user_code(const std::function<void()>& code) {
    std::optional<std::string> failure;
    inside_user_code = true;
    try {
        code();
    } catch (const std::exception& error) {
        failure = error.what();
    } catch (...) {
        failure = "an exception of an unknown type";
    }
    inside_user_code = false;
    return failure;
}

void refuse_inside_user_code() {
    if (inside_user_code) {
        throw Error(ErrorCode::invalid_argument,
                    "a host callback or a CPU kernel must not use a context or its objects");
    }
}

}  // namespace berth::compute
