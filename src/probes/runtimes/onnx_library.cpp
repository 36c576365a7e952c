#include "drivers/onnxruntime.hpp"
#include "probes/runtimes/back_ends.hpp"
#include "probes/runtimes/runtimes.hpp"

namespace berth::probes::runtimes {

/// conda does not put its libraries on the loader's path.
std::optional<std::string> find_onnx_library(const os::Machine& machine) {
    if (auto path = machine.find_library(os::KnownLibrary::onnxruntime)) {
        return path;
    }
    const auto prefix = machine.variable("CONDA_PREFIX");
    for (const std::string& name : os::library_names(os::KnownLibrary::onnxruntime)) {
        if (prefix && machine.exists(*prefix + "/lib/" + name)) {
            return *prefix + "/lib/" + name;
        }
    }
    return std::nullopt;
}

ProbePlan plan_onnx_checkup(const ProbeContext& context) {
    return {.wanted = find_onnx_library(context.machine).has_value()};
}

ProbePlan plan_onnx_library(const ProbeContext& context) {
    const auto path = find_onnx_library(context.machine);
    if (!path) {
        return {};
    }
    return {.wanted = true, .cache_key = os::stamp(*path) + os::stamp(os::folder_of(*path))};
}

void read_onnx_library(const ProbeContext& context) {
    const auto path = find_onnx_library(context.machine);
    if (!path) {
        return;
    }
    os::Library library({*path});
    const drivers::onnxruntime::ApiBase* (*api_base)() = nullptr;
    library.required(api_base, drivers::onnxruntime::entry_point);
    if (!library.problem().empty()) {
        context.diagnose(Level::warning, "library_unloadable",
                         "ONNX Runtime cannot be loaded: " + library.problem(), "reinstall it");
        return;
    }
    context.report(Runtime{
        .name = "onnx",
        .version = non_empty(api_base()->version()),
        .path = path,
        .accelerators = back_ends_in(context.machine, os::folder_of(*path), onnx_provider_prefix)});
}

}  // namespace berth::probes::runtimes
