#include "os/interrupts.hpp"

#include "os/posix/descriptor.hpp"
#include "os/system.hpp"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <csignal>
#include <thread>

namespace berth::os {
namespace {

constexpr auto time_to_end = std::chrono::seconds(30);

constexpr std::array interrupts{SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE};

volatile std::sig_atomic_t noted = 0;
volatile std::sig_atomic_t stop_pipe = -1;
void (*volatile earlier_handler)(int, siginfo_t*, void*) = nullptr;

void note(int signal, siginfo_t* origin, void* context) {
    noted = signal;
    if (earlier_handler != nullptr) {
        earlier_handler(signal, origin, context);
    }
}

/// A signal handler cannot safely request a stop, so it notifies a thread.
void note_and_stop(int signal) {
    const int error = errno;
    if (noted == 0) {
        noted = signal;
        write_all(stop_pipe, "!");
    }
    errno = error;
}

}  // namespace

struct StopOnInterrupt::State {
    Descriptor writer;
    std::vector<std::pair<int, struct sigaction>> replaced;
};

StopOnInterrupt::StopOnInterrupt(std::stop_source source) : state_(std::make_unique<State>()) {
    std::array ends{-1, -1};
    if (::pipe(ends.data()) != 0) {
        return;
    }
    ::fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    ::fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    state_->writer = Descriptor(ends[1]);
    // A lease uses a high descriptor number. Grow the table now, because that takes 10 ms once a
    // thread exists.
    const Descriptor high(::fcntl(ends[1], F_DUPFD_CLOEXEC, 127));
    auto relay = [source = std::move(source),
                  reader = std::make_shared<Descriptor>(ends[0])]() mutable {
        char letter = 0;
        if (uninterrupted([&] { return ::read(reader->number(), &letter, 1); }) == 1) {
            source.request_stop();
        }
    };
    if (!start_thread(relay)) {
        return;
    }
    stop_pipe = ends[1];
    for (const int signal : interrupts) {
        struct sigaction action{};
        ::sigaction(signal, nullptr, &action);
        if (action.sa_handler == SIG_DFL) {
            state_->replaced.emplace_back(signal, action);
            action.sa_handler = note_and_stop;
            ::sigaction(signal, &action, nullptr);
        }
    }
}

StopOnInterrupt::~StopOnInterrupt() {
    for (const auto& [signal, action] : state_->replaced) {
        ::sigaction(signal, &action, nullptr);
    }
}

void note_interrupts() {
    for (const int signal : interrupts) {
        struct sigaction action{};
        ::sigaction(signal, nullptr, &action);
        if (action.sa_handler == SIG_IGN) {
            continue;
        }
        if ((action.sa_flags & SA_SIGINFO) != 0 && action.sa_sigaction != note) {
            earlier_handler = action.sa_sigaction;
        }
        action.sa_sigaction = note;
        action.sa_flags = SA_SIGINFO;
        ::sigaction(signal, &action, nullptr);
    }
}

int interruption() {
    return noted;
}

void end_with_connection() {
    start_thread([] {
        // poll() always reports an error on a pipe with no reader.
        pollfd errors{STDERR_FILENO, 0, 0};
        uninterrupted([&] { return ::poll(&errors, 1, -1); });
        if ((errors.revents & (POLLERR | POLLHUP)) != 0) {
            ::kill(0, SIGTERM);
            std::this_thread::sleep_for(time_to_end);
            ::kill(0, SIGKILL);
        }
    });
}

}  // namespace berth::os
