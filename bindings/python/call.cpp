#include "call.hpp"

#include "settings/embedding.hpp"

#include <unistd.h>

#include <mutex>
#include <utility>

namespace berth::python {

struct Call::Shared {
    std::stop_source stop;
    std::mutex mutex;
    bool done = false;
    std::optional<std::string> news;
    Result result;
    std::exception_ptr failure;

    /// If Python has closed the pipe, the write just fails, because this thread blocks SIGPIPE.
    static void notify(int pipe) { [[maybe_unused]] const auto written = ::write(pipe, ".", 1); }

    void run(int pipe, const Work& work) {
        const auto tell = [&](const std::string& words) {
            const std::scoped_lock lock(mutex);
            news = words;
            notify(pipe);
        };
        Result made;
        std::exception_ptr thrown;
        try {
            made = work(stop.get_token(), tell);
        } catch (...) {
            thrown = std::current_exception();
        }
        const std::scoped_lock lock(mutex);
        if (!stop.stop_requested()) {
            result = std::move(made);
            failure = thrown;
        }
        made = {};  // An abandoned call must release its lease before it reports that it is done.
        done = true;
        notify(pipe);
        ::close(pipe);
    }
};

Call::Call(int pipe, const std::string& prefix, Work work) : shared_(std::make_shared<Shared>()) {
    if (!settings::start_python_call(prefix, [shared = shared_, pipe, work = std::move(work)] {
            shared->run(pipe, work);
        })) {
        ::close(pipe);
        throw Error(ErrorCode::system, "cannot start a thread", "check the limit on processes");
    }
}

bool Call::is_done() const {
    const std::scoped_lock lock(shared_->mutex);
    return shared_->done;
}

std::optional<std::string> Call::take_news() {
    const std::scoped_lock lock(shared_->mutex);
    return std::exchange(shared_->news, std::nullopt);
}

Call::Result Call::take_result() {
    const std::scoped_lock lock(shared_->mutex);
    if (shared_->failure) {
        std::rethrow_exception(shared_->failure);
    }
    return std::exchange(shared_->result, {});
}

void Call::abandon() {
    shared_->stop.request_stop();
    const std::scoped_lock lock(shared_->mutex);
    shared_->result = {};
}

}  // namespace berth::python
