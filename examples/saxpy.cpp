// Computes y = a * x + y on this machine's best device, or on the device named as an argument.
#include <berth/berth.hpp>

#include <algorithm>
#include <iostream>
#include <numeric>

namespace {

constexpr std::string_view ptx = R"(
.version 4.2
.target sm_50
.address_size 64
.visible .entry saxpy(.param .u32 count, .param .f32 a, .param .u64 x, .param .u64 y) {
    .reg .u32 %count, %block, %threads, %index;
    .reg .u64 %x, %y;
    .reg .f32 %a, %from_x, %from_y;
    .reg .pred %beyond;
    ld.param.u32 %count, [count];
    ld.param.f32 %a, [a];
    ld.param.u64 %x, [x];
    ld.param.u64 %y, [y];
    mov.u32 %block, %ctaid.x;
    mov.u32 %threads, %ntid.x;
    mov.u32 %index, %tid.x;
    mad.lo.u32 %index, %block, %threads, %index;
    setp.ge.u32 %beyond, %index, %count;
    @%beyond ret;
    mad.wide.u32 %x, %index, 4, %x;
    mad.wide.u32 %y, %index, 4, %y;
    ld.f32 %from_x, [%x];
    ld.f32 %from_y, [%y];
    fma.rn.f32 %from_y, %a, %from_x, %from_y;
    st.f32 [%y], %from_y;
    ret;
})";

constexpr std::string_view opencl_c = R"(
kernel void saxpy(uint count, float a, global const float* x, global float* y) {
    const size_t index = get_global_id(0);
    if (index < count) {
        y[index] = a * x[index] + y[index];
    }
})";

void saxpy_on_cpu(const berth::Block& block) {
    const std::size_t count = block.value<std::uint32_t>(0);
    const auto a = block.value<float>(1);
    const auto x = block.buffer<float>(2);
    const auto y = block.buffer<float>(3);
    const std::size_t first = std::size_t{block.index} * block.grid.threads_per_block;
    const std::size_t end = std::min(first + block.grid.threads_per_block, count);
    for (std::size_t index = first; index < end; ++index) {
        y[index] = (a * x[index]) + y[index];
    }
}

/// HIP loads only code compiled for a specific GPU, so this example uses OpenCL for AMD cards.
berth::Context open_for_source(const berth::Device& device) {
    return device.reachable_by(berth::Accelerator::rocm)
               ? berth::open(device, berth::Accelerator::opencl)
               : berth::open(device);
}

berth::Kernel load_saxpy(berth::Context& context) {
    switch (context.accelerator()) {
        case berth::Accelerator::none:
            return context.load(saxpy_on_cpu);
        case berth::Accelerator::cuda:
            return context.load(ptx, "saxpy");
        default:
            return context.load(opencl_c, "saxpy");
    }
}

berth::Grid choose_grid(berth::Device device, const berth::KernelInfo& kernel,
                        std::uint32_t count) {
    // A compiled kernel may allow fewer threads than its device does.
    if (kernel.max_threads_per_block) {
        device.max_threads_per_block = kernel.max_threads_per_block;
    }
    const berth::Tuning tuning =
        berth::tune(device, {.registers = kernel.registers_per_thread.value_or(0),
                             .shared_bytes = kernel.shared_bytes.value_or(berth::Bytes{}),
                             .elements = count});
    return {.blocks = static_cast<std::uint32_t>(tuning.grid_blocks.value()),
            .threads_per_block = static_cast<std::uint32_t>(tuning.threads_per_block)};
}

bool run_saxpy(const berth::Device& device) {
    constexpr std::uint32_t count = 1'000'000;
    std::vector<float> x(count);
    std::vector<float> y(count);
    std::iota(x.begin(), x.end(), 0.0F);

    berth::Context context = open_for_source(device);
    const berth::Kernel saxpy = load_saxpy(context);
    const berth::Buffer on_x = context.allocate(berth::Bytes{sizeof(float)} * count);
    const berth::Buffer on_y = context.allocate(on_x.size());

    const berth::Grid grid = choose_grid(device, saxpy.info(), count);

    berth::Stream stream = context.create_stream();
    stream.upload(on_x, std::as_bytes(std::span(x)));
    stream.copy(on_y, on_x, on_x.size());
    stream.launch(saxpy, grid, {count, 2.0F, on_x, on_y});
    stream.download(std::as_writable_bytes(std::span(y)), on_y);
    stream.synchronize();

    const bool right = std::ranges::equal(x, y, {}, [](float each) { return 3 * each; });
    const berth::ContextMetrics metrics = context.metrics();
    std::cout << device.name << ": " << (right ? "right result" : "WRONG RESULT") << ", with "
              << grid.blocks << " blocks of " << grid.threads_per_block << " threads in "
              << metrics.total_kernel_time.count() / 1000 << " us, and "
              << metrics.bytes_transferred << " moved\n";
    return right;
}

}  // namespace

int main(int argc, char** argv) {
    try {
        berth::Requirement need{.location = berth::Location::local};
        need.only.assign(argv + 1, argv + argc);
        berth::Device device = berth::require(need);
        // This example has no kernel for a GPU without CUDA or OpenCL, so it falls back to the CPU.
        if (need.only.empty() && !device.reachable_by(berth::Accelerator::cuda) &&
            !device.reachable_by(berth::Accelerator::opencl)) {
            device = berth::require({.accelerator = berth::Accelerator::none});
        }
        return run_saxpy(device) ? 0 : 1;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 3;
    }
}
