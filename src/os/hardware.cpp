#include "os/hardware.hpp"

#if defined(__linux__)
#include <sched.h>
#include <sys/mman.h>

#include <array>
#elif defined(_WIN32)
#include <windows.h>
#endif

namespace berth::os {

void pin_this_thread([[maybe_unused]] int cpu) {
#if defined(__linux__)
    std::array<cpu_set_t, 8> mask{};
    CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask, mask.data());
    ::sched_setaffinity(0, sizeof mask, mask.data());
#elif defined(_WIN32)
    // With more than one processor group, let Windows place the threads.
    if (::GetActiveProcessorGroupCount() == 1 && cpu < 64) {
        ::SetThreadAffinityMask(::GetCurrentThread(), DWORD_PTR{1} << cpu);
    }
#endif
}

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t size) {
#if defined(__linux__)
    ::madvise(memory, size, MADV_HUGEPAGE);
#endif
}

}  // namespace berth::os
