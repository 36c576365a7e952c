// Finding why a GPU is not usable. docs/doctor.md lists the checks.
#pragma once

#include <berth/discover.hpp>

#include <string>
#include <vector>

namespace berth {

struct Checkup {
    std::vector<Diagnostic> findings{};  ///< Worst first. A level above `info` is a fault.
    bool complete = true;                ///< False if some check did not finish.
    Inventory inventory{};               ///< What was examined.

    [[nodiscard]] bool healthy() const {
        return findings.empty() || findings.front().level == Level::info;
    }
};

/// Like discover(), but it also wakes sleeping GPUs, and imports Python packages in a child
/// process.
[[nodiscard]] Checkup doctor(const Options& options = {});

[[nodiscard]] std::string to_json(const Checkup& checkup);

}  // namespace berth
