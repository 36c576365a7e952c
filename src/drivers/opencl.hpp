// The part of OpenCL's ABI that berth uses. tests/abi checks it against Khronos's headers.
#pragma once

#include "core/pci_address.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace berth::drivers::opencl {

using Result = std::int32_t;
inline constexpr Result success = 0;

using Platform = struct OpaqueClPlatform*;
using Handle = struct OpaqueClDevice*;

inline constexpr std::uint64_t type_cpu = 1U << 1U;
inline constexpr std::uint64_t type_gpu = 1U << 2U;
inline constexpr std::uint64_t type_all = 0xFFFFFFFF;
inline constexpr std::uint32_t local_memory_is_dedicated = 1;

enum class Info : std::uint32_t {  // NOLINT(performance-enum-size): the ABI's size
    type = 0x1000,
    vendor_id = 0x1001,
    compute_units = 0x1002,
    max_work_group_size = 0x1004,
    clock_mhz = 0x100C,
    max_allocation = 0x1010,
    cache_size = 0x101E,
    memory_size = 0x101F,
    local_memory_type = 0x1022,
    local_memory_size = 0x1023,
    error_correction = 0x1024,
    name = 0x102B,
    driver_version = 0x102D,
    extensions = 0x1030,
    double_config = 0x1032,
    unified_memory = 0x1035,
    preferred_work_group_multiple = 0x1067,
    uuid = 0x106A,
    luid_is_valid = 0x106C,
    luid = 0x106D,
    nvidia_bus = 0x4008,
    nvidia_slot = 0x4009,
    nvidia_domain = 0x400A,
    amd_topology = 0x4037,
    amd_board_name = 0x4038,
    pci_bus_info = 0x410F,
};

struct PciBusInfo {
    std::uint32_t domain;
    std::uint32_t bus;
    std::uint32_t device;
    std::uint32_t function;
};

/// Has no PCI domain.
struct AmdTopology {
    std::uint32_t type;
    std::array<std::uint8_t, 17> unused;
    std::uint8_t bus;
    std::uint8_t device;
    std::uint8_t function;
};
inline constexpr std::uint32_t amd_topology_is_pcie = 1;

struct Api {
    Result (*platforms)(std::uint32_t, Platform*, std::uint32_t*);
    Result (*devices)(Platform, std::uint64_t, std::uint32_t, Handle*, std::uint32_t*);
    Result (*device_info)(Handle, Info, std::size_t, void*, std::size_t*);

    std::string problem;  ///< Why the library cannot be used, or empty.
};

Api load();

/// Each platform's devices. OpenCL's "no platform" and "no device" errors give empty lists.
std::vector<std::vector<Handle>> devices_by_platform(const Api& api);

template <class Value>
std::optional<Value> info(const Api& api, Handle device, Info key) {
    Value value{};
    const bool given = api.device_info(device, key, sizeof value, &value, nullptr) == success;
    return given ? std::optional(value) : std::nullopt;
}

/// Empty if the device does not report it.
std::string info_text(const Api& api, Handle device, Info key);

/// Uses whichever extension the device has. AMD's extension always gives domain 0.
std::optional<PciAddress> pci_address(const Api& api, Handle device);

}  // namespace berth::drivers::opencl
