// Sleeps until another process of this user sends a notification, exits, or changes a folder.
#pragma once

#include "os/deadline.hpp"

#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace berth::os {

struct Waitable {
    std::intptr_t handle = -1;  ///< -1 never wakes.
    bool only_hangup = false;
};

/// Returns once one of the sources may have an event, or at the deadline.
void wait_for_any(std::span<const Waitable> sources, Deadline deadline);

/// The caller numbers its reasons for waking, from 0.
using WakeEvents = std::bitset<8>;

/// A path through which other processes of the same user can wake this process.
class Notifier {
public:
    /// `path` must be new. Throws Error.
    explicit Notifier(std::string path);
    Notifier(const Notifier&) = delete;
    Notifier& operator=(const Notifier&) = delete;
    ~Notifier();

    /// Thread-safe, and works even if the name is gone.
    void notify(unsigned reason) const;

    /// The reasons given since the last call. It never blocks.
    WakeEvents take();

    /// False once its name was removed or replaced.
    [[nodiscard]] bool is_reachable() const;

    [[nodiscard]] Waitable waitable() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Does nothing unless the path is a notifier that this user owns. It never blocks.
void notify(const std::string& path, unsigned reason);

/// Wakes when the notifier's owner has exited, for any reason. On Windows it never wakes.
class NotifierWatch {
public:
    explicit NotifierWatch(const std::string& path);
    NotifierWatch(const NotifierWatch&) = delete;
    NotifierWatch& operator=(const NotifierWatch&) = delete;
    ~NotifierWatch();

    [[nodiscard]] Waitable waitable() const { return {handle_, true}; }

private:
    std::intptr_t handle_ = -1;
};

struct FileChange {
    std::string name;
    bool closed = false;  ///< Its last writer closed it. The lock may last a moment longer.
};

class FolderWatch {
public:
    explicit FolderWatch(const std::string& folder);
    FolderWatch(const FolderWatch&) = delete;
    FolderWatch& operator=(const FolderWatch&) = delete;
    ~FolderWatch();

    /// The files that were written, closed or removed since the last call. Every write that
    /// returned before this call is included. Empty if the system does not report names, or has
    /// dropped events.
    std::optional<std::vector<FileChange>> take_changes();

    [[nodiscard]] Waitable waitable() const { return {events_}; }

private:
    std::intptr_t events_ = -1;
    [[maybe_unused]] std::intptr_t folder_ = -1;
};

}  // namespace berth::os
