// Probing this machine on behalf of jobs that ask for a lease.
#pragma once

#include <berth/resolve.hpp>

#include "leases/record.hpp"

namespace berth::leases {

struct MachineProbe {
    std::uint64_t started = 0;  ///< In microseconds since 1970.
    Inventory inventory{};
};

/// All of a request that bears on what its probes find, and on how long they take.
struct Prober {
    /// `reports_runtimes` is for a caller that shows the devices, with the runtimes that answer
    /// soon.
    Prober(const Requirement& need, Options given, bool reports_runtimes);

    /// Equal for requests of one user that may share their probes.
    [[nodiscard]] std::string view() const;

    /// Whether all the sources that the need depends on have answered.
    [[nodiscard]] bool is_certain(const Inventory& inventory) const;

    /// The deadline doubles with each failure in a row. `gpus_are_leased` says that a job for the
    /// CPU depends on the GPUs too, since they may draw on the host's memory.
    [[nodiscard]] Inventory probe(int failures, bool gpus_are_leased) const;

    Options options;
    bool cpu_only;
    std::optional<std::chrono::milliseconds> runtime_timeout{};  ///< As in discovery::Extras.
};

bool leases_a_gpu(const Record& record);

}  // namespace berth::leases
