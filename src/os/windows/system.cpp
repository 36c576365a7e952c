#include "os/system.hpp"

#include "os/files.hpp"
#include "os/windows/handle.hpp"
#include "os/windows/paths.hpp"
#include "os/windows/unicode.hpp"
#include "support/text.hpp"

#include <process.h>
#include <winternl.h>

#include <algorithm>
#include <array>
#include <memory>
#include <tuple>

namespace berth::os {
namespace {

std::string path_of(HMODULE module) {
    return from_native_path(text_from(
        [&](wchar_t* buffer, DWORD size) { return ::GetModuleFileNameW(module, buffer, size); }));
}

std::string with_forward_slashes(std::string_view path) {
    std::string changed(path);
    std::ranges::replace(changed, '\\', '/');
    return changed;
}

char in_capitals(char letter) {
    return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}

using Work = std::function<void()>;

unsigned __stdcall do_work(void* given) {
    const std::unique_ptr<Work> work(static_cast<Work*>(given));
    (*work)();
    return 0;
}

}  // namespace

/// Windows ignores case in variable names, and writes "Path", so all names are stored in upper
/// case.
Environment environment() {
    Environment variables;
    wchar_t* block = ::GetEnvironmentStringsW();
    for (const wchar_t* at = block; at != nullptr && *at != L'\0'; at += std::wcslen(at) + 1) {
        const std::string entry = to_utf8(at);
        const auto [written, value] = text::cut(entry, '=');
        std::string name(written);
        std::ranges::transform(name, name.begin(), in_capitals);
        // Skip nameless entries, in which the command prompt stores each drive's working folder.
        if (!name.empty()) {
            variables.emplace(name, value);
        }
    }
    ::FreeEnvironmentStringsW(block);
    return variables;
}

std::optional<std::string> variable(std::string_view name) {
    const Environment variables = environment();
    const auto found = variables.find(name);
    return found != variables.end() ? std::optional(found->second) : std::nullopt;
}

void use_on_this_thread(std::shared_ptr<const Environment> /*variables*/) {}

std::string host_name() {
    std::array<wchar_t, 256> name{};
    DWORD size = name.size();
    const bool given = ::GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size) != 0;
    return given && size != 0 ? to_utf8(name.data()) : "localhost";
}

std::optional<std::string> working_folder() {
    return real_path(".");
}

/// Setting the clock also changes the boot time, which only causes a cache miss.
std::optional<std::string> boot_identity() {
    SYSTEM_TIMEOFDAY_INFORMATION times{};
    if (::NtQuerySystemInformation(SystemTimeOfDayInformation, &times, sizeof times, nullptr) < 0) {
        return std::nullopt;
    }
    return std::to_string(times.BootTime.QuadPart);
}

std::optional<std::string> cache_folder(const Environment& variables) {
    for (const char* name : {"XDG_CACHE_HOME", "LOCALAPPDATA"}) {
        const auto given = variables.find(name);
        if (given != variables.end() && is_absolute(given->second)) {
            return with_forward_slashes(given->second);
        }
    }
    return std::nullopt;
}

std::vector<std::string> split_search_path(std::string_view list) {
    std::vector<std::string> folders;
    for (const std::string_view entry : text::split(list, ';')) {
        std::string folder = with_forward_slashes(entry);
        std::erase(folder, '"');
        // "C:/" is a drive's top folder, but "C:" is its working folder.
        if (folder.ends_with('/') && !folder.ends_with(":/")) {
            folder.pop_back();
        }
        if (!folder.empty()) {
            folders.push_back(std::move(folder));
        }
    }
    return folders;
}

std::string program_file_name(std::string_view name) {
    return text::concat(name, ".exe");
}

std::string own_program() {
    return path_of(nullptr);
}

std::string installed_program_folder() {
    return {};
}

/// It also keeps the module loaded, since a thread may outlive its call.
std::optional<std::string> own_module() {
    static const wchar_t inside_this_module = 0;
    constexpr DWORD by_address =
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    HMODULE module = nullptr;
    if (::GetModuleHandleExW(by_address, &inside_this_module, &module) == 0) {
        return std::nullopt;
    }
    return path_of(module);
}

/// Windows numbers its CPUs within groups; describe_host() gives the count.
std::optional<std::vector<int>> affinity() {
    return std::nullopt;
}

bool set_affinity(const std::vector<int>& /*cpus*/) {
    return false;
}

void adopt_orphans() {}

/// Avoids std::thread, because MinGW's detach() can let the next thread reuse the record of a
/// thread that is still exiting.
bool start_thread(std::function<void()> work) {
    auto task = std::make_unique<Work>(std::move(work));
    const Handle thread(
        reinterpret_cast<HANDLE>(::_beginthreadex(nullptr, 0, do_work, task.get(), 0, nullptr)));
    if (thread) {
        std::ignore = task.release();  // the thread owns it
    }
    return static_cast<bool>(thread);
}

}  // namespace berth::os
