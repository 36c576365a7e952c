// The lock is a write lock on the open file description (F_OFD_SETLK). Children inherit it. Unlike
// flock(), it cannot be taken by someone who can only read the file.
#include "os/lock_files.hpp"

#include <berth/error.hpp>

#include "os/files.hpp"
#include "os/posix/descriptor.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <system_error>

namespace berth::os {
namespace {

constexpr mode_t open_to_all = S_ISVTX | 0777;

/// Shell scripts take the low numbers for their own.
constexpr int lowest_descriptor = 100;

[[noreturn]] void fail(std::string_view action, const std::string& path, int error = errno) {
    throw Error(ErrorCode::system, text::format("cannot {} {}: {}", action, path,
                                                std::generic_category().message(error)));
}

int create(const std::string& path) {
    return ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

struct flock whole_file(short type) {
    struct flock range{};
    range.l_type = type;
    range.l_whence = SEEK_SET;
    return range;
}

Descriptor create_locked(const std::string& path, std::string_view content) {
    Descriptor file(create(path));
    if (!file) {
        fail("create", path);
    }
    // The file stays private until it is locked, because another user's read lock would block our
    // lock.
    struct flock range = whole_file(F_WRLCK);
    if (::fcntl(file.number(), F_OFD_SETLK, &range) != 0 || !write_all(file.number(), content) ||
        ::fchmod(file.number(), 0644) != 0) {
        const int error = errno;
        remove_file(path);
        fail("write", path, error);
    }
    return file;
}

Descriptor open_private(const std::string& path, int flags, struct stat& status) {
    Descriptor file(::open(path.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
    const bool is_private = ::fstat(file.number(), &status) == 0 && S_ISREG(status.st_mode) &&
                            status.st_uid == ::geteuid() && status.st_nlink == 1;
    return is_private ? std::move(file) : Descriptor();
}

}  // namespace

std::string machine_wide_folder() {
    // Avoid /dev/shm, which systemd empties at logout, and /tmp, which is often private to a job.
    struct stat status{};
    const bool suits =
        ::stat("/run/lock", &status) == 0 && (status.st_mode & open_to_all) == open_to_all;
    return suits ? "/run/lock" : "/var/tmp";
}

void make_shared_folder(const std::string& path) {
    make_folders(path);
    if (::mkdir(path.c_str(), 0700) == 0) {
        const Descriptor made(::open(path.c_str(), O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        ::fchmod(made.number(), open_to_all);
    }
}

void check_listable(const std::string& path) {
    const Descriptor folder(::open(path.c_str(), O_DIRECTORY | O_CLOEXEC));
    if (!folder && errno != ENOENT) {
        fail("read", path);
    }
}

std::optional<std::string> flaw_of_shared_folder(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) {
        return std::nullopt;
    }
    if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && (status.st_mode & S_ISVTX) == 0) {
        return "it lacks the sticky bit";
    }
    struct stat root{};
    ::stat("/", &root);  // root has a different uid in a user namespace
    if (status.st_uid != root.st_uid && status.st_uid != ::geteuid()) {
        return "it belongs to another user";
    }
    return std::nullopt;
}

std::string own_account() {
    return std::to_string(::geteuid());
}

std::optional<std::string> account_name(const std::string& account) {
    const std::string accounts = read_file("/etc/passwd", (16_MiB).count()).value_or("");
    for (const std::string_view line : text::lines(accounts)) {
        const auto columns = text::split(line, ':');
        if (columns.size() > 2 && columns[2] == account) {
            return std::string(columns[0]);
        }
    }
    return std::nullopt;
}

int process_id() {
    return ::getpid();
}

LockFile::LockFile(std::string path, std::string_view content) : path_(std::move(path)) {
    Descriptor file = create_locked(path_, content);
    handle_ = ::fcntl(file.number(), F_DUPFD_CLOEXEC, lowest_descriptor);
    handle_ = handle_ >= 0 ? handle_ : file.release();
}

LockFile::~LockFile() {
    // A forked child of the owner only closes its own handle.
    if (creator_ == process_id()) {
        struct flock range = whole_file(F_UNLCK);
        ::fcntl(static_cast<int>(handle_), F_OFD_SETLK, &range);
        if (is_in_place()) {
            remove_file(path_);
        }
    }
    ::close(static_cast<int>(handle_));
}

void LockFile::append(std::string_view content) {
    if (!write_all(static_cast<int>(handle_), content)) {
        fail("write", path_);
    }
}

void LockFile::rewrite(std::string_view content) {
    if (::ftruncate(static_cast<int>(handle_), 0) != 0) {
        fail("write", path_);
    }
    append(content);
}

void LockFile::touch() const {
    ::futimens(static_cast<int>(handle_), nullptr);
}

bool LockFile::is_in_place() const {
    return is_file_at(static_cast<int>(handle_), path_);
}

void LockFile::restore(std::string_view content) {
    const auto number = static_cast<int>(handle_);
    const int flags = ::fcntl(number, F_GETFD);
    const Descriptor restored = create_locked(path_, content);
    struct flock range = whole_file(F_UNLCK);
    ::fcntl(number, F_OFD_SETLK, &range);
    ::dup2(restored.number(), number);
    ::fcntl(number, F_SETFD, flags);
}

LockWatch::LockWatch(const std::string& path)
    : descriptor_(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)) {}

LockWatch::~LockWatch() {
    const Descriptor closer(descriptor_);
}

bool LockWatch::is_removed_but_locked() const {
    struct stat status{};
    struct flock range = whole_file(F_RDLCK);
    return ::fstat(descriptor_, &status) == 0 && status.st_nlink == 0 &&
           ::fcntl(descriptor_, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

bool write_private_file(const std::string& path, std::string_view content) {
    struct stat status{};
    const Descriptor file = open_private(path, O_WRONLY | O_CREAT, status);
    return file && write_all(file.number(), content);
}

std::optional<std::string> read_private_file(const std::string& path, std::size_t limit) {
    struct stat status{};
    const Descriptor file = open_private(path, O_RDONLY, status);
    if (!file) {
        return std::nullopt;
    }
    std::string content(std::min(limit, static_cast<std::size_t>(status.st_size)), '\0');
    const auto got =
        uninterrupted([&] { return ::read(file.number(), content.data(), content.size()); });
    content.resize(got > 0 ? static_cast<std::size_t>(got) : 0);
    return content;
}

std::optional<FileState> inspect_lock_file(const std::string& path, std::size_t limit) {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!file) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == EIO) {
            fail("read", path);
        }
        return std::nullopt;
    }
    struct stat status{};
    if (::fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return std::nullopt;
    }
    struct flock range = whole_file(F_RDLCK);
    if (::fcntl(file.number(), F_OFD_GETLK, &range) != 0) {
        fail("test the lock of", path);
    }
    FileState state{.locked = range.l_type != F_UNLCK,
                    .published = (status.st_mode & S_IROTH) != 0,
                    .owner = std::to_string(status.st_uid),
                    .idle = std::chrono::seconds(::time(nullptr) - status.st_mtime)};
    if (state.locked && state.published) {
        state.content.resize(std::min(limit, static_cast<std::size_t>(status.st_size)));
        const auto got = uninterrupted(
            [&] { return ::read(file.number(), state.content.data(), state.content.size()); });
        if (got < 0) {
            fail("read", path);
        }
        state.content.resize(static_cast<std::size_t>(got));
    }
    return state;
}

bool create_marker(const std::string& path) {
    const Descriptor file(create(path));
    if (!file && errno != EEXIST) {
        fail("create", path);
    }
    return static_cast<bool>(file);
}

}  // namespace berth::os
