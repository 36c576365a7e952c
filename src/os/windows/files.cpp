#include "os/files.hpp"

#include <berth/error.hpp>

#include "os/windows/handle.hpp"
#include "os/windows/paths.hpp"
#include "os/windows/unicode.hpp"
#include "support/format.hpp"

#include <winioctl.h>

#include <array>

namespace berth::os {
namespace {

/// With `access` 0, only the file's attributes can be read. Other processes can still use the file.
Handle open_existing(const std::string& path, DWORD access, DWORD flags = 0) {
    constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    return Handle(::CreateFileW(to_native_path(path).c_str(), access, share_all, nullptr,
                                OPEN_EXISTING, flags, nullptr));
}

Handle open_to_inspect(const std::string& path) {
    return open_existing(path, 0, FILE_FLAG_BACKUP_SEMANTICS);  // which a folder needs
}

bool read_up_to(HANDLE file, std::size_t limit, std::string& content) {
    std::array<char, 16384> chunk;
    while (content.size() < limit) {
        const auto wanted = static_cast<DWORD>(std::min(chunk.size(), limit - content.size()));
        DWORD got = 0;
        if (::ReadFile(file, chunk.data(), wanted, &got, nullptr) == 0) {
            return ::GetLastError() == ERROR_BROKEN_PIPE;  // which is how a pipe ends
        }
        if (got == 0) {
            break;
        }
        content.append(chunk.data(), got);
    }
    return true;
}

bool write_new_file(const std::string& path, std::string_view content) {
    const Handle file(::CreateFileW(to_native_path(path).c_str(), GENERIC_WRITE, 0, nullptr,
                                    CREATE_NEW, FILE_ATTRIBUTE_NORMAL, nullptr));
    return file && write_all(file.get(), content);
}

[[noreturn]] void refuse_input(const std::string& problem) {
    throw Error(ErrorCode::invalid_input, problem);
}

/// The layout of REPARSE_DATA_BUFFER for links and junctions. Only the driver kit declares it.
struct ReparseData {
    ULONG tag;
    USHORT data_length;
    USHORT reserved;
    USHORT target_offset;
    USHORT target_length;
    USHORT label_offset;
    USHORT label_length;
    std::array<wchar_t, MAXIMUM_REPARSE_DATA_BUFFER_SIZE / sizeof(wchar_t)> rest;
};

}  // namespace

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
    const Handle file = open_existing(path, GENERIC_READ);
    std::string content;
    if (!file || ::GetFileType(file.get()) != FILE_TYPE_DISK ||
        !read_up_to(file.get(), limit, content)) {
        return std::nullopt;
    }
    return content;
}

std::string read_input(const std::string& path, Bytes limit) {
    const bool is_named = path != "-";
    const Handle named = is_named ? open_existing(path, GENERIC_READ) : Handle();
    if (is_named && !named) {
        refuse_input(describe_error(::GetLastError()));
    }
    HANDLE file = is_named ? named.get() : ::GetStdHandle(STD_INPUT_HANDLE);
    LARGE_INTEGER length{};
    if (::GetFileType(file) == FILE_TYPE_DISK) {
        ::GetFileSizeEx(file, &length);
    }
    const Bytes size{static_cast<std::uint64_t>(length.QuadPart)};
    std::string content;
    if (size <= limit) {
        content.reserve(size.count());
        if (!read_up_to(file, (limit + Bytes{1}).count(), content)) {
            refuse_input(describe_error(::GetLastError()));
        }
    }
    if (size > limit || content.size() > limit.count()) {
        refuse_input("larger than the limit of " + to_string(limit));
    }
    return content;
}

void make_folders(const std::string& path) {
    constexpr std::string_view slashes = "/\\";
    for (std::size_t slash = path.find_first_of(slashes, 1); slash != std::string::npos;
         slash = path.find_first_of(slashes, slash + 1)) {
        ::CreateDirectoryW(to_native_path(path.substr(0, slash)).c_str(), nullptr);
    }
}

