// Watches the running command: measures its memory, and ends it when it exceeds a limit.
#pragma once

#include <berth/run.hpp>

#include "leases/record.hpp"

namespace berth::jobs {

enum class Cause : std::uint8_t { none, time_limit, over_limit, cancelled };

struct Measurements {
    std::optional<Bytes> peak_vram{};  ///< On the fullest GPU.
    std::optional<Bytes> peak_ram{};
    bool went_over_vram = false;
    std::string overdraft{};  ///< Describes the first time that the job exceeded its lease.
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

    /// Call it once the command is running under the lease.
    void start(leases::Record lease, const std::vector<Device>& devices);

    /// Thread-safe. Before start(), it only records the request. Afterwards, it returns once the
    /// job's processes are gone.
    void cancel();

    /// Records that the command has exited, so that no limit is later blamed for its end.
    void note_exit();

    Measurements finish();

private:
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace berth::jobs
