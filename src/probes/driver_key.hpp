// Parts of the cache key of an API that loads its drivers from a list: OpenCL, Vulkan and the like.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes {

/// The plan for such a loader. Its cache key covers the loader's file, the GPUs that this process
/// can open, and the variables that start with one of the prefixes.
ProbePlan plan_for_loader(const os::Machine& machine, os::KnownLibrary loader,
                          std::initializer_list<std::string_view> variable_prefixes);

/// The file stamps of a manifest, or of every manifest in a folder, and of the libraries that they
/// name. `library_in` extracts the library's name.
std::string stamp_manifests(const os::Machine& machine, const std::string& path,
                            std::string (*library_in)(std::string_view manifest));

}  // namespace berth::probes
