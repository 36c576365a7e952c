// The parts of os/system.hpp in which macOS differs from Linux.
#include "os/system.hpp"

#include "os/files.hpp"
#include "os/macos/sysctl.hpp"

#include <dlfcn.h>
#include <mach-o/dyld.h>

#include <climits>

namespace berth::os {

std::optional<std::string> boot_identity() {
    return sysctl_text("kern.bootsessionuuid");
}

std::string own_program() {
    std::array<char, PATH_MAX> path{};
    std::uint32_t size = path.size();
    return ::_NSGetExecutablePath(path.data(), &size) == 0 ? path.data() : "";
}

std::string installed_program_folder() {
    return {};
}

/// It also keeps the module loaded, since a thread may outlive its call.
std::optional<std::string> own_module() {
    Dl_info module{};
    const bool found = ::dladdr(reinterpret_cast<void*>(&own_module), &module) != 0;
    if (!found) {
        return std::nullopt;
    }
    ::dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    return real_path(module.dli_fname);
}

/// macOS cannot bind a process to CPUs.
std::optional<std::vector<int>> affinity() {
    return std::nullopt;
}

bool set_affinity(const std::vector<int>& /*cpus*/) {
    return false;
}

void adopt_orphans() {}

}  // namespace berth::os