bool write_file(const std::string& path, std::string_view content) {
    make_folders(path);
    // A thread id is unique among running threads, even across processes.
    const std::string temporary = text::format("{}.{}.tmp", path, ::GetCurrentThreadId());
    if (write_new_file(temporary, content) &&
        ::MoveFileExW(to_native_path(temporary).c_str(), to_native_path(path).c_str(),
                      MOVEFILE_REPLACE_EXISTING) != 0) {
        return true;
    }
    remove_file(temporary);
    return false;
}

void remove_file(const std::string& path) {
    ::DeleteFileW(to_native_path(path).c_str());
}

std::vector<std::string> list_folder(const std::string& path) {
    std::vector<std::string> entries;
    if (path.empty()) {
        return entries;
    }
    WIN32_FIND_DATAW entry{};
    HANDLE search = ::FindFirstFileW(to_native_path(path + "/*").c_str(), &entry);
    if (search == INVALID_HANDLE_VALUE) {
        return entries;
    }
    do {
        std::string name = from_native_path(entry.cFileName);
        if (name != "." && name != "..") {
            entries.push_back(std::move(name));
        }
    } while (::FindNextFileW(search, &entry) != 0);
    ::FindClose(search);
    return entries;
}

std::optional<std::string> read_link(const std::string& path) {
    const Handle file =
        open_existing(path, 0, FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
    ReparseData data{};
    DWORD size = 0;
    if (!file || ::DeviceIoControl(file.get(), FSCTL_GET_REPARSE_POINT, nullptr, 0, &data,
                                   MAXIMUM_REPARSE_DATA_BUFFER_SIZE, &size, nullptr) == 0) {
        return std::nullopt;
    }
    if (data.tag != IO_REPARSE_TAG_SYMLINK && data.tag != IO_REPARSE_TAG_MOUNT_POINT) {
        return std::nullopt;
    }
    const std::size_t flags_size = data.tag == IO_REPARSE_TAG_SYMLINK ? sizeof(ULONG) : 0;
    const std::size_t start = (flags_size + data.target_offset) / sizeof(wchar_t);
    const std::wstring_view rest(data.rest.data(), data.rest.size());
    std::wstring target(
        rest.substr(std::min(start, rest.size()), data.target_length / sizeof(wchar_t)));
    // This is the kernel's form of the long-path prefix.
    if (target.starts_with(LR"(\??\)")) {
        target[1] = L'\\';
    }
    return from_native_path(target);
}

std::optional<std::string> real_path(const std::string& path) {
    const Handle file = open_to_inspect(path);
    if (!file) {
        return std::nullopt;
    }
    const std::wstring resolved = text_from([&](wchar_t* buffer, DWORD size) {
        return ::GetFinalPathNameByHandleW(file.get(), buffer, size, FILE_NAME_NORMALIZED);
    });
    return resolved.empty() ? std::nullopt : std::optional(from_native_path(resolved));
}

FileKind kind_of(const std::string& path) {
    const Handle file = open_to_inspect(path);
    if (!file) {
        return FileKind::missing;
    }
    BY_HANDLE_FILE_INFORMATION status{};
    if (::GetFileType(file.get()) != FILE_TYPE_DISK ||
        ::GetFileInformationByHandle(file.get(), &status) == 0) {
        return FileKind::other;
    }
    return (status.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? FileKind::folder
                                                                     : FileKind::file;
}

bool is_program(const std::string& path) {
    return kind_of(path) == FileKind::file;
}

/// Owners are not read here.
bool may_be_planted(const std::string& /*path*/) {
    return false;
}

bool is_native_path(std::string_view path) {
    return !path.starts_with('/') || is_absolute(path);
}

/// Windows has no device files.
Access device_access(const std::string& /*path*/) {
    return Access::missing;
}

std::string stamp(const std::string& path) {
    const Handle file = open_to_inspect(path);
    BY_HANDLE_FILE_INFORMATION status{};
    if (!file || ::GetFileInformationByHandle(file.get(), &status) == 0) {
        return path + " absent\n";
    }
    return text::format("{} {}.{} {}.{} {}.{}\n", path, status.nFileIndexHigh, status.nFileIndexLow,
                        status.nFileSizeHigh, status.nFileSizeLow,
                        status.ftLastWriteTime.dwHighDateTime,
                        status.ftLastWriteTime.dwLowDateTime);
}

}  // namespace berth::os
