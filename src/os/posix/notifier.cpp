// A notifier is a named pipe that only its owner can open.
#include "os/notifier.hpp"

#include <berth/error.hpp>

#include "os/files.hpp"
#include "os/posix/descriptor.hpp"
#include "support/format.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <system_error>

namespace berth::os {
namespace {

Descriptor open_own_pipe(const std::string& path, int access) {
    const auto is_own_pipe = [](const struct stat& status) {
        return S_ISFIFO(status.st_mode) && status.st_uid == ::geteuid() && status.st_nlink == 1;
    };
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0 || !is_own_pipe(status)) {
        return {};
    }
    Descriptor pipe(::open(path.c_str(), access | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
    return ::fstat(pipe.number(), &status) == 0 && is_own_pipe(status) ? std::move(pipe)
                                                                       : Descriptor();
}

/// With both ends open, writing never raises SIGPIPE.
void send(const Descriptor& pipe, unsigned reason) {
    const auto letter = static_cast<char>(reason);
    write_all(pipe.number(), {&letter, 1});
}

}  // namespace

void wait_for_any(std::span<const Waitable> sources, Deadline deadline) {
    std::vector<pollfd> polled;
    for (const Waitable& source : sources) {
        const auto events = static_cast<short>(source.only_hangup ? 0 : POLLIN);
        polled.push_back({static_cast<int>(source.handle), events, 0});
    }
    ::poll(polled.data(), static_cast<nfds_t>(polled.size()), milliseconds_until(deadline));
}

struct Notifier::State {
    std::string path;
    Descriptor pipe{};
};

Notifier::Notifier(std::string path) : state_(std::make_unique<State>(State{std::move(path)})) {
    if (::mkfifo(state_->path.c_str(), 0600) == 0) {
        state_->pipe = open_own_pipe(state_->path, O_RDWR);
    }
    if (!state_->pipe) {
        throw Error(ErrorCode::system, text::format("cannot create {}: {}", state_->path,
                                                    std::generic_category().message(errno)));
    }
}

Notifier::~Notifier() {
    if (is_reachable()) {
        remove_file(state_->path);
    }
}

void Notifier::notify(unsigned reason) const {
    send(state_->pipe, reason);
}

WakeEvents Notifier::take() {
    WakeEvents events;
    std::array<unsigned char, 1024> letters{};
    const auto size = ::read(state_->pipe.number(), letters.data(), letters.size());
    for (std::size_t index = 0; std::cmp_less(index, size); ++index) {
        events.set(letters.at(index) % events.size());
    }
    return events;
}

bool Notifier::is_reachable() const {
    return is_file_at(state_->pipe.number(), state_->path);
}

Waitable Notifier::waitable() const {
    return {state_->pipe.number()};
}

void notify(const std::string& path, unsigned reason) {
    if (const Descriptor pipe = open_own_pipe(path, O_RDWR)) {
        send(pipe, reason);
    }
}

/// Readers of a pipe get a hang-up when its last writer closes it.
NotifierWatch::NotifierWatch(const std::string& path)
    : handle_(open_own_pipe(path, O_RDONLY).release()) {}

NotifierWatch::~NotifierWatch() {
    const Descriptor closer(static_cast<int>(handle_));
}

}  // namespace berth::os
