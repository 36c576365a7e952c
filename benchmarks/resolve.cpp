// Compares resolve() with copying the same inventory.
// usage: berth_bench_resolve INVENTORY.json [Google Benchmark's flags]
#include <berth/berth.hpp>

#include <benchmark/benchmark.h>

#include <iostream>

using namespace berth::literals;

namespace {

/// Registers a benchmark that times `make`, but not the destruction of its result.
template <class Make>
void add(const char* name, const Make& make) {
    benchmark::RegisterBenchmark(name, [make](benchmark::State& state) {
        for (auto _ : state) {
            std::optional result = make();
            benchmark::DoNotOptimize(result);
            state.PauseTiming();
            result.reset();
            state.ResumeTiming();
        }
    })->Unit(benchmark::kMillisecond);
}

/// Sixteen GPUs behind one NVSwitch. This is the search's worst case, because many groups tie.
berth::Inventory sixteen_linked_gpus() {
    berth::Inventory machine = berth::discover({.assume = {"16x H100 SXM"}});
    int index = 0;
    for (berth::Device& gpu : machine.devices) {
        gpu.numa_node = index++ % 3;
        gpu.links.emplace();
        for (const berth::Device& other : machine.devices) {
            if (&other != &gpu) {
                gpu.links->push_back({other.id, berth::LinkKind::nvlink, 18});
            }
        }
    }
    return machine;
}

}  // namespace

int main(int argc, char** argv) try {
    benchmark::Initialize(&argc, argv);
    const berth::Inventory inventory = berth::discover({.from = argc > 1 ? argv[1] : ""});
    const auto add_need = [&](const char* name, const berth::Requirement& need) {
        add(name, [&inventory, need] { return berth::resolve(inventory, need); });
    };

    add("copy", [&] { return berth::Inventory(inventory); });
    add_need("all fit", {.vram = 1_GiB});
    add_need("half fit", {.accelerator = berth::Accelerator::cuda, .vram = 40_GiB});
    add_need("none fit", {.vram = 1_TiB});
    add_need("groups of four", {.vram = 20_GiB, .count = 4, .ram = 8_GiB});
    add_need("by total memory", {.total_vram = 200_GiB, .exclude = {"T4"}});
    const berth::Inventory sixteen = sixteen_linked_gpus();
    add("8 of 16 GPUs", [&] { return berth::resolve(sixteen, {.count = 8}); });
    benchmark::RunSpecifiedBenchmarks();
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
