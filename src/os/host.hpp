// The processor and memory, on systems that report them through calls instead of files.
#pragma once

#include <berth/device.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace berth::os {

/// The registers of CPUID that name extensions. A leaf that the processor lacks is zero.
struct Cpuid {
    std::uint32_t leaf1_ecx = 0;
    std::uint32_t leaf7_ebx = 0;
    std::uint32_t leaf7_ecx = 0;
    std::uint32_t leaf7_edx = 0;
    std::uint32_t leaf7_1_eax = 0;
    std::uint64_t saved_state = 0;  ///< XCR0: the registers that the system saves for a thread.
};

struct Cache {
    int level = 0;
    bool only_instructions = false;
    Bytes size{};  ///< The size of one instance.
    std::uint64_t instances = 1;
};

/// A count or size that the system did not give is zero.
struct Host {
    std::string model{};
    std::string vendor{};  ///< As the processor writes it: "GenuineIntel".
    std::string architecture{};
    std::uint64_t packages = 0;
    std::uint64_t cores = 0;
    std::uint64_t threads = 0;
    std::uint64_t usable_threads = 0;
    std::uint64_t numa_nodes = 0;
    std::vector<Cache> caches{};
    std::optional<Cpuid> cpuid{};
    Features extensions{};  ///< The extensions that the operating system reports.
    Bytes total_memory{};
    std::optional<Bytes> available_memory{};
};

/// Whether this system has Linux's /proc and /sys.
bool has_kernel_files();

/// Empty on systems where the kernel's files have this information.
std::optional<Host> describe_host();

}  // namespace berth::os
