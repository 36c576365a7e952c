// How a device is measured:
// - Reading: a kernel sums a buffer, and the sum is checked.
// - Copying: bytes read plus bytes written, by the fastest of berth's kernels and the driver's
//   copy. Copies and uploads are checked at both ends and in the middle.
// - Uploading: from pinned memory, except under OpenCL.
// - Arithmetic: chains of multiply-adds, each counted as two operations. Every thread's count is
//   checked.
//
// A rate is the best sample by the host's clock. A sample lasts about 25 ms, or one pass over the
// buffer. Each of the two buffers is 2 GiB on a GPU and 512 MiB on a CPU, or eight times the cache
// if that is more, and never more than a sixth of the free memory. The CPU uses the widest of
// AVX-512, AVX2, NEON and SSE2 that it has. CUDA's kernels are PTX for compute capability 5.0 and
// later, which scripts/make_ptx.sh makes from kernels.cu.
#include <berth/bench.hpp>

#include "compute/bench/meter.hpp"
#include "core/device.hpp"
#include "discovery/measurements.hpp"
#include "support/format.hpp"

#include <algorithm>

namespace berth {
namespace {

using namespace compute;
using namespace std::chrono_literals;

/// With a buffer this many times the cache's size, the cache has almost no effect.
constexpr std::uint64_t cache_multiple = 8;
constexpr std::uint64_t least_cache_multiple = 4;
constexpr double most_other_load = 0.25;

Kit kit_for(Context& context) {
    switch (context.accelerator()) {
        case Accelerator::none:
            return cpu_kit(context);
        case Accelerator::cuda:
            return cuda_kit(context);
        case Accelerator::opencl:
            return opencl_kit(context);
        default:
            return {.name = "the driver's copies"};
    }
}

/// HIP loads only code compiled for a specific GPU, and berth has no Metal or Level Zero back end.
bool is_measured_by_opencl(const Device& device) {
    return device.reachable_by(Accelerator::opencl) && !device.reachable_by(Accelerator::cuda) &&
           device.type != DeviceType::cpu;
}

Context open_for_measuring(const Device& device, std::optional<Accelerator> asked) {
    if (asked) {
        return open(device, *asked);
    }
    return is_measured_by_opencl(device) ? open(device, Accelerator::opencl) : open(device);
}

Bytes cache_of(const Device& device) {
    return device.l2_cache_bytes.value_or(Bytes{}) + device.cpu.l3_cache_bytes.value_or(Bytes{});
}

Bytes buffer_size(const Context& context) {
    const Device& device = context.device();
    const Memory now = context.memory();
    // Discovery knows about leases, and may know the free memory when the back end does not.
    Bytes free = now.free_bytes.value_or(
        device.memory.available_bytes.value_or(Bytes{now.total_bytes.value_or(1_GiB).count() / 4}));
    free = std::min(free, device.memory.available_bytes.value_or(free));

    // A GPU needs a larger buffer, or launch overhead would distort the result.
    const Bytes wanted =
        std::max(is_cpu(device) ? 512_MiB : 2_GiB, cache_of(device) * cache_multiple);
    // Two buffers and a tile of at most the same size.
    const Bytes size =
        std::min({wanted, Bytes{free.count() / 6}, now.max_allocation_bytes.value_or(wanted)});
    if (size < buffer_granule) {
        throw Error(ErrorCode::out_of_memory,
                    text::format("{} has only {} free", label(device), to_string(free)));
    }
    const Bytes unit = size >= 128_MiB ? 128_MiB : buffer_granule;
    return unit * (size.count() / unit.count());
}

std::uint64_t whole(double rate) {
    return static_cast<std::uint64_t>(rate);
}

void measure(Context& context, const BenchOptions& options, BenchResult& result) {
    double done = 0;
    const auto step = [&](std::string_view name, double share) -> Seconds {
        if (options.progress) {
            options.progress(name, done);
        }
        done += share;
        return options.duration * share;
    };
    step("preparing", 0);
    const Kit kit = kit_for(context);
    result.kernels = kit.name;
    Meter meter(context, result.buffer_bytes);

    Measured& measured = result.measured;
    result.host_to_device_bytes_per_second = whole(meter.upload(step("host to device", 0.1)));
    if (!kit.reads.empty()) {
        measured.read_bytes_per_second = whole(meter.read(kit.reads, step("read", 0.22)));
    }
    measured.copy_bytes_per_second = whole(meter.copy(kit.copies, step("copy", 0.3)));
    if (kit.fp32) {
        measured.fp32_flops = whole(meter.arithmetic<float>(*kit.fp32, step("FP32", 0.2)));
    }
    if (kit.fp64) {
        measured.fp64_flops = whole(meter.arithmetic<double>(*kit.fp64, step("FP64", 0.15)));
    }
    if (kit.nothing) {
        result.launch_latency_seconds = meter.latency(*kit.nothing, step("launch", 0.03)).count();
    }
}

/// Saves the figures, unless they would mislead later ranking. Returns the reason if it does not.
std::optional<std::string> keep(const BenchResult& result, const BenchOptions& options) {
    const Device& device = result.device;
    if (!options.keep) {
        return "saving was turned off";
    }
    if (!result.measured.fp32_flops) {
        return "this back end measures only copies";
    }
    if (options.accelerator && !device.accelerators.empty() &&
        options.accelerator != device.accelerators.front() && !is_measured_by_opencl(device)) {
        return "they were not measured through the device's default back end";
    }
    if (options.duration < 50ms) {
        return "the run was too short";
    }
    if (device.metrics.utilization_ratio > most_other_load) {
        return "the device was busy with other work";
    }
    if (result.buffer_bytes < cache_of(device) * least_cache_multiple) {
        return "too little memory was free for a buffer much larger than the cache";
    }
    if (!discovery::keep_measured(device, result.measured)) {
        return "the cache folder cannot be written";
    }
    return std::nullopt;
}

}  // namespace

BenchResult bench(const Device& device, const BenchOptions& options) {
    if (options.duration <= 0ms || options.duration > 1h) {
        throw Error(ErrorCode::invalid_argument,
                    "the duration must be above 0 and at most an hour");
    }
    Context context = open_for_measuring(device, options.accelerator);
    BenchResult result{.device = device,
                       .accelerator = context.accelerator(),
                       .buffer_bytes = buffer_size(context)};
    measure(context, options, result);
    result.not_kept_reason = keep(result, options);
    return result;
}

}  // namespace berth
