// Lock files in a folder that all users share. A file is alive while its owner holds the kernel's
// lock on it. Nothing here writes to another user's file, or follows a link.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace berth::os {

/// A folder in which every user can create files, but can remove only their own.
std::string machine_wide_folder();

/// Creates such a folder if it does not exist.
void make_shared_folder(const std::string& path);

/// Throws Error if the folder exists but cannot be read.
void check_listable(const std::string& path);

/// If someone other than a file's owner or root could remove it from the folder, returns why.
std::optional<std::string> flaw_of_shared_folder(const std::string& path);

/// This process's user, in the form of FileState::owner.
std::string own_account();

/// Never queries a directory server, because that can hang.
std::optional<std::string> account_name(const std::string& account);

int process_id();

/// A new file that all users can read. It stays locked until its last handle, in any process, is
/// closed.
class LockFile {
public:
    /// Throws Error, like append().
    LockFile(std::string path, std::string_view content);
    LockFile(const LockFile&) = delete;
    LockFile& operator=(const LockFile&) = delete;

    /// Releases the file, even if other processes have inherited it.
    ~LockFile();

    void append(std::string_view content);

    /// Replaces the content. Readers may briefly see invalid content.
    void rewrite(std::string_view content);

    /// Resets FileState::idle.
    void touch() const;

    /// False once the file was removed or replaced. That cannot happen on Windows.
    [[nodiscard]] bool is_in_place() const;

    /// Recreates the file after it was removed. The handle keeps its number. Throws Error.
    void restore(std::string_view content);

    [[nodiscard]] std::intptr_t handle() const { return handle_; }

private:
    std::string path_;
    std::intptr_t handle_ = -1;
    int creator_ = process_id();
};

/// Keeps another process's lock file open, so that its lock can be tested even after it is removed.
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
    bool published = false;  ///< False while the file is being created.
    std::string owner{};
    std::chrono::milliseconds idle{};
    std::string content{};  ///< Read only if the file is locked and published.
};

/// Empty if there is no regular file that this user may read. Throws Error for other failures.
std::optional<FileState> inspect_lock_file(const std::string& path, std::size_t limit);

/// Overwrites the start of a file that this user owns, or creates one that only this user can read.
bool write_private_file(const std::string& path, std::string_view content);

/// Empty unless this user owns the file.
std::optional<std::string> read_private_file(const std::string& path, std::size_t limit);

/// Creates an empty file. Returns false if the name is taken, and throws Error for other failures.
bool create_marker(const std::string& path);

}  // namespace berth::os
