// This is a separate file, because GCC's <cpuid.h> and <windows.h> define the same names.
#pragma once

#include "os/host.hpp"

namespace berth::os {

/// Empty on a processor that is not x86.
std::optional<Cpuid> read_cpuid();

}  // namespace berth::os
