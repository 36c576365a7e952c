// Finding devices and runtimes.
#pragma once

#include <berth/inventory.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// In quotes, so that the header of another installation is never picked up.
#include "installed.hpp"

namespace berth {

struct Options {
    /// One timeout for all sources together. The maximum is one day.
    std::chrono::milliseconds timeout{5000};

    /// Reads a capture, or any folder with sys/ and proc/, instead of this machine.
    std::optional<std::string> root{};

    /// Reads a saved inventory instead of this machine. "-" is standard input.
    std::optional<std::string> from{};

    /// Uses idle devices from the catalog instead of this machine: "RTX 4090", "2x RTX 3090".
    std::vector<std::string> assume{};

    /// The path of the `berth` program, which probes drivers in a child process. By default berth
    /// looks beside the calling program or library, and then in its installation.
    std::optional<std::string> program{};

    /// Whether to wake a sleeping GPU in order to read it. If unset, only the calls that look for
    /// free GPU memory wake it: resolve(), check(), prefer(), require(), fit() and reserve().
    std::optional<bool> wake{};

    /// Other nodes to ask, by URL: "https://box:7460", "ssh://box", "slurm:gpu", "kubernetes:".
    std::vector<std::string> nodes{};

    /// Whether to also ask the nodes in the user's config file. If unset, fleet(), fit(),
    /// resolve(), check(), prefer() and require() ask them, unless `root`, `from` or `assume` is
    /// set.
    std::optional<bool> configured_nodes{};

    /// With `assume`, the host memory of the assumed machine.
    std::optional<Bytes> assume_ram{};
};

/// Thread-safe, and returns within the timeout. It initialises no driver in this process, sets no
/// variable or signal handler, and prints nothing. A failing driver produces a Diagnostic. Error is
/// thrown only for bad options, including a bad `root` or `from`.
[[nodiscard]] Inventory discover(const Options& options = {});

/// The usable devices of this machine. Other nodes are included only if the options ask for them.
[[nodiscard]] std::vector<Device> available(const Options& options = {});

/// The catalog's devices whose names contain `text`, as `assume` would create them.
[[nodiscard]] Inventory catalog_devices(std::string_view text = {});

/// Call this first in main() if you ship no `berth` program. berth then starts copies of your own
/// program to probe drivers and run jobs. In such a copy, this call does not return.
void host_probes(int argc, const char* const* argv);

[[nodiscard]] std::string_view version();

}  // namespace berth
