// Probing this machine on behalf of jobs that ask for a lease.
#pragma once

#include <berth/resolve.hpp>

#include "leases/record.hpp"

namespace berth::leases {

struct MachineProbe {
    std::uint64_t started = 0;  ///< In microseconds since 1970.
    Inventory inventory{};
};

/// The settings of a request that affect what its probes find and how long they take.
struct Prober {
    /// Set `reports_runtimes` if the caller shows the devices. Runtimes that answer quickly are
    /// then included.
    Prober(const Requirement& need, Options given, bool reports_runtimes);

    /// A digest of everything that affects a probe. Requests with equal views can share probes.
    [[nodiscard]] std::string view() const;

    /// Whether all the sources that the need depends on have answered.
    [[nodiscard]] bool is_certain(const Inventory& inventory) const;

    /// The timeout doubles with each consecutive failure. If `gpus_are_leased`, even a CPU job
    /// needs the GPUs' state, because they may use host memory.
    [[nodiscard]] Inventory probe(int failures, bool gpus_are_leased) const;

    Options options;
    bool cpu_only;
    std::optional<std::chrono::milliseconds> runtime_timeout{};  ///< As in discovery::Extras.
};

bool leases_a_gpu(const Record& record);

}  // namespace berth::leases
