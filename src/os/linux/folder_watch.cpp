#include "os/notifier.hpp"
#include "os/posix/descriptor.hpp"
#include "os/system.hpp"

#include <sys/inotify.h>

#include <array>
#include <cstring>

namespace berth::os {

FolderWatch::FolderWatch(const std::string& folder) {
    Descriptor events(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    constexpr auto changes = IN_MODIFY | IN_CLOSE_WRITE | IN_DELETE | IN_MOVE;
    if (::inotify_add_watch(events.number(), folder.c_str(), changes) >= 0) {
        events_ = events.release();
    }
}

FolderWatch::~FolderWatch() {
    // Close it on a thread, because the kernel takes 10 ms or more, which would delay the job's
    // start.
    const auto close = [number = static_cast<int>(events_)] { ::close(number); };
    if (events_ >= 0 && !start_thread(close)) {
        close();
    }
}

std::optional<std::vector<FileChange>> FolderWatch::take_changes() {
    std::vector<FileChange> changes;
    bool lost_some = events_ < 0;
    std::array<char, 16384> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (ssize_t size = 0;
         (size = ::read(static_cast<int>(events_), buffer.data(), buffer.size())) > 0;) {
        inotify_event event{};
        for (const char* at = buffer.data(); at - buffer.data() < size; at += event.len) {
            std::memcpy(&event, at, sizeof event);
            at += sizeof event;
            lost_some = lost_some || event.len == 0;
            changes.push_back({event.len != 0 ? at : "", (event.mask & IN_CLOSE_WRITE) != 0});
        }
    }
    return lost_some ? std::nullopt : std::optional(std::move(changes));
}

}  // namespace berth::os
