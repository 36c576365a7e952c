// Measures a device's speed. docs/compute.md describes the method.
#pragma once

#include <berth/device.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

struct BenchOptions {
    /// The back end to measure through; by default the device's own.
    std::optional<Accelerator> accelerator{};

    /// How long to measure. This excludes the time to compile kernels and fill memory.
    std::chrono::milliseconds duration{3000};

    /// Whether to save the results, so that later discoveries report them in Device::measured.
    bool keep = true;

    /// Called before each step, with the step's name and the fraction of the work done so far.
    std::function<void(std::string_view step, double done)> progress{};
};

/// A figure is empty if the device or its back end cannot measure it.
struct BenchResult {
    Device device{};
    Accelerator accelerator{};
    std::string kernels{};  ///< The kernels used: "AVX-512", "PTX", "OpenCL C".
    Bytes buffer_bytes{};   ///< The size of each of the two buffers.
    Measured measured{};
    std::optional<std::uint64_t> host_to_device_bytes_per_second{};
    /// The time to launch an empty kernel and wait for it.
    std::optional<double> launch_latency_seconds{};
    /// Why the results were not saved. Empty if they were.
    std::optional<std::string> not_kept_reason{};
};

/// Opens the device and runs it at full load, using at most half of its free memory. Throws Error.
/// The code is `device_failed` if a kernel computes a wrong result.
[[nodiscard]] BenchResult bench(const Device& device, const BenchOptions& options = {});

[[nodiscard]] std::string to_json(const std::vector<BenchResult>& results);

}  // namespace berth
