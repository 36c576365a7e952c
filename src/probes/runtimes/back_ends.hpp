#pragma once

#include <berth/enums.hpp>

#include "os/machine.hpp"

namespace berth::probes::runtimes {

/// Returns the CPU, plus an accelerator for each file in the folder whose name is `prefix` followed
/// by a back end: libggml-cuda.so, libonnxruntime_providers_rocm.so, cuda_v12.
std::vector<Accelerator> back_ends_in(const os::Machine& machine, const std::string& folder,
                                      std::string_view prefix);

void add_all(std::vector<Accelerator>& accelerators, const std::vector<Accelerator>& more);

inline constexpr std::string_view onnx_provider_prefix = "onnxruntime_providers_";

}  // namespace berth::probes::runtimes
