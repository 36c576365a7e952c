#include "os/files.hpp"

#include <berth/error.hpp>

#include "os/posix/descriptor.hpp"
#include "support/format.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace berth::os {
namespace {

bool read_up_to(int descriptor, std::size_t limit, std::string& content) {
    std::array<char, 16384> chunk;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (content.size() < limit) {
        const std::size_t wanted = std::min(chunk.size(), limit - content.size());
        const auto got = uninterrupted([&] { return ::read(descriptor, chunk.data(), wanted); });
        if (got <= 0) {
            return got == 0;
        }
        content.append(chunk.data(), static_cast<std::size_t>(got));
    }
    return true;
}

[[noreturn]] void refuse_input(const std::string& problem) {
    throw Error(ErrorCode::invalid_input, problem);
}

const timespec& change_time(const struct stat& status) {
#ifdef __APPLE__
    return status.st_ctimespec;
#else
    return status.st_ctim;
#endif
}

}  // namespace

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
    struct stat status{};
    // /sys and /proc contain no pipes or devices, so most files need no stat() call.
    const bool of_kernel = path.starts_with("/sys/") || path.starts_with("/proc/");
    if (!of_kernel && (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))) {
        return std::nullopt;
    }
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::string content;
    // sysfs reports a size of 4096 for every file, so only a larger size is meaningful.
    if (status.st_size > 4096) {
        content.reserve(std::min(limit, static_cast<std::size_t>(status.st_size)));
    }
    if (!file || !read_up_to(file.number(), limit, content)) {
        return std::nullopt;
    }
    return content;
}

std::string read_input(const std::string& path, Bytes limit) {
    const Descriptor file(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                      : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    if (!file || ::fstat(file.number(), &status) != 0) {
        refuse_input(std::generic_category().message(errno));
    }
    const Bytes size{S_ISREG(status.st_mode) ? static_cast<std::uint64_t>(status.st_size) : 0};
    std::string content;
    if (size <= limit) {
        content.reserve(size.count());
        if (!read_up_to(file.number(), limit.count(), content)) {
            refuse_input(std::generic_category().message(errno));
        }
    }
    std::string beyond;
    if (size > limit || (content.size() == limit.count() && read_up_to(file.number(), 1, beyond) &&
                         !beyond.empty())) {
        refuse_input("larger than the limit of " + to_string(limit));
    }
    return content;
}

void make_folders(const std::string& path) {
    for (std::size_t slash = path.find('/', 1); slash != std::string::npos;
         slash = path.find('/', slash + 1)) {
        ::mkdir(path.substr(0, slash).c_str(), 0777);
    }
}

bool write_file(const std::string& path, std::string_view content) {
    make_folders(path);
    std::string temporary = path + ".XXXXXX";
    const Descriptor file(::mkostemp(temporary.data(), O_CLOEXEC));
    if (!file) {
        return false;
    }
    if (write_all(file.number(), content) && ::rename(temporary.c_str(), path.c_str()) == 0) {
        return true;
    }
    remove_file(temporary);
    return false;
}

void remove_file(const std::string& path) {
    ::unlink(path.c_str());
}

std::vector<std::string> list_folder(const std::string& path) {
    std::vector<std::string> entries;
    DIR* folder = ::opendir(path.c_str());
    if (folder == nullptr) {
        return entries;
    }
    while (const dirent* entry = ::readdir(folder)) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") {
            entries.emplace_back(name);
        }
    }
    ::closedir(folder);
    return entries;
}

std::optional<std::string> read_link(const std::string& path) {
    std::array<char, PATH_MAX> target;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const auto size = ::readlink(path.c_str(), target.data(), target.size());
    if (size <= 0) {
        return std::nullopt;
    }
    return std::string(target.data(), static_cast<std::size_t>(size));
}

std::optional<std::string> real_path(const std::string& path) {
    std::array<char, PATH_MAX> resolved{};
    if (::realpath(path.c_str(), resolved.data()) == nullptr) {
        return std::nullopt;
    }
    return resolved.data();
}

FileKind kind_of(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) {
        return FileKind::missing;
    }
    if (S_ISDIR(status.st_mode)) {
        return FileKind::folder;
    }
    return S_ISREG(status.st_mode) ? FileKind::file : FileKind::other;
}

bool is_program(const std::string& path) {
    return kind_of(path) == FileKind::file && ::access(path.c_str(), X_OK) == 0;
}

bool may_be_planted(const std::string& path) {
    // In a user namespace, root has a different uid. The owner of / shows which.
    struct stat top{};
    ::stat("/", &top);
    bool is_under_open_folder = false;
    for (std::size_t end = 0; end != std::string::npos;) {
        end = path.find('/', end + 1);
        const std::string step = path.substr(0, end);
        struct stat itself{};
        struct stat target{};
        if (::lstat(step.c_str(), &itself) != 0 || ::stat(step.c_str(), &target) != 0) {
            return true;
        }
        if (is_under_open_folder && itself.st_uid != ::geteuid() && itself.st_uid != top.st_uid) {
            return true;
        }
        is_under_open_folder = is_under_open_folder || (target.st_mode & S_IWOTH) != 0;
    }
    return false;
}

bool is_native_path(std::string_view /*path*/) {
    return true;
}

Access device_access(const std::string& path) {
    // access() also consults the device cgroup, which is how Slurm and containers deny a GPU.
    if (::access(path.c_str(), R_OK | W_OK) == 0) {
        return Access::granted;
    }
    return errno == ENOENT ? Access::missing : Access::denied;
}

std::string stamp(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) {
        return path + " absent\n";
    }
    return text::format("{} {} {} {}.{}\n", path, status.st_ino, status.st_size,
                        change_time(status).tv_sec, change_time(status).tv_nsec);
}

}  // namespace berth::os
