// The host of an assumed machine.
//
// An integrated GPU and its CPU have one memory. What the GPU holds is taken from the host's
// memory, and the CPU reads no faster than the GPU. Before macOS 26, Metal's share is two thirds up
// to 32 GB, and three quarters above.
#include "catalog/host.hpp"

#include "catalog/enrich.hpp"
#include "core/device.hpp"
#include "core/fields.hpp"
#include "support/format.hpp"

#include <algorithm>
#include <array>

namespace berth::catalog {
namespace {

/// Two channels of DDR5-5600, each 8 bytes wide.
constexpr std::uint64_t ordinary_bandwidth = 5'600'000'000ULL * 8 * 2;

struct MetalShare {
    Bytes from;
    double share;
};

/// Metal's recommendedMaxWorkingSetSize on macOS 26, from public logs of Macs of these sizes.
constexpr auto metal_shares = std::to_array<MetalShare>({{512_GiB, 464.0 / 512},
                                                         {256_GiB, 0.87},
                                                         {128_GiB, 0.84},
                                                         {64_GiB, 0.81},
                                                         {32_GiB, 0.78},
                                                         {16_GiB, 0.74},
                                                         {Bytes{}, 2.0 / 3}});

}  // namespace

Bytes gpu_share(const Device& gpu, Bytes system) {
    if (gpu.vendor != "apple") {
        return Bytes{system.count() / 2};
    }
    const auto step = std::ranges::find_if(
        metal_shares, [&](const MetalShare& each) { return system >= each.from; });
    return Bytes{static_cast<std::uint64_t>(static_cast<double>(system.count()) * step->share)};
}

Bytes as_sold(Bytes size) {
    constexpr std::uint64_t gigabyte = 1'000'000'000;
    return size.count() % gigabyte == 0 ? 1_GiB * (size.count() / gigabyte) : size;
}

void add_assumed_host(Inventory& machine, Bytes ram) {
    std::uint64_t bandwidth = ordinary_bandwidth;
    for (Device& gpu : machine.devices) {
        if (draws_on_host(gpu)) {
            // Both use the same memory, but a CPU cannot saturate a wide bus.
            auto& shared = gpu.memory.bandwidth_bytes_per_second;
            fill_fact(gpu, shared, ordinary_bandwidth, Source::derived);
            bandwidth = std::min(bandwidth, shared.value_or(bandwidth));
        }
    }
    Device host{.id = "cpu",
                .name = "assumed CPU",
                .type = DeviceType::cpu,
                .status = DeviceStatus::available};
    host.accelerators = {Accelerator::none};
    host.memory.total_bytes = ram;
    host.memory.free_bytes = ram;
    host.memory.bandwidth_bytes_per_second = bandwidth;
    host.cpu.host_memory_bytes = ram;
    host.metrics.utilization_ratio = 0;
    credit(host, Source::derived);
    enrich(host);
    machine.devices.push_back(std::move(host));

    const char* basis = bandwidth == ordinary_bandwidth ? "like two channels of DDR5-5600"
                                                        : "like the integrated GPU";
    machine.diagnostics.push_back(
        {"catalog", Level::warning, "assumed",
         text::format("the CPU is assumed to have all of its {} free, and to read {:.0f} GB/s, {}",
                      to_string(ram), static_cast<double>(bandwidth) / 1e9, basis)});
}

}  // namespace berth::catalog
