#include "compute/bench/kit.hpp"
#include "core/device.hpp"
#include "support/format.hpp"

#include <algorithm>
#include <bit>

namespace berth::embedded {
extern const std::string_view kernels_cl;
}

namespace berth::compute {
namespace {

/// A GPU is fastest with many narrow work-items, and a CPU with one wide work-item per group.
struct Shape {
    std::uint32_t threads;
    std::uint32_t word_lanes;
    std::uint32_t parts;
    std::uint32_t reads_per_part;
    std::uint32_t copies_per_part;
    std::uint32_t real_bytes;  ///< The width of a chain, or 0 for one number.
    std::uint32_t chains;
};

Shape shape_for(const Device& device) {
    if (is_cpu(device)) {
        const std::uint32_t narrower = device.supports(Feature::avx) ? 32 : 16;
        return {.threads = 1,
                .word_lanes = 16,
                .parts = 4,
                .reads_per_part = 1024,
                .copies_per_part = 1024,
                .real_bytes = device.supports(Feature::avx512f) ? 64 : narrower,
                .chains = 12};
    }
    const int threads = std::clamp(device.max_threads_per_block.value_or(64), 1, 256);
    return {.threads = std::bit_floor(static_cast<std::uint32_t>(threads)),
            .word_lanes = 4,
            .parts = 4,
            .reads_per_part = 16,
            .copies_per_part = 1,
            .real_bytes = 0,
            .chains = 8};
}

std::string memory_source(const Shape& shape, std::uint32_t per_part) {
    return text::format(
        "#define THREADS {}\n#define WORDS uint{}\n#define PARTS {}\n#define PER_PART {}\n{}",
        shape.threads, shape.word_lanes, shape.parts, per_part, embedded::kernels_cl);
}

MemoryKernel memory_kernel(Context& context, const Shape& shape, std::string_view name,
                           std::uint32_t per_part) {
    return {
        context.load(memory_source(shape, per_part), name), shape.threads,
        Bytes{sizeof(std::uint32_t)} * shape.word_lanes * shape.threads * shape.parts * per_part};
}

ArithmeticKernel arithmetic_kernel(Context& context, const Shape& shape, const std::string& real,
                                   std::uint32_t real_size) {
    const std::uint32_t lanes = std::max(shape.real_bytes / real_size, 1U);
    std::string numbers = "0";
    for (std::uint32_t lane = 1; lane < lanes; ++lane) {
        numbers += text::format(", {}", lane);
    }
    const std::string source = text::format(
        "#define REAL {}\n#define VECTOR {}\n#define LANE_NUMBERS (VECTOR)({})\n"
        "#define CHAINS {}\n#define STEPS {}\n{}",
        real, lanes == 1 ? real : real + std::to_string(lanes), numbers, shape.chains,
        steps_per_round, embedded::kernels_cl);
    return {context.load(source, "multiply_add"),
            {blocks_for(context.device(), 256), shape.threads},
            lanes * shape.chains * steps_per_round};
}

}  // namespace

Kit opencl_kit(Context& context) {
    const Shape shape = shape_for(context.device());
    Kit kit{.name = "OpenCL C",
            .fp32 = arithmetic_kernel(context, shape, "float", sizeof(float)),
            .nothing = context.load(memory_source(shape, shape.copies_per_part), "nothing")};
    kit.reads.push_back(memory_kernel(context, shape, "read_words", shape.reads_per_part));
    kit.copies.push_back(memory_kernel(context, shape, "copy_words", shape.copies_per_part));
    if (context.device().supports(Feature::fp64)) {
        kit.fp64 = arithmetic_kernel(context, shape, "double", sizeof(double));
    }
    return kit;
}

}  // namespace berth::compute
