// The calls of POSIX that the stand-in drivers make and Windows lacks.
#pragma once

#include <process.h>

#include <chrono>
#include <cstdlib>
#include <thread>

inline void pause() {
    std::this_thread::sleep_for(std::chrono::hours(1));
}

// No scenario on Windows has callers take turns.
#define O_CLOEXEC 0
#define LOCK_EX 0
inline int flock(int /*file*/, int /*operation*/) {
    return 0;
}

/// The child is the program that STAND_IN_CHILD names, so this returns only in the parent.
inline int fork() {
    const char* program = std::getenv("STAND_IN_CHILD");
    return ::_spawnl(_P_DETACH, program, program, nullptr) < 0 ? -1 : 1;
}
