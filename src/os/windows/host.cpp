#include "os/host.hpp"

#include "os/windows/cpuid.hpp"
#include "os/windows/unicode.hpp"

#include <array>
#include <bit>
#include <cstddef>

namespace berth::os {
namespace {

using Relation = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;

std::string processor_text(const wchar_t* name) {
    std::array<wchar_t, 256> value{};
    DWORD size = sizeof value;
    const LSTATUS status =
        ::RegGetValueW(HKEY_LOCAL_MACHINE, LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
                       name, RRF_RT_REG_SZ, nullptr, value.data(), &size);
    return status == ERROR_SUCCESS ? to_utf8(value.data()) : "";
}

std::uint64_t threads_in(KAFFINITY mask) {
    return static_cast<std::uint64_t>(std::popcount(mask));
}

void count(const Relation& relation, Host& host) {
    if (relation.Relationship == RelationProcessorPackage) {
        ++host.packages;
    } else if (relation.Relationship == RelationNumaNode) {
        ++host.numa_nodes;
    } else if (relation.Relationship == RelationProcessorCore) {
        ++host.cores;
        host.threads += threads_in(relation.Processor.GroupMask[0].Mask);
    } else if (relation.Relationship == RelationCache && relation.Cache.Type != CacheTrace) {
        host.caches.push_back({.level = relation.Cache.Level,
                               .only_instructions = relation.Cache.Type == CacheInstruction,
                               .size = Bytes{relation.Cache.CacheSize}});
    }
}

void read_topology(Host& host) {
    DWORD size = 0;
    ::GetLogicalProcessorInformationEx(RelationAll, nullptr, &size);
    std::vector<std::byte> records(size);
    const auto record_at = [&](DWORD offset) {
        return reinterpret_cast<Relation*>(records.data() + offset);
    };
    if (::GetLogicalProcessorInformationEx(RelationAll, record_at(0), &size) == 0) {
        return;
    }
    for (DWORD offset = 0; offset < size; offset += record_at(offset)->Size) {
        count(*record_at(offset), host);
    }
}

/// An affinity mask covers one group of up to 64 CPUs. A process with a full mask may use every
/// group.
std::uint64_t usable_threads(std::uint64_t all) {
    DWORD_PTR own = 0;
    DWORD_PTR whole_group = 0;
    if (::GetProcessAffinityMask(::GetCurrentProcess(), &own, &whole_group) == 0) {
        return 0;
    }
    return own == whole_group ? all : threads_in(own);
}

void read_instruction_set(Host& host) {
    SYSTEM_INFO system{};
    ::GetNativeSystemInfo(&system);
    if (system.wProcessorArchitecture == PROCESSOR_ARCHITECTURE_AMD64) {
        host.architecture = "x86_64";
        host.cpuid = read_cpuid();
    } else if (system.wProcessorArchitecture == PROCESSOR_ARCHITECTURE_ARM64) {
        host.architecture = "aarch64";
        host.extensions[Feature::neon] = true;  // Windows requires it
    }
}

}  // namespace

bool has_kernel_files() {
    return false;
}

std::optional<Host> describe_host() {
    Host host{.model = processor_text(L"ProcessorNameString"),
              .vendor = processor_text(L"VendorIdentifier")};
    read_topology(host);
    read_instruction_set(host);
    host.usable_threads = usable_threads(host.threads);

    MEMORYSTATUSEX memory{};
    memory.dwLength = sizeof memory;
    if (::GlobalMemoryStatusEx(&memory) != 0) {
        host.total_memory = Bytes{memory.ullTotalPhys};
        host.available_memory = Bytes{memory.ullAvailPhys};
    }
    return host;
}

}  // namespace berth::os
