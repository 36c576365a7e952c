// berth's enumerations and their names. Later releases may add values.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace berth {

/// The API through which a device is used. `none` means the CPU, which needs no API.
enum class Accelerator : std::uint8_t { none, cuda, rocm, metal, oneapi, directml, vulkan, opencl };

enum class Capability : std::uint8_t { inference, training, conversion, evaluation };

enum class DeviceType : std::uint8_t { cpu, gpu, npu };

enum class DeviceStatus : std::uint8_t {
    available,
    busy,      ///< One process holds it exclusively.
    sleeping,  ///< Powered down until it is used.
    hidden,    ///< Masked by a visibility variable.
    error,     ///< Present, but it cannot take work.
    offline,
};

/// A device is `local` or on the `network`. `any` is for requirements only.
enum class Location : std::uint8_t { any, local, network };

enum class Policy : std::uint8_t { fastest, pack, spread };

/// How visibility variables name the chosen devices.
enum class VisibleAs : std::uint8_t { automatic, index, uuid };

enum class Feature : std::uint8_t {
    fp16,
    bf16,
    fp8,
    fp4,
    int8,
    fp64,
    full_rate_fp64,  ///< FP64 at a quarter of the FP32 rate or better.
    tensor_cores,    ///< Matrix units, whatever the vendor calls them.
    ray_tracing,
    atomics,
    shared_memory,
    concurrent_kernels,
    dynamic_parallelism,
    managed_memory,
    unified_memory,  ///< The device and the CPU share physical memory.
    multi_gpu,       ///< The node has another GPU with the same native accelerator.
    ecc,
    // CPU extensions
    sse4_2,
    avx,
    avx2,
    fma,
    f16c,
    avx_vnni,
    avx512f,
    avx512bw,
    avx512vl,
    avx512_vnni,
    avx512_bf16,
    avx512_fp16,
    amx_tile,
    amx_int8,
    amx_bf16,
    amx_fp16,
    neon,
    dotprod,
    i8mm,
    sve,
    sve2,
    sme,
};

/// How two GPUs of one node are connected, fastest first.
enum class LinkKind : std::uint8_t {
    nvlink,
    xgmi,
    pcie_switch,
    host_bridge,
    same_numa_node,  ///< Through two host bridges of one NUMA node.
    across_sockets,  ///< Through the link between NUMA nodes.
};

/// Where a fact came from.
enum class Source : std::uint8_t {
    derived,  ///< Computed from other facts, by a rule in docs/facts.md.
    catalog,
    procfs,
    sysfs,
    cgroup,
    pci_ids,
    nvml,
    cuda,
    nvidia_smi,
    kfd,
    hip,
    level_zero,
    opencl,
    vulkan,
    dxgi,
    dxcore,
    metal,
    system,    ///< A call to Windows or macOS.
    measured,  ///< An earlier run of `berth bench`.
    slurm,
    kubernetes,
    config,  ///< The user's config file.
};

/// The program that runs a model. For diffusers, MLX and ONNX Runtime, berth sizes only the
/// weights.
enum class Engine : std::uint8_t {
    llama_cpp,
    vllm,
    transformers,
    diffusers,
    mlx,
    onnxruntime,
    ollama
};

enum class ModelKind : std::uint8_t {
    generator,  ///< Generates text. Its input may include images.
    encoder,    ///< Turns text into vectors or labels.
    encoder_decoder,
    vision,
    speech,
    pipeline,  ///< A diffusers pipeline of several models.
};

enum class TrainMethod : std::uint8_t { full, lora, qlora };
enum class Dtype : std::uint8_t { bf16, fp16, fp32 };
enum class Sharding : std::uint8_t { ddp, fsdp };

/// The names are those of transformers' Trainer.
enum class Optimizer : std::uint8_t {
    adamw_torch_fused,
    adamw_torch,
    adamw_bnb_8bit,
    adafactor,
    sgd
};

/// How far a model's memory figures can be trusted.
enum class Accuracy : std::uint8_t {
    verified,  ///< The rules for this architecture are tested against the engine itself.
    /// The rules follow the engine's source or its general behaviour, but are untested.
    approximate,
    unknown,  ///< Only the weights can be sized.
};

/// The ways to place a model, best first.
enum class Strategy : std::uint8_t { one_gpu, split, experts_on_cpu, layers_on_cpu, cpu };

enum class LeaseState : std::uint8_t {
    held,
    waiting,
    suspended,  ///< Waiting, but its process is stopped. It does not hold up the queue.
};

enum class JobState : std::uint8_t {
    waiting,
    running,
    succeeded,
    failed,
    timed_out,
    cancelled,
    lost,  ///< Interrupted, for example by a reboot. Its result is unknown.
};

/// What happens to a job that takes more memory than it reserved.
enum class OverLimit : std::uint8_t { warn, kill };

enum class Level : std::uint8_t { info, warning, error };

enum class ErrorCode : std::uint8_t {
    invalid_argument,  ///< A bad flag, size, name or requirement.
    invalid_input,     ///< A file or folder that is missing or malformed.
    unsatisfied,       ///< Nothing meets the requirement.
    system,            ///< An operating system call failed.
    unsupported,    ///< berth cannot open the device, or the device cannot run that kind of kernel.
    closed,         ///< The context was closed, or the object was moved from.
    out_of_range,   ///< A copy or fill reaches outside its buffer.
    out_of_memory,  ///< The device has no room for the buffer.
    compile_failed,  ///< The driver rejected a kernel. The message includes the compiler's log.
    device_failed,   ///< The driver, a kernel or a callback failed.
    timed_out,       ///< A wait reached its time limit.
    cancelled,       ///< A wait was stopped by its caller.
    network,         ///< A server is unreachable, or refused the request.
};

/// The names of all values of one of the enumerations above, in order.
template <class Enum>
[[nodiscard]] std::span<const std::string_view> names();

/// Parses a name, ignoring case. An unknown name throws an Error that lists the valid names.
template <class Enum>
[[nodiscard]] Enum parse(std::string_view name);

[[nodiscard]] std::string_view to_string(Accelerator value);
[[nodiscard]] std::string_view to_string(Capability value);
[[nodiscard]] std::string_view to_string(DeviceType value);
[[nodiscard]] std::string_view to_string(DeviceStatus value);
[[nodiscard]] std::string_view to_string(Location value);
[[nodiscard]] std::string_view to_string(Policy value);
[[nodiscard]] std::string_view to_string(VisibleAs value);
[[nodiscard]] std::string_view to_string(Feature value);
[[nodiscard]] std::string_view to_string(LinkKind value);
[[nodiscard]] std::string_view to_string(Source value);
[[nodiscard]] std::string_view to_string(Engine value);
[[nodiscard]] std::string_view to_string(ModelKind value);
[[nodiscard]] std::string_view to_string(TrainMethod value);
[[nodiscard]] std::string_view to_string(Dtype value);
[[nodiscard]] std::string_view to_string(Sharding value);
[[nodiscard]] std::string_view to_string(Optimizer value);
[[nodiscard]] std::string_view to_string(Accuracy value);
[[nodiscard]] std::string_view to_string(Strategy value);
[[nodiscard]] std::string_view to_string(LeaseState value);
[[nodiscard]] std::string_view to_string(JobState value);
[[nodiscard]] std::string_view to_string(OverLimit value);
[[nodiscard]] std::string_view to_string(Level value);
[[nodiscard]] std::string_view to_string(ErrorCode value);

}  // namespace berth
