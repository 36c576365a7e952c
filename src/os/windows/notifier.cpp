// A notifier has a named event for each reason, and one more event that wakes its owner. By
// default, only the owner's user can open them.
#include "os/notifier.hpp"

#include <berth/error.hpp>

#include "os/files.hpp"
#include "os/windows/handle.hpp"
#include "os/windows/paths.hpp"
#include "os/windows/unicode.hpp"
#include "support/format.hpp"

namespace berth::os {
namespace {

constexpr auto waking_event = static_cast<unsigned>(WakeEvents().size());

std::wstring event_name(const std::string& path, unsigned number) {
    return to_utf16(text::format("Global\\{}-{}", name_of(path), number));
}

}  // namespace

void wait_for_any(std::span<const Waitable> sources, Deadline deadline) {
    std::vector<HANDLE> handles;
    for (const Waitable& source : sources) {
        if (source.handle != -1) {
            handles.push_back(reinterpret_cast<HANDLE>(source.handle));
        }
    }
    ::WaitForMultipleObjects(static_cast<DWORD>(handles.size()), handles.data(), FALSE,
                             static_cast<DWORD>(milliseconds_until(deadline)));
}

struct Notifier::State {
    std::vector<Handle> events;
};

Notifier::Notifier(std::string path) : state_(std::make_unique<State>()) {
    for (unsigned number = 0; number <= waking_event; ++number) {
        if (!state_->events.emplace_back(
                ::CreateEventW(nullptr, FALSE, FALSE, event_name(path, number).c_str()))) {
            throw Error(ErrorCode::system,
                        "cannot create an event: " + describe_error(::GetLastError()));
        }
    }
}

Notifier::~Notifier() = default;

void Notifier::notify(unsigned reason) const {
    ::SetEvent(state_->events.at(reason).get());
    ::SetEvent(state_->events.back().get());
}

WakeEvents Notifier::take() {
    WakeEvents events;
    for (std::size_t reason = 0; reason < events.size(); ++reason) {
        events[reason] = ::WaitForSingleObject(state_->events[reason].get(), 0) == WAIT_OBJECT_0;
    }
    return events;
}

bool Notifier::is_reachable() const {
    return true;
}

Waitable Notifier::waitable() const {
    return {reinterpret_cast<std::intptr_t>(state_->events.back().get())};
}

void notify(const std::string& path, unsigned reason) {
    for (const unsigned number : {reason, waking_event}) {
        const Handle event(
            ::OpenEventW(EVENT_MODIFY_STATE, FALSE, event_name(path, number).c_str()));
        if (event) {
            ::SetEvent(event.get());
        }
    }
}

NotifierWatch::NotifierWatch(const std::string& /*path*/) {}
NotifierWatch::~NotifierWatch() = default;

FolderWatch::FolderWatch(const std::string& folder)
    : events_(reinterpret_cast<std::intptr_t>(::FindFirstChangeNotificationW(
          to_native_path(folder).c_str(), FALSE,
          FILE_NOTIFY_CHANGE_FILE_NAME | FILE_NOTIFY_CHANGE_SIZE))) {}

FolderWatch::~FolderWatch() {
    if (events_ != -1) {
        ::FindCloseChangeNotification(reinterpret_cast<HANDLE>(events_));
    }
}

std::optional<std::vector<FileChange>> FolderWatch::take_changes() {
    const auto watch = reinterpret_cast<HANDLE>(events_);
    if (events_ != -1 && ::WaitForSingleObject(watch, 0) == WAIT_OBJECT_0) {
        ::FindNextChangeNotification(watch);
    }
    return std::nullopt;
}

}  // namespace berth::os
