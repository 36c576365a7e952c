#include "os/foreground.hpp"

#include "os/windows/spawn.hpp"
#include "os/windows/unicode.hpp"

#include <atomic>
#include <cstdlib>

namespace berth::os {
namespace {

std::atomic<HANDLE> running = nullptr;

/// The console also sends Ctrl-C to the command, so the command decides how to react.
BOOL WINAPI leave_to_command(DWORD event) {
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT ? TRUE : FALSE;
}

}  // namespace

JobResult run_in_foreground(const ForegroundCommand& command) {
    for (const auto& [name, value] : command.variables) {
        ::SetEnvironmentVariableW(to_utf16(name).c_str(), to_utf16(value).c_str());
    }
    if (command.inherited) {
        ::SetHandleInformation(reinterpret_cast<HANDLE>(*command.inherited), HANDLE_FLAG_INHERIT,
                               HANDLE_FLAG_INHERIT);
    }
    ::SetConsoleCtrlHandler(leave_to_command, TRUE);

    std::wstring line;
    for (const std::string& argument : command.arguments) {
        line += (line.empty() ? L"" : L" ") + quoted(to_utf16(argument));
    }
    STARTUPINFOW startup{};
    startup.cb = sizeof startup;
    startup.dwFlags = STARTF_USESTDHANDLES;
    startup.hStdInput = ::GetStdHandle(STD_INPUT_HANDLE);
    startup.hStdOutput = ::GetStdHandle(STD_OUTPUT_HANDLE);
    startup.hStdError = ::GetStdHandle(STD_ERROR_HANDLE);
    PROCESS_INFORMATION started{};
    if (::CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr,
                         &startup, &started) == 0) {
        const DWORD error = ::GetLastError();
        const bool missing = error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND;
        return {.status = missing ? 127 : 126, .problem = describe_error(error)};
    }
    const Handle thread(started.hThread);
    const Handle process(started.hProcess);
    running = process.get();
    if (command.on_start) {
        command.on_start(static_cast<int>(started.dwProcessId));
    }
    ::WaitForSingleObject(process.get(), INFINITE);
    running = nullptr;
    DWORD status = 0;
    ::GetExitCodeProcess(process.get(), &status);
    return {.status = static_cast<int>(status)};
}

void end_foreground_command() {
    if (const HANDLE process = running) {
        ::TerminateProcess(process, 1);
    }
}

bool was_asked_to_end() {
    return false;
}

void end_like(const JobResult& ending) {
    // Unlike ExitProcess, exit() waits for a helper that is being started.
    std::exit(ending.status);
}

}  // namespace berth::os
