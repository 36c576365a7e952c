// Finding devices and runtimes.
#pragma once

#include <berth/inventory.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// In quotes, so that it is never that of another installation.
#include "installed.hpp"

namespace berth {

struct Options {
    /// One deadline for all sources together; a day at most.
    std::chrono::milliseconds timeout{5000};

    /// A capture, or any folder with sys/ and proc/, in place of this machine.
    std::optional<std::string> root{};

    /// A saved inventory in place of this machine; "-" is standard input.
    std::optional<std::string> from{};

    /// Idle devices from the catalog in place of this machine: "RTX 4090", "2x RTX 3090".
    std::vector<std::string> assume{};

    /// The `berth` program, in which drivers are probed. By default it is looked for beside the
    /// calling program or library, then where berth is installed.
    std::optional<std::string> program{};

    /// Whether to wake a sleeping GPU in order to read it. Unset, only a call that looks for room
    /// on a GPU does: resolve() and its kin, fit() and reserve().
    std::optional<bool> wake{};

    /// Other nodes to ask, by URL: "https://box:7460", "ssh://box", "slurm:gpu", "kubernetes:".
    std::vector<std::string> nodes{};

    /// Whether to ask the nodes of the user's config file too. Unset, fleet(), fit(), and resolve()
    /// and its kin do, unless `root`, `from` or `assume` replaces this machine.
    std::optional<bool> configured_nodes{};

    /// Gives the machine of `assume` a host with that memory.
    std::optional<Bytes> assume_ram{};
};

/// Thread-safe, and returns within the deadline. It initialises no driver in this process, sets
/// no variable or signal handler, and prints nothing. A failing driver gives a Diagnostic;
/// Error is thrown only for bad options or a bad `root` or `from`.
[[nodiscard]] Inventory discover(const Options& options = {});

/// The usable devices of this machine, and of other nodes only where the options name them.
[[nodiscard]] std::vector<Device> available(const Options& options = {});

/// The devices that `assume` knows and whose names hold the text, as it would give them.
[[nodiscard]] Inventory catalog_devices(std::string_view text = {});

/// Call this first in main(), and drivers are probed and jobs are run by copies of your own
/// program, which then needs no `berth` program beside it. In such a copy it does not return.
void host_probes(int argc, const char* const* argv);

[[nodiscard]] std::string_view version();

}  // namespace berth
