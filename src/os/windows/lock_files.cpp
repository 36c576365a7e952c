// The lock is an open handle with write access. Children inherit it, unlike a byte-range lock. Its
// share mode stops others from writing or deleting the file, which is deleted when its last handle
// closes.
#include "os/lock_files.hpp"

#include <berth/error.hpp>

#include "os/files.hpp"
#include "os/system.hpp"
#include "os/windows/handle.hpp"
#include "os/windows/paths.hpp"
#include "os/windows/unicode.hpp"
#include "support/format.hpp"
#include "support/lists.hpp"

#include <aclapi.h>
#include <sddl.h>

#include <array>

namespace berth::os {
namespace {

[[noreturn]] void fail(std::string_view action, const std::string& path) {
    const DWORD error = ::GetLastError();
    throw Error(ErrorCode::system,
                text::format("cannot {} {}: {}", action, path, describe_error(error)));
}

HANDLE as_handle(std::intptr_t number) {
    return reinterpret_cast<HANDLE>(number);
}

HANDLE create(const std::string& path, DWORD flags) {
    return ::CreateFileW(to_native_path(path).c_str(), GENERIC_WRITE, FILE_SHARE_READ, nullptr,
                         CREATE_NEW, flags | FILE_FLAG_OPEN_REPARSE_POINT, nullptr);
}

Handle open_to_read(const std::string& path, DWORD sharing) {
    return Handle(::CreateFileW(to_native_path(path).c_str(), GENERIC_READ,
                                FILE_SHARE_READ | FILE_SHARE_DELETE | sharing, nullptr,
                                OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
}

std::string text_of(PSID account) {
    wchar_t* written = nullptr;
    if (account == nullptr || ::ConvertSidToStringSidW(account, &written) == 0) {
        return {};
    }
    const std::string text = to_utf8(written);
    ::LocalFree(written);
    return text;
}

std::string owner_of(HANDLE file) {
    PSID owner = nullptr;
    PSECURITY_DESCRIPTOR security = nullptr;
    ::GetSecurityInfo(file, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, nullptr, nullptr,
                      nullptr, &security);
    const std::string text = text_of(owner);
    ::LocalFree(security);
    return text;
}

std::string account_in_token(TOKEN_INFORMATION_CLASS kind) {
    HANDLE opened = nullptr;
    ::OpenProcessToken(::GetCurrentProcess(), TOKEN_QUERY, &opened);
    const Handle token(opened);
    std::array<PSID, 32> answer{};  // both kinds of answer start with the account
    DWORD size = 0;
    ::GetTokenInformation(token.get(), kind, answer.data(), sizeof answer, &size);
    return text_of(answer.front());
}

/// An administrator's files belong to the group of administrators.
std::string account_owning(HANDLE file) {
    const std::string owner = owner_of(file);
    return owner == account_in_token(TokenOwner) ? own_account() : owner;
}

Handle open_private(const std::string& path, DWORD access, DWORD creation) {
    Handle file(::CreateFileW(to_native_path(path).c_str(), access | READ_CONTROL,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                              creation, FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
    return file && account_owning(file.get()) == own_account() ? std::move(file) : Handle();
}

std::chrono::milliseconds time_since(FILETIME then) {
    FILETIME now{};
    ::GetSystemTimeAsFileTime(&now);
    const auto ticks = [](FILETIME time) {
        return (std::int64_t{time.dwHighDateTime} << 32U) + time.dwLowDateTime;
    };
    return std::chrono::milliseconds((ticks(now) - ticks(then)) / 10'000);
}

}  // namespace

std::string machine_wide_folder() {
    return variable("PROGRAMDATA").value_or("C:/ProgramData") + "/berth/leases";
}

/// Under ProgramData every user may add files, and read those of others.
void make_shared_folder(const std::string& path) {
    make_folders(path + "/");
}

void check_listable(const std::string& path) {
    const Handle folder(::CreateFileW(to_native_path(path).c_str(), FILE_LIST_DIRECTORY,
                                      FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                      nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
    if (!folder && ::GetLastError() == ERROR_ACCESS_DENIED) {
        fail("read", path);
    }
}

std::optional<std::string> flaw_of_shared_folder(const std::string& /*path*/) {
    return std::nullopt;
}

std::string own_account() {
    return account_in_token(TokenUser);
}

std::optional<std::string> account_name(const std::string& account) {
    std::array<wchar_t, 257> name{};
    DWORD size = name.size();
    const bool known = account == own_account() && ::GetUserNameW(name.data(), &size) != 0;
    return known ? std::optional(to_utf8(name.data())) : std::nullopt;
}

int process_id() {
    return static_cast<int>(::GetCurrentProcessId());
}

LockFile::LockFile(std::string path, std::string_view content) : path_(std::move(path)) {
    const HANDLE file = create(path_, FILE_FLAG_DELETE_ON_CLOSE);
    if (file == INVALID_HANDLE_VALUE) {
        fail("create", path_);
    }
    if (!write_all(file, content)) {
        const Handle closer(file);
        fail("write", path_);
    }
    handle_ = reinterpret_cast<std::intptr_t>(file);
}

/// Empty the file, because a process that inherited the handle would keep it from being deleted.
LockFile::~LockFile() {
    const Handle file(as_handle(handle_));
    ::SetFilePointer(file.get(), 0, nullptr, FILE_BEGIN);
    ::SetEndOfFile(file.get());
}

void LockFile::append(std::string_view content) {
    if (!write_all(as_handle(handle_), content)) {
        fail("write", path_);
    }
}

void LockFile::rewrite(std::string_view content) {
    // Write first and truncate afterwards, because an empty file would look like a released lease.
    ::SetFilePointer(as_handle(handle_), 0, nullptr, FILE_BEGIN);
    append(content);
    ::SetEndOfFile(as_handle(handle_));
}

void LockFile::touch() const {
    FILETIME now{};
    ::GetSystemTimeAsFileTime(&now);
    ::SetFileTime(as_handle(handle_), nullptr, nullptr, &now);
}

bool LockFile::is_in_place() const {
    return true;
}

void LockFile::restore(std::string_view /*content*/) {
    // Nothing to do: the share mode prevents the file from being removed.
}

LockWatch::LockWatch(const std::string& /*path*/) {}
LockWatch::~LockWatch() = default;

bool LockWatch::is_removed_but_locked() const {
    return false;
}

bool write_private_file(const std::string& path, std::string_view content) {
    const Handle file = open_private(path, GENERIC_WRITE, OPEN_ALWAYS);
    return file && write_all(file.get(), content);
}

std::optional<std::string> read_private_file(const std::string& path, std::size_t limit) {
    const Handle file = open_private(path, GENERIC_READ, OPEN_EXISTING);
    if (!file) {
        return std::nullopt;
    }
    std::string content(std::min<std::size_t>(limit, ::GetFileSize(file.get(), nullptr)), '\0');
    DWORD got = 0;
    ::ReadFile(file.get(), content.data(), static_cast<DWORD>(content.size()), &got, nullptr);
    content.resize(got);
    return content;
}

std::optional<FileState> inspect_lock_file(const std::string& path, std::size_t limit) {
    const Handle file = open_to_read(path, FILE_SHARE_WRITE);
    // A file that is being deleted denies access.
    constexpr std::array gone{DWORD{ERROR_FILE_NOT_FOUND}, DWORD{ERROR_ACCESS_DENIED},
                              DWORD{ERROR_DELETE_PENDING}, DWORD{ERROR_SHARING_VIOLATION}};
    if (!file && !holds(gone, ::GetLastError())) {
        fail("read", path);
    }
    BY_HANDLE_FILE_INFORMATION facts{};
    if (!file || ::GetFileInformationByHandle(file.get(), &facts) == 0 ||
        (facts.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0) {
        return std::nullopt;
    }
    FileState state{.locked = !open_to_read(path, 0) && ::GetLastError() == ERROR_SHARING_VIOLATION,
                    .published = facts.nFileSizeLow != 0,
                    .owner = account_owning(file.get()),
                    .idle = time_since(facts.ftLastWriteTime)};
    if (state.locked && state.published) {
        state.content.resize(std::min<std::size_t>(limit, facts.nFileSizeLow));
        DWORD got = 0;
        if (::ReadFile(file.get(), state.content.data(), static_cast<DWORD>(state.content.size()),
                       &got, nullptr) == 0) {
            fail("read", path);
        }
        state.content.resize(got);
        state.published = got != 0;
    }
    return state;
}

bool create_marker(const std::string& path) {
    const Handle file(create(path, FILE_ATTRIBUTE_NORMAL));
    if (!file && ::GetLastError() != ERROR_FILE_EXISTS) {
        fail("create", path);
    }
    return static_cast<bool>(file);
}

}  // namespace berth::os
