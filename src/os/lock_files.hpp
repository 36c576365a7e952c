// Files in a folder that all users share, each alive while the kernel holds its owner's lock.
// Nothing here writes to another user's file, or follows a link.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace berth::os {

/// A folder in which every user can make files, and only remove their own.
std::string machine_wide_folder();

/// Makes such a folder if there is none.
void make_shared_folder(const std::string& path);

/// Throws Error for a folder that is there and cannot be read.
void check_listable(const std::string& path);

/// Why somebody besides a file's owner and root could remove it from the folder.
std::optional<std::string> flaw_of_shared_folder(const std::string& path);

/// This process's user, in the form of FileState::owner.
std::string own_account();

/// Asks no directory server, since one can hang.
std::optional<std::string> account_name(const std::string& account);

int process_id();

/// A new file that all can read. It stays locked until its last handle, in any process, is closed.
class LockFile {
public:
    /// Throws Error, like append().
    LockFile(std::string path, std::string_view content);
    LockFile(const LockFile&) = delete;
    LockFile& operator=(const LockFile&) = delete;

    /// Withdraws the file, whoever else has inherited it.
    ~LockFile();

    void append(std::string_view content);

    /// Replaces the content. For a moment, readers find that it cannot be read.
    void rewrite(std::string_view content);

    /// Makes FileState::idle start again.
    void touch() const;

    /// False once it was removed or replaced, which Windows does not allow.
    [[nodiscard]] bool is_in_place() const;

    /// Makes it anew after it was removed. The handle keeps its number. Throws Error.
    void restore(std::string_view content);

    [[nodiscard]] std::intptr_t handle() const { return handle_; }

private:
    std::string path_;
    std::intptr_t handle_ = -1;
    int creator_ = process_id();
};

/// Keeps another's lock file open, in order to test its lock even after it was removed.
class LockWatch {
public:
    explicit LockWatch(const std::string& path);
    LockWatch(const LockWatch&) = delete;
    LockWatch& operator=(const LockWatch&) = delete;
    ~LockWatch();

    [[nodiscard]] bool is_removed_but_locked() const;

private:
    [[maybe_unused]] int descriptor_ = -1;
};

struct FileState {
    bool locked = false;
    bool published = false;  ///< False while it is being made.
    std::string owner{};
    std::chrono::milliseconds idle{};
    std::string content{};  ///< Read only where it is locked and published.
};

/// Empty where there is no regular file that this user may read. Throws Error for other failures.
std::optional<FileState> inspect_lock_file(const std::string& path, std::size_t limit);

/// Writes over the start of a file of this user's, or makes one that only this user can read.
bool write_private_file(const std::string& path, std::string_view content);

/// Empty unless it is a file of this user's.
std::optional<std::string> read_private_file(const std::string& path, std::size_t limit);

/// Makes an empty file. Returns false where the name is taken, and throws Error for other failures.
bool create_marker(const std::string& path);

}  // namespace berth::os
