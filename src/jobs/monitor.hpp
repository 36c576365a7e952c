// Watches the command that this process runs: it measures its memory, and ends it at its limits.
#pragma once

#include <berth/run.hpp>

#include "leases/record.hpp"

namespace berth::jobs {

enum class Cause : std::uint8_t { none, time_limit, over_limit, cancelled };

struct Measurements {
    std::optional<Bytes> peak_vram{};  ///< On the fullest GPU.
    std::optional<Bytes> peak_ram{};
    bool went_over_vram = false;
    std::string overdraft{};  ///< What it first took beyond its lease, in words.
    Cause ended_by = Cause::none;
};

class Monitor {
public:
    /// Both are called on other threads, and never after finish().
    struct Listener {
        std::function<void(const std::string&)> on_message{};
        std::function<void(const Measurements&)> on_new_peak{};
    };

    Monitor(const Job& job, Options options, Listener listener);

    /// Once the command runs under that lease.
    void start(leases::Record lease, const std::vector<Device>& devices);

    /// Thread-safe. Before start() it only takes note; afterwards it returns once the job is gone.
    void cancel();

    /// The command itself has ended, so no limit can be its cause any more.
    void note_exit();

    Measurements finish();

private:
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace berth::jobs
