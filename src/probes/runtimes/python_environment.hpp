// The Python that `python` would start. It is found from files alone, because starting it is too
// slow.
#pragma once

#include <berth/inventory.hpp>

#include "os/machine.hpp"

namespace berth::probes::runtimes {

struct PythonEnvironment {
    std::string interpreter{};
    std::optional<std::string> version{};
    std::vector<std::string> package_folders{};  ///< In the order of sys.path.
};

std::optional<PythonEnvironment> find_python(const os::Machine& machine);

/// Finds whichever of torch, jax, vllm and onnx are installed.
std::vector<Runtime> find_packages(const os::Machine& machine, const PythonEnvironment& python);

}  // namespace berth::probes::runtimes
