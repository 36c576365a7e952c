#include "catalog/enrich.hpp"

#include "catalog/lookup.hpp"
#include "core/device.hpp"
#include "core/fields.hpp"

#include <algorithm>

namespace berth::catalog {
namespace {

/// Fills facts of one device from one source.
class Filler {
public:
    Filler(Device& device, Source source) : device_(device), source_(source) {}

    template <class Member>
    void operator()(Member& member, const std::type_identity_t<Member>& value) const {
        fill_fact(device_, member, value, source_);
    }
    void operator()(Feature feature, std::optional<bool> value) const {
        (*this)(device_.features[feature], value);
    }

private:
    Device& device_;
    Source source_;
};

std::optional<bool> any_of(std::optional<int> count) {
    return count ? std::optional(*count > 0) : std::nullopt;
}

/// Unknown if a garbled input makes the rate too large.
std::optional<std::uint64_t> as_rate(double value) {
    return value < 0x1p63 ? std::optional(static_cast<std::uint64_t>(value)) : std::nullopt;
}

/// Fills the facts that also hold for a partition of the product.
void fill_identity(Device& device, const Match& product) {
    const Filler fill(device, Source::catalog);
    fill(device.name, product.text("name").value_or(""));
    const auto target = product.text("target");
    if (target && device.vendor == "nvidia") {
        fill(device.compute_capability, parse_compute_capability(*target));
    } else if (device.vendor == "amd") {
        fill(device.gfx_target, target);
    }
    if (const auto form = product.text("form")) {
        fill(device.memory.unified, form == "integrated");
    }
    fill(device.memory.type, product.text("memory_type"));
    fill(Feature::tensor_cores, any_of(product.integer("tensor_units")));
    fill(Feature::ray_tracing, any_of(product.integer("ray_tracing_units")));
    if (device.memory.ecc == true) {
        fill_fact(device, device.features[Feature::ecc], true, Source::derived);
    }
    fill(Feature::ecc, product.flag("ecc"));
    if (product.flag("ecc") == false) {
        fill(device.memory.ecc, false);
    }
}

void fill_figures(Device& device, const Match& product) {
    const Filler fill(device, Source::catalog);
    fill(device.compute_units, product.integer("compute_units"));
    fill(device.cores, product.integer("cores"));
    fill(device.tensor_units, product.integer("tensor_units"));
    fill(device.ray_tracing_units, product.integer("ray_tracing_units"));
    fill(device.clock_mhz, product.integer("clock_mhz"));
    fill(device.fp32_flops, product.rate("fp32_gflops", 1e9));
    fill(device.fp64_flops, product.rate("fp64_gflops", 1e9));
    fill(device.fp16_matrix_flops, product.rate("fp16_matrix_tflops", 1e12));
    fill(device.l2_cache_bytes, product.size("l2_cache_kib", 1_KiB));
    Memory& memory = device.memory;
    fill(memory.total_bytes, memory_of(product));
    fill(memory.bus_width_bits, product.integer("bus_width_bits"));
    fill(memory.bandwidth_bytes_per_second, product.rate("bandwidth_gbps", 1e9));
    // NVIDIA's drivers give half the rate per pin as the clock. Other vendors' factors vary.
    if (const auto rate = product.integer("memory_rate_mbps"); rate && device.vendor == "nvidia") {
        fill(memory.clock_mhz, *rate / 2);
    }
}

void fill_architecture(Device& device, const Match& design) {
    const Filler fill(device, Source::catalog);
    fill(device.architecture, design.text("name"));
    fill(device.warp_size, design.integer("warp_size"));
    fill(device.max_threads_per_block, design.integer("max_threads_per_block"));
    fill(device.max_threads_per_unit, design.integer("max_threads_per_unit"));
    fill(device.max_blocks_per_unit, design.integer("max_blocks_per_unit"));
    fill(device.registers_per_unit, design.integer("registers_per_unit"));
    fill(device.shared_memory_per_block_bytes,
         design.size("shared_memory_per_block_bytes", Bytes{1}));
    fill(device.shared_memory_per_block_opt_in_bytes,
         design.size("shared_memory_per_block_opt_in_bytes", Bytes{1}));
    fill(device.shared_memory_per_unit_bytes,
         design.size("shared_memory_per_unit_bytes", Bytes{1}));
    using enum Feature;
    for (const Feature feature : {fp16, bf16, fp8, fp4, int8, fp64, tensor_cores, ray_tracing}) {
        fill(feature, design.flag(to_string(feature)));
    }
}

void derive_figures(Device& device, const Match& design) {
    const Filler derive(device, Source::derived);
    if (const auto per_unit = design.integer("cores_per_unit")) {
        if (device.compute_units && *device.compute_units < 1'000'000) {
            derive(device.cores, *device.compute_units * *per_unit);
        }
        if (device.cores && *device.cores % *per_unit == 0) {
            derive(device.compute_units, *device.cores / *per_unit);
        }
    }
    if (device.cores && device.clock_mhz) {
        const double issue = design.number("fp32_issue").value_or(1);
        derive(device.fp32_flops, as_rate(2e6 * issue * *device.cores * *device.clock_mhz));
    }
    // The data rate is twice the clock for NVIDIA's GDDR and HBM, but not for LPDDR or for AMD's
    // clocks.
    Memory& memory = device.memory;
    const bool doubles_clock = device.vendor == "nvidia" && memory.unified != true;
    if (doubles_clock && !device.parent && memory.clock_mhz && memory.bus_width_bits) {
        derive(memory.bandwidth_bytes_per_second,
               as_rate(2e6 * *memory.clock_mhz * *memory.bus_width_bits / 8));
    }
}

/// Some products have less FP64 than their architecture, so the product's figure takes precedence.
void derive_fp64(Device& device, const Match& product, const Match& design) {
    const Filler derive(device, Source::derived);
    auto ratio = design.number("fp64_ratio");
    const auto single = product.number("fp32_gflops");
    if (const auto twice = product.number("fp64_gflops"); single && twice > 0.0) {
        ratio = *single / *twice;
    }
    if (ratio && device.fp32_flops) {
        derive(device.fp64_flops, as_rate(static_cast<double>(*device.fp32_flops) / *ratio));
    }
    if (ratio || device.features[Feature::fp64] == false) {
        derive(Feature::full_rate_fp64, ratio && *ratio < 4.5);
    }
}

void derive_gpu_features(Device& device) {
    const Filler derive(device, Source::derived);
    derive(Feature::unified_memory, device.memory.unified);
    derive(device.preferred_block_multiple, device.warp_size);
    if (device.shared_memory_per_block_bytes) {
        derive(Feature::shared_memory, true);
    }
    if (device.architecture || device.compute_capability || device.gfx_target) {
        derive(Feature::atomics, true);
        derive(Feature::concurrent_kernels, true);
    }
    if (const auto capability = device.compute_capability) {
        derive(Feature::fp64, true);
        derive(Feature::managed_memory, *capability >= ComputeCapability{3, 0});
        derive(Feature::dynamic_parallelism, *capability >= ComputeCapability{3, 5});
    } else if (device.architecture && device.vendor != "nvidia") {
        derive(Feature::dynamic_parallelism, false);
    }
}

void derive_cpu_features(Device& device) {
    using enum Feature;
    const Filler derive(device, Source::derived);
    const auto has_any = [&](std::initializer_list<Feature> extensions) -> std::optional<bool> {
        std::optional<bool> found;
        for (const Feature extension : extensions) {
            found = std::max(found, device.features[extension]);
        }
        return found;
    };
    derive(fp16, has_any({avx512_fp16, amx_fp16}));
    derive(bf16, has_any({avx512_bf16, amx_bf16}));
    derive(int8, has_any({avx_vnni, avx512_vnni, amx_int8, dotprod, i8mm}));
    derive(fp64, true);
    derive(atomics, true);
    derive(tensor_cores, false);
    derive(ray_tracing, false);
}

std::string target_of(const Device& device, const Match& product) {
    if (device.compute_capability) {
        return to_string(*device.compute_capability);
    }
    return device.gfx_target.value_or(product.text("target").value_or(""));
}

}  // namespace

std::optional<Bytes> memory_of(const Match& product) {
    const auto reported = product.size("reported_memory_mib", 1_MiB);
    return reported ? reported : product.size("memory_gib", 1_GiB);
}

void enrich_as(Device& device, const Match& product) {
    fill_identity(device, product);
    const Match design = match_architecture(target_of(device, product));
    fill_architecture(device, design);
    // Values derived from the driver's figures take precedence over the catalog, so derive them
    // first.
    derive_figures(device, design);
    derive_fp64(device, product, design);
    if (!device.parent && !is_mig_slice(device)) {
        fill_figures(device, product);
    }
    derive_figures(device, design);
    derive_fp64(device, product, design);
    derive_gpu_features(device);
}

void enrich(Device& device) {
    if (is_cpu(device)) {
        derive_cpu_features(device);
    } else if (is_gpu(device)) {
        enrich_as(device, match_device(device));
    }
}

}  // namespace berth::catalog
