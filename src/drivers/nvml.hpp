// The part of NVML's ABI that berth uses. tests/abi checks it against NVIDIA's nvml.h.
#pragma once

#include <array>
#include <string>

namespace berth::drivers::nvml {

using Result = int;
inline constexpr Result success = 0;
inline constexpr Result invalid_argument = 2;
inline constexpr Result not_supported = 3;
inline constexpr Result no_permission = 4;
inline constexpr Result not_found = 6;
inline constexpr Result insufficient_size = 7;
inline constexpr Result driver_not_loaded = 9;
inline constexpr Result gpu_is_lost = 15;
inline constexpr Result reset_required = 16;
inline constexpr Result operating_system = 17;
inline constexpr Result version_mismatch = 18;
inline constexpr Result unknown = 999;

inline constexpr int clock_sm = 1;
inline constexpr int clock_memory = 2;
inline constexpr int sensor_gpu = 0;
inline constexpr int threshold_shutdown = 0;
inline constexpr int threshold_slowdown = 1;
inline constexpr int compute_mode_prohibited = 2;
inline constexpr int compute_mode_exclusive = 3;
inline constexpr int errors_uncorrected = 1;
inline constexpr int since_driver_load = 0;
inline constexpr int over_lifetime = 1;
inline constexpr int link_end_switch = 2;
inline constexpr int ancestor_pcie_switches = 20;  ///< Lower values are closer.
inline constexpr int ancestor_host_bridge = 30;
inline constexpr int ancestor_numa_node = 40;
inline constexpr unsigned affinity_scope_node = 0;
inline constexpr unsigned text_size = 96;
inline constexpr unsigned long long not_available = ~0ULL;

inline constexpr unsigned long long reason_hardware_slowdown = 0x08;
inline constexpr unsigned long long reason_software_thermal = 0x20;
inline constexpr unsigned long long reason_hardware_thermal = 0x40;
inline constexpr unsigned long long reason_power_brake = 0x80;

using Handle = struct OpaqueDevice*;

struct PciInfo {
    std::array<char, 16> legacy_bus_id;
    unsigned domain;
    unsigned bus;
    unsigned device;
    unsigned device_and_vendor;
    unsigned subsystem;
    std::array<char, 32> bus_id;
};

/// `used` includes what the driver reserves.
struct MemoryV1 {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
};

struct MemoryV2 {
    unsigned version;
    unsigned long long total;
    unsigned long long reserved;
    unsigned long long free;
    unsigned long long used;
};
inline constexpr unsigned memory_v2_version = sizeof(MemoryV2) | (2U << 24U);

struct Utilization {
    unsigned gpu;
    unsigned memory;
};

struct TemperatureV1 {
    unsigned version;
    int sensor;
    int temperature;
};
inline constexpr unsigned temperature_v1_version = sizeof(TemperatureV1) | (1U << 24U);

struct ProcessInfo {
    unsigned pid;
    unsigned long long used_memory;
    unsigned gpu_instance;
    unsigned compute_instance;
};

struct SliceAttributes {
    unsigned multiprocessors;
    std::array<unsigned, 7> engines_and_slices;
    unsigned long long memory_mib;
};

using CountGetter = Result(Handle, unsigned*);
using KindGetter = Result(Handle, int, unsigned*);
using TextGetter = Result(Handle, char*, unsigned);
using ProcessGetter = Result(Handle, unsigned*, ProcessInfo*);

/// An optional function is null where the driver lacks it.
struct Api {
    // Required
    Result (*init)();
    Result (*shutdown)();
    Result (*device_count)(unsigned*);
    Result (*handle_by_index)(unsigned, Handle*);

    // Optional
    Result (*handle_by_pci)(const char*, Handle*);
    Result (*driver_version)(char*, unsigned);
    Result (*cuda_version)(int*);
    TextGetter* name;
    TextGetter* uuid;
    Result (*pci_info)(Handle, PciInfo*);
    Result (*memory_v1)(Handle, MemoryV1*);
    Result (*memory_v2)(Handle, MemoryV2*);
    Result (*compute_capability)(Handle, int*, int*);
    CountGetter* cores;
    CountGetter* bus_width;
    KindGetter* max_clock;
    KindGetter* clock;
    Result (*utilization)(Handle, Utilization*);
    KindGetter* temperature;
    Result (*temperature_v1)(Handle, TemperatureV1*);
    KindGetter* temperature_threshold;
    CountGetter* power;
    CountGetter* power_limit;
    Result (*clock_reasons)(Handle, unsigned long long*);
    Result (*ecc_mode)(Handle, int*, int*);
    Result (*ecc_errors)(Handle, int, int, unsigned long long*);
    Result (*remapped_rows)(Handle, unsigned*, unsigned*, unsigned*, unsigned*);
    Result (*retirement_pending)(Handle, int*);
    Result (*energy)(Handle, unsigned long long*);
    Result (*compute_mode)(Handle, int*);
    CountGetter* link_width;
    CountGetter* max_link_width;
    ProcessGetter* compute_processes;
    ProcessGetter* graphics_processes;
    Result (*mig_mode)(Handle, unsigned*, unsigned*);
    CountGetter* max_slices;
    Result (*slice_by_index)(Handle, unsigned, Handle*);
    Result (*slice_attributes)(Handle, SliceAttributes*);
    CountGetter* gpu_instance;
    CountGetter* compute_instance;
    Result (*nvlink_state)(Handle, unsigned, int*);
    Result (*nvlink_remote_type)(Handle, unsigned, int*);
    Result (*nvlink_remote_pci)(Handle, unsigned, PciInfo*);
    Result (*common_ancestor)(Handle, Handle, int*);
    Result (*cpu_affinity)(Handle, unsigned, unsigned long*);
    Result (*memory_affinity)(Handle, unsigned, unsigned long*, unsigned);

    std::string problem;  ///< Why the library cannot be used, or empty.
};

Api load();

/// berth's own text for an error, because a broken library may not provide any.
std::string describe(Result result);

}  // namespace berth::drivers::nvml
