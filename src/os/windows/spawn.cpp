#include "os/windows/spawn.hpp"

#include "os/windows/paths.hpp"
#include "os/windows/report_channel.hpp"
#include "os/windows/unicode.hpp"
#include "support/text.hpp"

#include <atomic>
#include <cstddef>
#include <cstdlib>

// Documented, but in no header.
extern "C" BOOLEAN NTAPI RtlDllShutdownInProgress();

namespace berth::os {
namespace {

std::atomic<int> starts_under_way = 0;
std::atomic<bool> is_exiting = false;

/// Exiting kills all other threads. A thread killed inside CreateProcess leaves a half-started
/// child. So the exit waits up to 5 s for a start that is under way, which happens only after a
/// deadline has passed. No child starts afterwards, so berth does not work in a static destructor
/// or an atexit handler.
void let_starts_finish() {
    is_exiting = true;
    if (::RtlDllShutdownInProgress() != 0) {
        return;  // a DLL learns of the exit only after those threads are dead
    }
    const Deadline give_up_at = Clock::now() + std::chrono::seconds(5);
    while (starts_under_way != 0 && Clock::now() < give_up_at) {
        ::Sleep(1);
    }
}

struct StartUnderWay {
    StartUnderWay() {
        [[maybe_unused]] static const int registered = std::atexit(let_starts_finish);
        ++starts_under_way;
    }
    StartUnderWay(const StartUnderWay&) = delete;
    StartUnderWay& operator=(const StartUnderWay&) = delete;
    ~StartUnderWay() { --starts_under_way; }
};

std::wstring command_line(const Command& command) {
    std::wstring line = quoted(to_native_path(command.program));
    for (const std::string& argument : command.arguments) {
        line += L' ' + quoted(to_utf16(argument));
    }
    return line;
}

std::wstring environment_block(const Command& command, HANDLE reports) {
    Environment variables = command.environment;
    if (command.is_helper) {
        variables[std::string(report_variable)] =
            std::to_string(reinterpret_cast<std::uintptr_t>(reports));
    }
    std::wstring block;
    for (const auto& [name, value] : variables) {
        block += to_utf16(text::concat(name, "=", value)) + L'\0';
    }
    return block + L'\0';
}

Handle open_empty_input() {
    SECURITY_ATTRIBUTES inheritable{sizeof inheritable, nullptr, TRUE};
    return Handle(::CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                &inheritable, OPEN_EXISTING, 0, nullptr));
}

Handle make_job() {
    Handle job(::CreateJobObjectW(nullptr, nullptr));
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    ::SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
    return job;
}

/// The attributes that a child has from the moment it is created.
class Attributes {
public:
    /// Without a handle list, the child would inherit every inheritable handle, including its
    /// siblings' pipes. If it joined the job object later, an exit in between would leave it
    /// running.
    Attributes(std::vector<HANDLE> handles, HANDLE job) : handles_(std::move(handles)), job_(job) {
        constexpr DWORD count = 2;
        SIZE_T size = 0;
        ::InitializeProcThreadAttributeList(nullptr, count, 0, &size);
        storage_.resize(size);
        ::InitializeProcThreadAttributeList(list(), count, 0, &size);
        ::UpdateProcThreadAttribute(list(), 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, handles_.data(),
                                    handles_.size() * sizeof(HANDLE), nullptr, nullptr);
        if (job_ != nullptr) {
            ::UpdateProcThreadAttribute(list(), 0, PROC_THREAD_ATTRIBUTE_JOB_LIST, &job_,
                                        sizeof job_, nullptr, nullptr);
        }
    }
    Attributes(const Attributes&) = delete;
    Attributes& operator=(const Attributes&) = delete;
    ~Attributes() { ::DeleteProcThreadAttributeList(list()); }

    LPPROC_THREAD_ATTRIBUTE_LIST list() {
        return reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage_.data());
    }

private:
    std::vector<HANDLE> handles_;
    HANDLE job_;
    std::vector<std::byte> storage_;
};

DWORD start_in_job(const Command& command, const ChildPipes& pipes, Child& child) {
    const Handle input = open_empty_input();
    std::vector<HANDLE> handles{input.get(), pipes.output, pipes.errors};
    if (command.is_helper) {
        handles.push_back(pipes.reports);
    }
    Attributes attributes(std::move(handles), child.job.get());

    STARTUPINFOEXW startup{};
    startup.StartupInfo.cb = sizeof startup;
    startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES | STARTF_FORCEOFFFEEDBACK;
    startup.StartupInfo.hStdInput = input.get();
    startup.StartupInfo.hStdOutput = pipes.output;
    startup.StartupInfo.hStdError = pipes.errors;
    startup.lpAttributeList = attributes.list();

    constexpr DWORD flags =
        DETACHED_PROCESS | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
    const std::wstring program = to_native_path(command.program);
    std::wstring line = command_line(command);
    std::wstring variables = environment_block(command, pipes.reports);
    PROCESS_INFORMATION started{};
    if (::CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE, flags,
                         variables.data(), nullptr, &startup.StartupInfo, &started) == 0) {
        return ::GetLastError();
    }
    const Handle thread(started.hThread);
    child.process = Handle(started.hProcess);
    return 0;
}

}  // namespace

std::wstring quoted(std::wstring_view argument) {
    // Quote only if needed, because programs that parse their own command line, like cmd, keep the
    // quotes.
    if (!argument.empty() && argument.find_first_of(L" \t\n\"*?") == std::wstring_view::npos) {
        return std::wstring(argument);
    }
    std::wstring result = L"\"";
    std::size_t backslashes = 0;
    for (const wchar_t character : argument) {
        if (character == L'"') {
            result.append(backslashes + 1, L'\\');
        }
        backslashes = character == L'\\' ? backslashes + 1 : 0;
        result += character;
    }
    return result.append(backslashes, L'\\') + L'"';
}

DWORD spawn(const Command& command, const ChildPipes& pipes, Child& child) {
    const StartUnderWay start;
    if (is_exiting) {
        return ERROR_PROCESS_ABORTED;
    }
    child.job = make_job();
    if (start_in_job(command, pipes, child) == 0) {
        return 0;
    }
    child.job = Handle();  // a sandbox may forbid job objects
    return start_in_job(command, pipes, child);
}

}  // namespace berth::os
