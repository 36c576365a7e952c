// Software that runs models. Reports of the same name are merged.
//
// Ollama is found by its program, its process and its API, and its back ends are those under
// lib/ollama. llama.cpp is found by llama-server or llama-cli, with the ggml back ends beside them.
// Python packages are found by their files, and ONNX Runtime also by its shared library. `running`
// goes by the names of processes, so it is unknown for a library. An Ollama on another host is
// listed, but gives no runtime to the devices here.
#pragma once

#include "probes/probe.hpp"

namespace berth::probes::runtimes {

void read_ollama_server(const ProbeContext& context);
ProbePlan plan_ollama_server(const ProbeContext& context);

void read_ollama_program(const ProbeContext& context);
ProbePlan plan_ollama_program(const ProbeContext& context);

void read_llama_cpp(const ProbeContext& context);
ProbePlan plan_llama_cpp(const ProbeContext& context);

/// The active environment and its packages, without running Python.
void read_python(const ProbeContext& context);

void read_onnx_library(const ProbeContext& context);
ProbePlan plan_onnx_library(const ProbeContext& context);

void check_python_packages(const ProbeContext& context);
void check_onnx_library(const ProbeContext& context);
ProbePlan plan_onnx_checkup(const ProbeContext& context);

/// The code of a diagnostic whose message lists the GPUs that PyTorch has code for.
inline constexpr std::string_view torch_targets = "torch_targets";

std::optional<std::string> find_onnx_library(const os::Machine& machine);

/// Which runtimes have a process.
void read_processes(const ProbeContext& context);

}  // namespace berth::probes::runtimes
