// Detects when the user wants a job to end. Like os/foreground.hpp, it is only for the `berth`
// program.
#pragma once

#include <memory>
#include <stop_token>

namespace berth::os {

/// While this object exists, Ctrl-C, SIGQUIT, SIGTERM, a hang-up or a broken pipe requests a stop
/// instead of ending this process. interruption() then returns the signal. Only one may exist at a
/// time.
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

/// From now on, Ctrl-C, SIGQUIT, SIGTERM, a hang-up and a broken pipe are recorded instead of
/// ending this process. run_in_foreground() replaces the handlers, so call this again after the
/// command has started. Signals are then still forwarded to the command.
void note_interrupts();

/// The signal that was noted, or 0.
int interruption();

/// Ends this process's group once nothing reads its standard error. Without a terminal, that is
/// all that sshd tells a command whose client is gone.
void end_with_connection();

}  // namespace berth::os
