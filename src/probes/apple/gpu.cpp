#include "probes/apple/gpu.hpp"

#include "core/fields.hpp"
#include "probes/probe.hpp"

namespace berth::probes::apple {
namespace {

std::optional<Bytes> unless_zero(Bytes size) {
    return size == Bytes{} ? std::nullopt : std::optional(size);
}

/// Metal reports no vendor, but each name starts with one.
std::optional<std::string> vendor_of(std::string_view name) {
    for (const char* vendor : {"apple", "amd", "intel", "nvidia"}) {
        if (text::starts_with_ignoring_case(name, vendor)) {
            return vendor;
        }
    }
    return std::nullopt;
}

}  // namespace

/// The total is the working set, which `iogpu.wired_limit_mb` can change, not all of the Mac's
/// memory. Metal counts only this process's use, so free memory stays unknown here.
Device to_device(const Gpu& gpu) {
    Device device{
        .name = std::string(text::trim(gpu.name)),
        .type = DeviceType::gpu,
        .accelerators = {Accelerator::metal},
        .ordinals = {{Accelerator::metal, gpu.index}},
        .max_threads_per_block = positive(std::optional(gpu.threadgroup_threads)),
        .shared_memory_per_block_bytes = unless_zero(gpu.threadgroup_memory),
        .memory = {.total_bytes = unless_zero(gpu.working_set), .unified = gpu.has_unified_memory}};
    if (gpu.max_buffer < gpu.working_set) {
        device.memory.max_allocation_bytes = unless_zero(gpu.max_buffer);
    }
    set_fact(device, device.vendor, vendor_of(device.name), Source::derived);
    set_fact(device, device.compute_units, positive(std::optional(gpu.core_count)), Source::system);
    return device;
}

}  // namespace berth::probes::apple
