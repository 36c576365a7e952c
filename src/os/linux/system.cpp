// The parts of os/system.hpp and os/host.hpp in which Linux differs from macOS.
#include "os/system.hpp"

#include "os/files.hpp"
#include "os/host.hpp"
#include "support/text.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>

namespace berth::os {

bool has_kernel_files() {
    return true;
}

std::optional<Host> describe_host() {
    return std::nullopt;
}

std::optional<std::string> boot_identity() {
    return read_file("/proc/sys/kernel/random/boot_id", 36);
}

std::string own_program() {
    const std::string link = "/proc/self/exe";
    return read_link(link) ? link : own_module().value_or("");
}

static std::optional<std::string> locate_module() {
    Dl_info module{};
    const bool found = ::dladdr(reinterpret_cast<void*>(&own_module), &module) != 0;
    // For the main program the loader only repeats argv[0], which need not be a path.
    if (found && text::contains(name_of(module.dli_fname), ".so")) {
        return real_path(module.dli_fname);
    }
    const auto program = real_path("/proc/self/exe");
    return program || !found ? program : real_path(module.dli_fname);
}

std::optional<std::string> own_module() {
    // Cached, because the loader's path may be relative and the program may change folder later.
    static const auto& path = *new std::optional(locate_module());
    return path;
}

/// An installed header defines it in the caller's code: see cmake/installed.hpp.in.
[[gnu::weak, gnu::visibility("hidden")]] extern const char* installed_header_and_way_to_program[2];

std::string installed_program_folder() {
    const char* const* paths = installed_header_and_way_to_program;
    if (paths == nullptr || *paths[0] != '/') {
        return {};
    }
    return folder_of(paths[0]) + "/" + paths[1];
}

std::optional<std::vector<int>> affinity() {
    // The kernel refuses a mask that is narrower than its own, which has up to 8192 CPUs.
    std::array<cpu_set_t, 8> mask{};
    if (::sched_getaffinity(::getpid(), sizeof mask, mask.data()) != 0) {
        return std::nullopt;
    }
    const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
    std::vector<int> cpus;
    for (std::size_t cpu = 0; cpus.size() < count; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) {
            cpus.push_back(static_cast<int>(cpu));
        }
    }
    return cpus;
}

bool set_affinity(const std::vector<int>& cpus) {
    std::array<cpu_set_t, 8> mask{};
    for (const int cpu : cpus) {
        CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask, mask.data());
    }
    return ::sched_setaffinity(0, sizeof mask, mask.data()) == 0;
}

void adopt_orphans() {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

}  // namespace berth::os
