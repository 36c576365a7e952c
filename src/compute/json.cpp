// The JSON keys of `berth tune` and `berth bench`.
#include "compute/json.hpp"

#include <berth/bench.hpp>
#include <berth/tune.hpp>

#include "core/answers.hpp"

namespace berth::json {

static Table<Tuning> table_of(Tag<Tuning>) {
    static constexpr auto limits = std::to_array<std::string_view>(
        {"threads", "blocks", "registers", "shared_memory", "grid"});
    static constexpr std::array rows{
        row<&Tuning::possible>("possible", "Whether the kernel can be launched."),
        row<&Tuning::reason>("reason", "If the launch is impossible, the limit that it exceeds.")
            .null_if_empty(),
        row<&Tuning::threads_per_block>("threads_per_block", "The block size to launch with."),
        row<&Tuning::active_blocks_per_unit>(
            "active_blocks_per_unit", "The number of blocks that one compute unit runs at once."),
        row<&Tuning::occupancy>(
            "occupancy", "The active warps, as a share of the warps that a compute unit can hold."),
        row<&Tuning::grid_blocks>(
            "grid_blocks",
            "Enough blocks to cover the elements or, if none were given, to fill the device."),
        row<&Tuning::limited_by>("limited_by", "The resource that limits the launch.")
            .one_of(limits),
        row<&Tuning::shared_opt_in>(
            "shared_opt_in", "Whether the kernel must opt in to use this much shared memory."),
        row<&Tuning::chunks>("chunks", "The number of parts in which the data must be processed."),
        row<&Tuning::chunk_bytes>("chunk_bytes", "The approximate size of each part."),
    };
    return {"Tuning", "A launch configuration for a kernel.", rows};
}

namespace {

struct BenchPeak {
    std::optional<std::uint64_t> bandwidth_bytes_per_second;
    std::optional<std::uint64_t> fp32_flops;
    std::optional<std::uint64_t> fp64_flops;
};

Table<BenchPeak> table_of(Tag<BenchPeak>) {
    static constexpr std::array rows{
        row<&BenchPeak::bandwidth_bytes_per_second>("bandwidth_bytes_per_second",
                                                    "The rated memory bandwidth."),
        row<&BenchPeak::fp32_flops>("fp32_flops", "The peak rate of FP32 operations per second."),
        row<&BenchPeak::fp64_flops>("fp64_flops", "The peak rate of FP64 operations per second."),
    };
    return {"Peak", "A device's rated figures.", rows};
}

BenchPeak rated_peak(const BenchResult& result) {
    const Device& device = result.device;
    return {device.memory.bandwidth_bytes_per_second, device.fp32_flops, device.fp64_flops};
}

bool was_kept(const BenchResult& result) {
    return !result.not_kept_reason;
}

}  // namespace

static Table<BenchResult> table_of(Tag<BenchResult>) {
    static constexpr std::array rows{
        row<&BenchResult::device, &Device::id>("id", about_device_id),
        row<&BenchResult::device, &Device::node>("node", about_device_node).null_if_empty(),
        row<&BenchResult::device, &Device::name>("name", about_device_name).null_if_empty(),
        row<&BenchResult::accelerator>("accelerator", "The API through which berth measured."),
        row<&BenchResult::kernels>("kernels",
                                   "The kernels that were used, such as AVX-512, PTX or OpenCL C."),
        row<&BenchResult::buffer_bytes>("buffer_bytes",
                                        "The size of each of the two test buffers."),
        row<&BenchResult::measured, &Measured::copy_bytes_per_second>(
            "copy_bytes_per_second",
            "The speed of copying memory, as bytes read plus bytes written."),
        row<&BenchResult::measured, &Measured::read_bytes_per_second>(
            "read_bytes_per_second", "The speed of reading memory."),
        row<&BenchResult::measured, &Measured::fp32_flops>(
            "fp32_flops", "The measured FP32 operations per second."),
        row<&BenchResult::measured, &Measured::fp64_flops>(
            "fp64_flops", "The measured FP64 operations per second."),
        row<&BenchResult::host_to_device_bytes_per_second>(
            "host_to_device_bytes_per_second", "The speed of uploading from host memory."),
        row<&BenchResult::launch_latency_seconds>(
            "launch_latency_seconds", "The time to launch an empty kernel and wait for it."),
        row<rated_peak>("peak", "The device's rated figures, for comparison."),
        row<was_kept>("kept", "Whether the figures were saved as the device's `measured`."),
        row<&BenchResult::not_kept_reason>("not_kept_reason", "Why the figures were not saved."),
    };
    return {"BenchResult", "The measured speeds of one device.", rows};
}

namespace {

struct BenchAnswer {
    std::vector<BenchResult> results;
};

Table<BenchAnswer> table_of(Tag<BenchAnswer>) {
    static constexpr std::array rows{
        row<&BenchAnswer::results>("results", "One result for each measured device."),
    };
    return {"BenchAnswer", "The measured speeds of devices.", rows};
}

}  // namespace

const Type& tuning_answer_type() {
    return type_of<Tuning>;
}

const Type& bench_answer_type() {
    return type_of<BenchAnswer>;
}

}  // namespace berth::json

namespace berth {

std::string to_json(const Tuning& tuning) {
    return json::document_of(tuning);
}

std::string to_json(const std::vector<BenchResult>& results) {
    return json::document_of(json::BenchAnswer{results});
}

}  // namespace berth
