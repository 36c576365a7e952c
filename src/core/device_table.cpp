// The table of a device's members: one row for each JSON key.
#include "core/fields.hpp"
#include "core/runtime_names.hpp"

#include <array>

namespace berth {

// A fact's JSON key is its path in Device. After the description may come the known values.
#define BERTH_ROW(scope, path, ...)                           \
    Field::Row {                                              \
        #path, Field::Scope::scope, &device.path, __VA_ARGS__ \
    }

#define BERTH_FEATURE(name, description)                                                    \
    Field::Row {                                                                            \
        "features." #name, Field::Scope::card, &device.features[Feature::name], description \
    }

std::vector<Field::Row> device_rows(Device& device) {
    static constexpr auto device_locations = std::to_array<std::string_view>({"local", "network"});
    return {
        BERTH_ROW(bookkeeping, id,
                  "Stable across reboots and unique within the node: the vendor's UUID, or else "
                  "pci-ADDRESS, or cpu. An AMD partition or an Intel tile adds -pN."),
        BERTH_ROW(bookkeeping, node, "The name of the node that has the device."),
        BERTH_ROW(bookkeeping, location,
                  "Whether the device is on this machine or on another node.", device_locations),
        BERTH_ROW(card, name, "The product name, such as NVIDIA GeForce RTX 4090."),
        BERTH_ROW(card, vendor, "The vendor in lower case, such as nvidia, amd or intel."),
        BERTH_ROW(card, type, "The kind of processor."),
        BERTH_ROW(device, accelerators,
                  "The APIs that reach the device, with its native API first."),
        BERTH_ROW(device, ordinals,
                  "The device's number in each API, under this process's visibility variables."),
        BERTH_ROW(device, status,
                  "available: it can take work. sleeping: it is powered down until it gets work, "
                  "so its live facts are unknown. busy: its compute mode keeps work out. hidden: "
                  "the variable in `hidden_by` hides it. error: it is present but cannot take "
                  "work. offline: its node does not answer."),
        BERTH_ROW(bookkeeping, status_reason,
                  "Why the device has this status, if it is not available."),
        BERTH_ROW(bookkeeping, hidden_by,
                  "The name of the visibility variable that hides the device."),
        BERTH_ROW(device, single_process,
                  "Whether the driver admits only one process at a time. Every lease then takes "
                  "the whole device."),
        BERTH_ROW(card, pci, "The PCI address, such as 0000:01:00.0."),
        BERTH_ROW(card, pci_id,
                  "The PCI ids in hex, as vendor:device:revision. The revision may be missing."),
        BERTH_ROW(device, uuid, "The UUID that the driver reports."),
        BERTH_ROW(device, luid,
                  "The id that Windows gives the device until the next boot, in hex."),
        BERTH_ROW(device, parent,
                  "For a MIG slice, an AMD partition or an Intel tile, the id of its card."),
        BERTH_ROW(device, partition,
                  "A partition's number on its card. A scheduler's slice or share has no parent, "
                  "and is numbered within its node."),
        BERTH_ROW(device, driver_index,
                  "The device's index in its vendor's visibility variable, if that is certain."),
        BERTH_ROW(card, driver, "The name of the kernel driver."),
        BERTH_ROW(card, driver_version, "The version of the kernel driver."),
        BERTH_ROW(card, cuda_version, "The newest CUDA version that the driver supports."),
        BERTH_ROW(card, numa_node, "The NUMA node that the device is attached to."),
        BERTH_ROW(card, local_cpus, "The CPUs near the device, such as 0-23,48-71."),
        BERTH_ROW(device, links,
                  "The connections to the node's other GPUs. A GPU is left out if its connection "
                  "is unknown."),
        BERTH_ROW(card, link_width, "The number of PCIe lanes in use."),
        BERTH_ROW(card, max_link_width,
                  "The highest number of PCIe lanes that the device can use."),
        BERTH_ROW(card, architecture, "The name of the hardware generation."),
        BERTH_ROW(card, compute_capability, "The version of an NVIDIA GPU's instruction set."),
        BERTH_ROW(card, gfx_target, "The name of an AMD GPU's instruction set, such as gfx1100."),
        BERTH_ROW(device, compute_units,
                  "The number of SMs, CUs, Xe-cores or Apple GPU cores. For the CPU, the threads "
                  "that this process may use."),
        BERTH_ROW(device, cores, "The number of FP32 lanes. For the CPU, its physical cores."),
        BERTH_ROW(device, tensor_units, "The number of matrix units, such as tensor cores."),
        BERTH_ROW(device, ray_tracing_units, "The number of ray-tracing units."),
        BERTH_ROW(card, clock_mhz, "The highest rated clock."),
        BERTH_ROW(device, fp32_flops, "The peak rate of FP32 operations per second."),
        BERTH_ROW(device, fp64_flops, "The peak rate of FP64 operations per second."),
        BERTH_ROW(device, fp16_matrix_flops,
                  "The peak rate of dense FP16 matrix operations per second, with FP32 sums."),
        BERTH_ROW(card, warp_size, "The number of threads that run in lockstep."),
        BERTH_ROW(card, preferred_block_multiple,
                  "Block sizes should be a multiple of this. It is the warp size if no driver "
                  "reports it."),
        BERTH_ROW(card, max_threads_per_block, "The largest block that a kernel can launch."),
        BERTH_ROW(card, max_threads_per_unit,
                  "The most threads that one compute unit holds at once."),
        BERTH_ROW(card, max_blocks_per_unit,
                  "The most blocks that one compute unit holds at once."),
        BERTH_ROW(card, registers_per_unit, "The number of registers in one compute unit."),
        BERTH_ROW(card, shared_memory_per_block_bytes,
                  "The shared memory that a block can use by default."),
        BERTH_ROW(card, shared_memory_per_block_opt_in_bytes,
                  "The shared memory that a block can use if its kernel opts in."),
        BERTH_ROW(card, shared_memory_per_unit_bytes, "The shared memory of one compute unit."),
        BERTH_ROW(device, l2_cache_bytes, "The size of the L2 cache."),
        BERTH_ROW(device, memory.total_bytes, "The size of the memory."),
        BERTH_ROW(device, memory.used_bytes,
                  "The memory in use. If no driver reports it, the total minus the free memory."),
        BERTH_ROW(device, memory.reserved_bytes,
                  "The memory that the driver keeps for itself. It is not part of `used_bytes`, "
                  "and has nothing to do with leases."),
        BERTH_ROW(device, memory.free_bytes,
                  "The memory that is not in use. It never exceeds the total."),
        BERTH_ROW(bookkeeping, memory.leased_bytes, "The memory that leases reserve."),
        BERTH_ROW(device, memory.available_bytes,
                  "The free memory, minus what leases reserve but do not use yet."),
        BERTH_ROW(device, memory.max_allocation_bytes,
                  "The size of the largest single buffer, under OpenCL or Level Zero."),
        BERTH_ROW(card, memory.unified, "Whether the device shares the CPU's memory."),
        BERTH_ROW(device, memory.dedicated_bytes,
                  "The memory that firmware sets aside for an integrated GPU."),
        BERTH_ROW(card, memory.ecc, "Whether error correction is on."),
        BERTH_ROW(card, memory.type, "The memory technology, such as GDDR6X or HBM3."),
        BERTH_ROW(device, memory.bus_width_bits, "The width of the memory bus."),
        BERTH_ROW(card, memory.clock_mhz, "The highest rated memory clock."),
        BERTH_ROW(device, memory.bandwidth_bytes_per_second, "The rated memory bandwidth."),
        BERTH_ROW(device, metrics.utilization_ratio,
                  "The share of time in which any kernel ran, from 0 to 1."),
        BERTH_ROW(device, metrics.memory_utilization_ratio,
                  "The share of time spent on memory traffic, from 0 to 1. It does not say how "
                  "full the memory is."),
        BERTH_ROW(card, metrics.temperature_c, "The current temperature."),
        BERTH_ROW(card, metrics.throttle_temperature_c,
                  "The temperature at which the device slows down."),
        BERTH_ROW(card, metrics.max_temperature_c,
                  "The temperature at which the device shuts down, or its rated maximum."),
        BERTH_ROW(card, metrics.near_thermal_limit,
                  "Whether the temperature is within 5 degrees of the point where the device slows "
                  "down."),
        BERTH_ROW(card, metrics.power_w, "The current power draw."),
        BERTH_ROW(card, metrics.power_limit_w, "The limit on the power draw."),
        BERTH_ROW(card, metrics.clock_mhz, "The current clock."),
        BERTH_ROW(card, metrics.memory_clock_mhz, "The current memory clock."),
        BERTH_ROW(
            card, metrics.throttling,
            "Whether the device is being slowed down. Running at the power limit does not count."),
        BERTH_ROW(card, metrics.throttle_reason, "Why the device is being slowed down."),
        BERTH_ROW(card, metrics.energy_j, "The energy used since the driver was loaded."),
        BERTH_ROW(card, errors.uncorrected_ecc,
                  "The memory errors that ECC could not correct, since the driver was loaded."),
        BERTH_ROW(card, errors.lifetime_uncorrected_ecc,
                  "The memory errors that ECC could not correct, in the card's whole life."),
        BERTH_ROW(card, errors.row_remap_pending,
                  "Whether faulty memory waits for a reset to be replaced or retired."),
        BERTH_ROW(card, errors.row_remap_failed, "Whether faulty memory could not be replaced."),
        BERTH_ROW(card, errors.xids,
                  "The errors that NVIDIA's driver reported while `berth serve` or `berth top` was "
                  "watching."),
        BERTH_ROW(device, measured.read_bytes_per_second, "The measured speed of reading memory."),
        BERTH_ROW(device, measured.copy_bytes_per_second,
                  "The measured speed of copying memory, as bytes read plus bytes written."),
        BERTH_ROW(device, measured.fp32_flops, "The measured FP32 operations per second."),
        BERTH_ROW(device, measured.fp64_flops, "The measured FP64 operations per second."),
        BERTH_ROW(device, cpu.packages, "The number of processor packages (sockets)."),
        BERTH_ROW(device, cpu.cores, "The number of physical cores."),
        BERTH_ROW(device, cpu.threads, "The number of hardware threads."),
        BERTH_ROW(device, cpu.numa_nodes, "The number of NUMA nodes."),
        BERTH_ROW(device, cpu.quota, "The cgroup's limit on CPU time, in CPUs."),
        BERTH_ROW(device, cpu.l1d_cache_bytes, "The total size of all L1 data caches."),
        BERTH_ROW(device, cpu.l1i_cache_bytes, "The total size of all L1 instruction caches."),
        BERTH_ROW(device, cpu.l2_cache_bytes, "The total size of all L2 caches."),
        BERTH_ROW(device, cpu.l3_cache_bytes, "The total size of all L3 caches."),
        BERTH_ROW(device, cpu.host_memory_bytes,
                  "The machine's whole memory, ignoring any cgroup limit."),
        BERTH_ROW(device, processes,
                  "The processes that use the GPU. In a container the list may be incomplete."),
        BERTH_ROW(bookkeeping, lease_count, "The number of leases on the device."),
        BERTH_ROW(device, runtimes, "The runtimes that can use the device.", known_runtimes),
        BERTH_ROW(device, capabilities, "The kinds of work that the device's runtimes can do."),
        BERTH_FEATURE(fp16, "Native 16-bit floating-point arithmetic."),
        BERTH_FEATURE(bf16, "Native bfloat16 arithmetic."),
        BERTH_FEATURE(fp8, "Native 8-bit floating-point arithmetic."),
        BERTH_FEATURE(fp4, "Native 4-bit floating-point arithmetic."),
        BERTH_FEATURE(int8, "Native 8-bit integer arithmetic."),
        BERTH_FEATURE(fp64, "Native 64-bit floating-point arithmetic."),
        BERTH_FEATURE(full_rate_fp64, "FP64 at a quarter of the FP32 rate or better."),
        BERTH_FEATURE(tensor_cores, "Matrix units, whatever the vendor calls them."),
        BERTH_FEATURE(ray_tracing, "Ray-tracing units."),
        BERTH_FEATURE(atomics, "Atomic operations in kernels."),
        BERTH_FEATURE(shared_memory, "On-chip memory that the threads of a block share."),
        BERTH_FEATURE(concurrent_kernels, "Several kernels can run at once."),
        BERTH_FEATURE(dynamic_parallelism, "A CUDA kernel can launch other kernels."),
        BERTH_FEATURE(managed_memory, "CUDA's managed memory."),
        BERTH_FEATURE(unified_memory, "The device shares the CPU's memory."),
        BERTH_FEATURE(multi_gpu,
                      "The node has another usable GPU with the same native accelerator."),
        BERTH_FEATURE(ecc, "The memory has error correction, whether it is on or off."),
        BERTH_FEATURE(sse4_2, "The x86 extension SSE4.2."),
        BERTH_FEATURE(avx, "The x86 extension AVX."),
        BERTH_FEATURE(avx2, "The x86 extension AVX2."),
        BERTH_FEATURE(fma, "The x86 extension for fused multiply-add."),
        BERTH_FEATURE(f16c, "The x86 extension for FP16 conversion."),
        BERTH_FEATURE(avx_vnni, "The x86 extension AVX-VNNI."),
        BERTH_FEATURE(avx512f, "The x86 extension AVX-512 Foundation."),
        BERTH_FEATURE(avx512bw, "AVX-512 for bytes and words."),
        BERTH_FEATURE(avx512vl, "AVX-512 for 128-bit and 256-bit vectors."),
        BERTH_FEATURE(avx512_vnni, "AVX-512 for integer dot products."),
        BERTH_FEATURE(avx512_bf16, "AVX-512 for bfloat16."),
        BERTH_FEATURE(avx512_fp16, "AVX-512 for FP16."),
        BERTH_FEATURE(amx_tile, "The x86 matrix extension AMX."),
        BERTH_FEATURE(amx_int8, "AMX for 8-bit integers."),
        BERTH_FEATURE(amx_bf16, "AMX for bfloat16."),
        BERTH_FEATURE(amx_fp16, "AMX for FP16."),
        BERTH_FEATURE(neon, "The Arm extension Neon."),
        BERTH_FEATURE(dotprod, "The Arm extension for integer dot products."),
        BERTH_FEATURE(i8mm, "The Arm extension for 8-bit integer matrices."),
        BERTH_FEATURE(sve, "Arm's Scalable Vector Extension."),
        BERTH_FEATURE(sve2, "Version 2 of Arm's Scalable Vector Extension."),
        BERTH_FEATURE(sme, "Arm's Scalable Matrix Extension."),
    };
}

std::span<const FieldGroup> field_groups() {
    static constexpr auto all = std::to_array<FieldGroup>({
        {"memory", "Memory",
         "The device's memory. For the CPU, the memory that this process may use."},
        {"metrics", "Metrics",
         "The device's load, temperature and power at the time of the reading."},
        {"errors", "Errors", "Hardware faults of the card. `berth doctor` explains each fault."},
        {"measured", "Measured",
         "The speeds that `berth bench` last measured on this device with this driver."},
        {"cpu", "Cpu",
         "The whole processor, ignoring any limit on this process. Null for other devices."},
        {"features", "",
         "Whether the device has each feature. A CPU extension, from sse4_2 on, is left out if it "
         "is unknown."},
    });
    return all;
}

}  // namespace berth
