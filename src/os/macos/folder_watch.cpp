// kqueue reports that a file was added or removed, but not its name. It does not report a close.
#include "os/notifier.hpp"
#include "os/posix/descriptor.hpp"

#include <fcntl.h>
#include <sys/event.h>

namespace berth::os {

FolderWatch::FolderWatch(const std::string& folder) {
    Descriptor events(::kqueue());
    Descriptor opened(::open(folder.c_str(), O_EVTONLY | O_CLOEXEC));
    struct kevent wanted{};
    wanted.ident = static_cast<uintptr_t>(opened.number());
    wanted.filter = EVFILT_VNODE;
    wanted.flags = EV_ADD | EV_CLEAR;
    wanted.fflags = NOTE_WRITE;
    if (::kevent(events.number(), &wanted, 1, nullptr, 0, nullptr) == 0) {
        events_ = events.release();
        folder_ = opened.release();
    }
}

FolderWatch::~FolderWatch() {
    const Descriptor events(static_cast<int>(events_));
    const Descriptor folder(static_cast<int>(folder_));
}

std::optional<std::vector<FileChange>> FolderWatch::take_changes() {
    struct kevent event{};
    const timespec at_once{};
    ::kevent(static_cast<int>(events_), nullptr, 0, &event, 1, &at_once);
    return std::nullopt;
}

}  // namespace berth::os
