// Python's packages, and the accelerator that each was built for, read without importing them.
#include "core/device.hpp"
#include "probes/runtimes/back_ends.hpp"
#include "probes/runtimes/python_environment.hpp"
#include "probes/runtimes/runtimes.hpp"
#include "support/format.hpp"

namespace berth::probes::runtimes {
namespace {

struct Distribution {
    std::string name;  // in lower case, with underscores
    std::string version;
    std::string folder;
};

/// The installed distributions, from folders such as torch-2.5.1+cu124.dist-info.
class Packages {
public:
    Packages(const os::Machine& machine, std::vector<std::string> folders)
        : machine_(machine), folders_(std::move(folders)) {}

    /// The first distribution of that name or, `with_variants`, whose name starts with it.
    std::optional<Distribution> find(const std::string& module, bool with_variants = false) {
        for (const Distribution& each : distributions()) {
            if (each.name == module || (with_variants && each.name.starts_with(module))) {
                return each;
            }
        }
        return std::nullopt;
    }

    /// The first folder that holds the file.
    [[nodiscard]] std::optional<std::string> folder_with(const std::string& file) const {
        for (const std::string& folder : folders_) {
            if (machine_.exists(folder + file)) {
                return folder;
            }
        }
        return std::nullopt;
    }

private:
    const std::vector<Distribution>& distributions() {
        constexpr std::string_view ending = ".dist-info";
        for (; listed_ < folders_.size(); ++listed_) {
            for (const std::string& entry : os::list_folder(folders_[listed_])) {
                if (entry.ends_with(ending)) {
                    const auto [name, version] = text::cut(
                        std::string_view(entry).substr(0, entry.size() - ending.size()), '-');
                    found_.push_back({text::lower(name), std::string(version), folders_[listed_]});
                }
            }
        }
        return found_;
    }

    const os::Machine& machine_;
    std::vector<std::string> folders_;
    std::size_t listed_ = 0;
    std::vector<Distribution> found_;
};

/// The text assigned to `name` in a generated file: `cuda: Optional[str] = '12.4'`.
std::optional<std::string> assigned_text(std::string_view source, std::string_view name) {
    std::string_view value = text::value_of(source, name).value_or("");
    value = text::trim(value.substr(value.rfind('=') + 1));
    const bool quoted = value.size() > 2 && (value.front() == '\'' || value.front() == '"');
    return quoted ? non_empty(text::cut(value.substr(1), value.front()).first) : std::nullopt;
}

void set_build(Runtime& runtime, Accelerator accelerator, std::string_view toolkit_version) {
    add_accelerator(runtime.accelerators, accelerator);
    runtime.build = text::trim(text::format("{} {}", to_string(accelerator), toolkit_version));
}

Runtime on_cpu(std::string name, const Distribution& distribution, std::string_view module) {
    return {.name = std::move(name),
            .version = non_empty(distribution.version),
            .path = text::format("{}/{}", distribution.folder, module),
            .accelerators = {Accelerator::none}};
}

std::optional<Runtime> find_torch(const os::Machine& machine, Packages& packages) {
    const auto folder = packages.folder_with("/torch/version.py");
    if (!folder) {
        return std::nullopt;
    }
    const std::string source = machine.read(*folder + "/torch/version.py").value_or("");
    const std::string version = assigned_text(source, "__version__").value_or("");
    Runtime torch = on_cpu("torch", {"torch", version, *folder}, "torch");
    if (const auto hip = assigned_text(source, "hip")) {
        set_build(torch, Accelerator::rocm, text::cut(*hip, '-').first);
    } else if (const auto cuda = assigned_text(source, "cuda")) {
        set_build(torch, Accelerator::cuda, *cuda);
    } else if (assigned_text(source, "xpu") || version.ends_with("+xpu")) {
        set_build(torch, Accelerator::oneapi, "");
    } else if (machine.exists(*torch.path + "/lib/libtorch_cpu.dylib")) {
        set_build(torch, Accelerator::metal, "");
    }
    return torch;
}

std::optional<Runtime> find_jax(Packages& packages) {
    const auto distribution = packages.find("jax");
    if (!distribution) {
        return std::nullopt;
    }
    Runtime jax = on_cpu("jax", *distribution, "jax");
    const auto library = packages.find("jaxlib");
    // Its GPU support is a plug-in such as jax_cuda12_plugin, or in old releases jaxlib's own.
    if (const auto plugin = packages.find("jax_cuda", true)) {
        set_build(jax, Accelerator::cuda, text::cut(plugin->name.substr(8), '_').first);
    } else if (library && text::contains(library->version, "+cuda")) {
        set_build(jax, Accelerator::cuda, "");
    } else if (packages.find("jax_rocm", true)) {
        set_build(jax, Accelerator::rocm, "");
    } else if (packages.find("jax_metal")) {
        set_build(jax, Accelerator::metal, "");
    }
    return jax;
}

/// vLLM's version ends in its target, unless that is the default one: CUDA.
std::optional<Runtime> find_vllm(Packages& packages) {
    const auto distribution = packages.find("vllm");
    if (!distribution) {
        return std::nullopt;
    }
    Runtime vllm = on_cpu("vllm", *distribution, "vllm");
    const std::string_view target = text::cut(distribution->version, '+').second;
    if (text::contains(target, "cpu")) {
        return vllm;
    }
    vllm.accelerators.clear();
    if (text::contains(target, "rocm")) {
        set_build(vllm, Accelerator::rocm, "");
    } else if (text::contains(target, "xpu")) {
        set_build(vllm, Accelerator::oneapi, "");
    } else if (target.empty() || text::contains(target, "cu")) {
        set_build(vllm, Accelerator::cuda, "");
    }
    return vllm;
}

std::optional<Runtime> find_onnx(const os::Machine& machine, Packages& packages) {
    // These all install the module onnxruntime; onnxruntime_genai and the like do not.
    for (const char* variant :
         {"_gpu", "_rocm", "_migraphx", "_directml", "_openvino", "_training", ""}) {
        if (const auto distribution = packages.find(std::string("onnxruntime") + variant)) {
            Runtime onnx = on_cpu("onnx", *distribution, "onnxruntime");
            onnx.accelerators = back_ends_in(machine, *onnx.path + "/capi", onnx_provider_prefix);
            if (distribution->name.ends_with("directml")) {
                add_accelerator(onnx.accelerators, Accelerator::directml);
            }
            return onnx;
        }
    }
    return std::nullopt;
}

}  // namespace

std::vector<Runtime> find_packages(const os::Machine& machine, const PythonEnvironment& python) {
    Packages packages(machine, python.package_folders);
    std::vector<Runtime> found;
    for (const auto& package : {find_torch(machine, packages), find_jax(packages),
                                find_vllm(packages), find_onnx(machine, packages)}) {
        if (package) {
            found.push_back(*package);
        }
    }
    return found;
}

void read_python(const ProbeContext& context) {
    const os::Machine& machine = context.machine;
    const auto environment = find_python(machine);
    if (!environment) {
        return;
    }
    Runtime python{.name = "python",
                   .version = environment->version,
                   .path = environment->interpreter,
                   .accelerators = {Accelerator::none}};
    for (Runtime& package : find_packages(machine, *environment)) {
        add_all(python.accelerators, package.accelerators);
        context.report(std::move(package));
    }
    context.report(std::move(python));
}

}  // namespace berth::probes::runtimes
