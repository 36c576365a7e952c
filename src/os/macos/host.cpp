#include "os/host.hpp"

#include "os/macos/sysctl.hpp"
#include "support/format.hpp"

#include <mach/mach.h>

namespace berth::os {
namespace {

constexpr auto extension_names = std::to_array<std::pair<Feature, const char*>>({
#ifdef __aarch64__
    {Feature::neon, "hw.optional.neon"},
    {Feature::dotprod, "hw.optional.arm.FEAT_DotProd"},
    {Feature::i8mm, "hw.optional.arm.FEAT_I8MM"},
    {Feature::fp16, "hw.optional.arm.FEAT_FP16"},
    {Feature::bf16, "hw.optional.arm.FEAT_BF16"},
    {Feature::sme, "hw.optional.arm.FEAT_SME"},
#else
    {Feature::sse4_2, "hw.optional.sse4_2"},
    {Feature::avx, "hw.optional.avx1_0"},
    {Feature::avx2, "hw.optional.avx2_0"},
    {Feature::fma, "hw.optional.fma"},
    {Feature::f16c, "hw.optional.f16c"},
    {Feature::avx512f, "hw.optional.avx512f"},
    {Feature::avx512bw, "hw.optional.avx512bw"},
    {Feature::avx512vl, "hw.optional.avx512vl"},
#endif
});

std::uint64_t number_or_zero(const std::string& name) {
    return sysctl_number(name).value_or(0);
}

/// Each kind of core has caches of its own size. hw.l2cachesize gives only the slowest kind's.
void read_caches(std::uint64_t kind, std::vector<Cache>& caches) {
    const auto get = [&](std::string_view name) {
        return number_or_zero(text::format("hw.perflevel{}.{}", kind, name));
    };
    caches.push_back({1, false, Bytes{get("l1dcachesize")}, get("physicalcpu_max")});
    caches.push_back({1, true, Bytes{get("l1icachesize")}, get("physicalcpu_max")});
    for (const int level : {2, 3}) {
        if (const std::uint64_t sharers = get(text::format("cpusperl{}", level)); sharers != 0) {
            const Bytes size{get(text::format("l{}cachesize", level))};
            // A cluster with a core switched off still has its whole cache.
            const std::uint64_t instances = (get("logicalcpu_max") + sharers - 1) / sharers;
            caches.push_back({level, false, size, instances});
        }
    }
}

/// Free memory, plus what the system can reclaim without paging: cached files and purgeable memory.
std::optional<Bytes> available_memory() {
    const mach_port_t host = ::mach_host_self();
    vm_statistics64_data_t pages{};
    mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
    vm_size_t page_size = 0;
    const bool given =
        ::host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages),
                            &count) == KERN_SUCCESS &&
        ::host_page_size(host, &page_size) == KERN_SUCCESS;
    ::mach_port_deallocate(mach_task_self(), host);
    if (!given) {
        return std::nullopt;
    }
    // Read-ahead pages are counted both as free and as file-backed, so subtract them once.
    const Bytes page{page_size};
    return (page * pages.free_count) - (page * pages.speculative_count) +
           (page * pages.external_page_count) + (page * pages.purgeable_count);
}

}  // namespace

bool has_kernel_files() {
    return false;
}

std::optional<Host> describe_host() {
    Host host{.model = sysctl_text("machdep.cpu.brand_string").value_or(""),
              .vendor = sysctl_text("machdep.cpu.vendor").value_or(""),
              .architecture = sysctl_text("hw.machine").value_or(""),
              .packages = number_or_zero("hw.packages"),
              .cores = number_or_zero("hw.physicalcpu"),
              .threads = number_or_zero("hw.logicalcpu"),
              .usable_threads = number_or_zero("hw.activecpu"),
              .total_memory = Bytes{number_or_zero("hw.memsize")},
              .available_memory = available_memory()};
    const std::uint64_t kinds_of_core = number_or_zero("hw.nperflevels");
    for (std::uint64_t kind = 0; kind < kinds_of_core; ++kind) {
        read_caches(kind, host.caches);
    }
    for (const auto& [feature, name] : extension_names) {
        if (const auto present = sysctl_number(name)) {
            host.extensions[feature] = *present != 0;
        }
    }
    return host;
}

}  // namespace berth::os
