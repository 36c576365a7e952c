#include "core/enums.hpp"

#include <berth/error.hpp>

#include "support/format.hpp"

#include <algorithm>
#include <array>

namespace berth {
namespace {

template <class... Names>
constexpr auto list(Names... each) {
    return std::array<std::string_view, sizeof...(Names)>{each...};
}

constexpr auto accelerators =
    list("none", "cuda", "rocm", "metal", "oneapi", "directml", "vulkan", "opencl");
constexpr auto capabilities = list("inference", "training", "conversion", "evaluation");
constexpr auto device_types = list("cpu", "gpu", "npu");
constexpr auto statuses = list("available", "busy", "sleeping", "hidden", "error", "offline");
constexpr auto locations = list("any", "local", "network");
constexpr auto policies = list("fastest", "pack", "spread");
constexpr auto visibility_forms = list("auto", "index", "uuid");
constexpr auto features = list(
    "fp16", "bf16", "fp8", "fp4", "int8", "fp64", "full_rate_fp64", "tensor_cores", "ray_tracing",
    "atomics", "shared_memory", "concurrent_kernels", "dynamic_parallelism", "managed_memory",
    "unified_memory", "multi_gpu", "ecc", "sse4_2", "avx", "avx2", "fma", "f16c", "avx_vnni",
    "avx512f", "avx512bw", "avx512vl", "avx512_vnni", "avx512_bf16", "avx512_fp16", "amx_tile",
    "amx_int8", "amx_bf16", "amx_fp16", "neon", "dotprod", "i8mm", "sve", "sve2", "sme");
constexpr auto link_kinds =
    list("nvlink", "xgmi", "pcie_switch", "host_bridge", "same_numa_node", "across_sockets");
constexpr auto sources =
    list("derived", "catalog", "procfs", "sysfs", "cgroup", "pci_ids", "nvml", "cuda", "nvidia_smi",
         "kfd", "hip", "level_zero", "opencl", "vulkan", "dxgi", "dxcore", "metal", "system",
         "measured", "slurm", "kubernetes", "config");
constexpr auto engines =
    list("llama.cpp", "vllm", "transformers", "diffusers", "mlx", "onnxruntime", "ollama");
constexpr auto model_kinds =
    list("generator", "encoder", "encoder_decoder", "vision", "speech", "pipeline");
constexpr auto train_methods = list("full", "lora", "qlora");
constexpr auto dtypes = list("bf16", "fp16", "fp32");
constexpr auto shardings = list("ddp", "fsdp");
constexpr auto optimizers =
    list("adamw_torch_fused", "adamw_torch", "adamw_bnb_8bit", "adafactor", "sgd");
constexpr auto accuracies = list("verified", "approximate", "unknown");
constexpr auto strategies = list("one_gpu", "split", "experts_on_cpu", "layers_on_cpu", "cpu");
constexpr auto lease_states = list("held", "waiting", "suspended");
constexpr auto job_states =
    list("waiting", "running", "succeeded", "failed", "timed_out", "cancelled", "lost");
constexpr auto over_limits = list("warn", "kill");
constexpr auto levels = list("info", "warning", "error");
constexpr auto error_codes =
    list("invalid_argument", "invalid_input", "unsatisfied", "system", "unsupported", "closed",
         "out_of_range", "out_of_memory", "compile_failed", "device_failed", "timed_out",
         "cancelled", "network");

/// Aliases that people use, spelt as simplified() returns them.
constexpr auto synonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"nvidia", "cuda"},
    {"cpu", "none"},
    {"hip", "rocm"},
    {"doubleprecision", "fp64"},
    {"matrixcores", "tensor_cores"},
    {"tensoroperations", "tensor_cores"},
    {"bfloat16", "bf16"},
    {"float16", "fp16"},
    {"float32", "fp32"},
    {"adamw", "adamw_torch_fused"},
    {"adamw8bit", "adamw_bnb_8bit"},
    {"pagedadamw8bit", "adamw_bnb_8bit"},
    {"avx512", "avx512f"},
    {"amx", "amx_tile"},
});

std::string simplified(std::string_view name) {
    std::string result = text::lower(text::trim(name));
    std::erase_if(result, [](char letter) { return text::contains("-_. ", {&letter, 1}); });
    return result;
}

std::size_t index_of(std::string_view name, std::span<const std::string_view> known,
                     std::string_view kind) {
    const std::string wanted = simplified(name);
    for (std::size_t index = 0; index < known.size(); ++index) {
        const std::pair<std::string_view, std::string_view> as_synonym{wanted, known[index]};
        if (simplified(known[index]) == wanted ||
            std::ranges::find(synonyms, as_synonym) != synonyms.end()) {
            return index;
        }
    }
    throw Error(ErrorCode::invalid_argument,
                text::format("unknown {} '{}'; the known ones are {}", kind, text::excerpt(name),
                             text::join(known, ", ")));
}

}  // namespace

#define BERTH_NAME_ENUM(Enum, last, table, kind)                               \
    static_assert((table).size() == static_cast<std::size_t>(Enum::last) + 1); \
    template <>                                                                \
    std::span<const std::string_view> names<Enum>() {                          \
        return table;                                                          \
    }                                                                          \
    template <>                                                                \
    Enum parse<Enum>(std::string_view name) {                                  \
        return static_cast<Enum>(index_of(name, table, kind));                 \
    }                                                                          \
    std::string_view to_string(Enum value) {                                   \
        return (table).at(static_cast<std::size_t>(value));                    \
    }

BERTH_NAME_ENUM(Accelerator, opencl, accelerators, "accelerator")
BERTH_NAME_ENUM(Capability, evaluation, capabilities, "capability")
BERTH_NAME_ENUM(DeviceType, npu, device_types, "device type")
BERTH_NAME_ENUM(DeviceStatus, offline, statuses, "status")
BERTH_NAME_ENUM(Location, network, locations, "location")
BERTH_NAME_ENUM(Policy, spread, policies, "policy")
BERTH_NAME_ENUM(VisibleAs, uuid, visibility_forms, "visibility form")
BERTH_NAME_ENUM(Feature, sme, features, "feature")
BERTH_NAME_ENUM(LinkKind, across_sockets, link_kinds, "link kind")
BERTH_NAME_ENUM(Source, config, sources, "source")
BERTH_NAME_ENUM(Engine, ollama, engines, "engine")
BERTH_NAME_ENUM(ModelKind, pipeline, model_kinds, "kind of model")
BERTH_NAME_ENUM(TrainMethod, qlora, train_methods, "method")
BERTH_NAME_ENUM(Dtype, fp32, dtypes, "type")
BERTH_NAME_ENUM(Sharding, fsdp, shardings, "sharding")
BERTH_NAME_ENUM(Optimizer, sgd, optimizers, "optimizer")
BERTH_NAME_ENUM(Accuracy, unknown, accuracies, "accuracy")
BERTH_NAME_ENUM(Strategy, cpu, strategies, "strategy")
BERTH_NAME_ENUM(LeaseState, suspended, lease_states, "lease state")
BERTH_NAME_ENUM(JobState, lost, job_states, "job state")
BERTH_NAME_ENUM(OverLimit, kill, over_limits, "action")
BERTH_NAME_ENUM(Level, error, levels, "level")
BERTH_NAME_ENUM(ErrorCode, network, error_codes, "error code")

}  // namespace berth
