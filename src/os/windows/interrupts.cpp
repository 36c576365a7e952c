#include "os/interrupts.hpp"

#include <windows.h>

#include <atomic>
#include <csignal>

namespace berth::os {
namespace {

std::atomic<int> noted = 0;

BOOL WINAPI note(DWORD /*event*/) {
    noted = SIGINT;
    return TRUE;
}

}  // namespace

/// A waiter's files are deleted when its process exits, so Ctrl-C needs no handling.
struct StopOnInterrupt::State {};
StopOnInterrupt::StopOnInterrupt(std::stop_source /*source*/) {}
StopOnInterrupt::~StopOnInterrupt() = default;

void note_interrupts() {
    // The handler that was added last is called first.
    ::SetConsoleCtrlHandler(note, TRUE);
}

int interruption() {
    return noted;
}

void end_with_connection() {
    // An SSH node needs a POSIX shell, so a job never arrives here this way.
}

}  // namespace berth::os
