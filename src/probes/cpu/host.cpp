#include "probes/cpu/host.hpp"

#include <array>

namespace berth::probes::cpu {
namespace {

// The bits of XCR0. An extension whose registers the system does not save cannot be used.
constexpr std::uint64_t avx_state = 0x6;
constexpr std::uint64_t avx512_state = 0xe6;
constexpr std::uint64_t amx_state = 0x60000;

struct Extension {
    Feature feature;
    std::uint32_t os::Cpuid::* word;
    unsigned bit;
    std::uint64_t state;
};

constexpr auto x86_extensions = std::to_array<Extension>({
    {Feature::sse4_2, &os::Cpuid::leaf1_ecx, 20, 0},
    {Feature::avx, &os::Cpuid::leaf1_ecx, 28, avx_state},
    {Feature::avx2, &os::Cpuid::leaf7_ebx, 5, avx_state},
    {Feature::fma, &os::Cpuid::leaf1_ecx, 12, avx_state},
    {Feature::f16c, &os::Cpuid::leaf1_ecx, 29, avx_state},
    {Feature::avx_vnni, &os::Cpuid::leaf7_1_eax, 4, avx_state},
    {Feature::avx512f, &os::Cpuid::leaf7_ebx, 16, avx512_state},
    {Feature::avx512bw, &os::Cpuid::leaf7_ebx, 30, avx512_state},
    {Feature::avx512vl, &os::Cpuid::leaf7_ebx, 31, avx512_state},
    {Feature::avx512_vnni, &os::Cpuid::leaf7_ecx, 11, avx512_state},
    {Feature::avx512_bf16, &os::Cpuid::leaf7_1_eax, 5, avx512_state},
    {Feature::avx512_fp16, &os::Cpuid::leaf7_edx, 23, avx512_state},
    {Feature::amx_tile, &os::Cpuid::leaf7_edx, 24, amx_state},
    {Feature::amx_int8, &os::Cpuid::leaf7_edx, 25, amx_state},
    {Feature::amx_bf16, &os::Cpuid::leaf7_edx, 22, amx_state},
    {Feature::amx_fp16, &os::Cpuid::leaf7_1_eax, 21, amx_state},
});

void decode(const os::Cpuid& cpuid, Features& features) {
    for (const Extension& extension : x86_extensions) {
        const bool present = ((cpuid.*extension.word >> extension.bit) & 1U) != 0;
        const bool saved = (cpuid.saved_state & extension.state) == extension.state;
        features[extension.feature] = present && saved;
    }
}

std::optional<std::string> vendor_of(const os::Host& host) {
    if (host.vendor == "GenuineIntel" || host.vendor == "AuthenticAMD") {
        return host.vendor == "GenuineIntel" ? "intel" : "amd";
    }
    if (host.model.starts_with("Apple ")) {
        return "apple";
    }
    // "Qualcomm Technologies Inc"
    return non_empty(text::lower(text::cut(text::trim(host.vendor), ' ').first));
}

/// Sums the caches of one level. The total is unknown if any cache's size is.
std::optional<Bytes> cache_total(const os::Host& host, int level, bool instructions = false) {
    std::optional<Bytes> total;
    for (const os::Cache& cache : host.caches) {
        if (cache.level != level || cache.only_instructions != instructions) {
            continue;
        }
        if (cache.size == Bytes{} || cache.instances == 0) {
            return std::nullopt;
        }
        total = total.value_or(Bytes{}) + (cache.size * cache.instances);
    }
    return total;
}

std::optional<int> counted(std::uint64_t count) {
    return positive(std::optional(count));
}

}  // namespace

Device to_device(const os::Host& host) {
    Device device{
        .name = text::join(text::words(host.model), " "),
        .vendor = vendor_of(host),
        .type = DeviceType::cpu,
        .architecture = host.architecture == "arm64" ? "aarch64" : non_empty(host.architecture),
        .compute_units = counted(host.usable_threads),
        .cores = counted(host.cores),
        .l2_cache_bytes = cache_total(host, 2),
        .features = host.extensions,
        .cpu = {.packages = counted(host.packages),
                .cores = counted(host.cores),
                .threads = counted(host.threads),
                .numa_nodes = counted(host.numa_nodes),
                .l1d_cache_bytes = cache_total(host, 1),
                .l1i_cache_bytes = cache_total(host, 1, true),
                .l2_cache_bytes = cache_total(host, 2),
                .l3_cache_bytes = cache_total(host, 3)}};
    if (host.cpuid) {
        decode(*host.cpuid, device.features);
    }
    if (host.total_memory != Bytes{}) {
        device.cpu.host_memory_bytes = host.total_memory;
        device.memory.total_bytes = host.total_memory;
    }
    device.memory.free_bytes = host.available_memory;
    return device;
}

void read_host(const ProbeContext& context) {
    if (const auto host = os::describe_host()) {
        context.report(to_device(*host), Source::system);
    }
}

}  // namespace berth::probes::cpu
