// Learning that the user wants a job to end. Like os/foreground.hpp, it is for the `berth` program
// alone.
#pragma once

#include <memory>
#include <stop_token>

namespace berth::os {

/// While it lives, Ctrl-C, SIGQUIT, SIGTERM, a hang-up and a broken pipe request a stop, and do not
/// end this process. interruption() then gives the signal. There may be one at a time.
class StopOnInterrupt {
public:
    explicit StopOnInterrupt(std::stop_source source);
    StopOnInterrupt(const StopOnInterrupt&) = delete;
    StopOnInterrupt& operator=(const StopOnInterrupt&) = delete;
    ~StopOnInterrupt();

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// From now on Ctrl-C, SIGQUIT, SIGTERM, a hang-up and a broken pipe are noted, and do not end
/// this process. What run_in_foreground() does with them goes on, but it must be called again after
/// that has started.
void note_interrupts();

/// The signal that was noted, or 0.
int interruption();

/// Ends this process's group once nothing reads its standard error. Without a terminal, that is
/// all that sshd tells a command whose client is gone.
void end_with_connection();

}  // namespace berth::os
