// Runs all probes in parallel, under one deadline.
#pragma once

#include <berth/discover.hpp>

#include "os/machine.hpp"

namespace berth::discovery {

class Sessions;

struct Extras {
    bool checkups = false;

    /// Records every kernel file that is read. The cache is then bypassed.
    std::shared_ptr<os::Recording> recording{};

    /// A shorter timeout for runtime probes, for callers that do not depend on them. 0 skips them.
    std::optional<std::chrono::milliseconds> runtime_timeout{};

    /// Likewise for GPU drivers, which are never skipped.
    std::optional<std::chrono::milliseconds> gpu_timeout{};

    /// The names of the probes to run. Empty means all.
    std::vector<std::string_view> only{};

    /// Keeps drivers open for the caller's next reading.
    std::shared_ptr<Sessions> sessions{};
};

/// One report for each of probes::all(), in that order.
std::vector<Inventory> run_probes(const os::Machine& machine, const Options& options,
                                  const Extras& extras = {});

}  // namespace berth::discovery
