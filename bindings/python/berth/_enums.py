# Generated from the tables in src/ by `./dev generate`. Do not edit.
"""The values of each enumeration."""

from typing import Literal

Accelerator = Literal[
    "none",
    "cuda",
    "rocm",
    "metal",
    "oneapi",
    "directml",
    "vulkan",
    "opencl",
]

Capability = Literal[
    "inference",
    "training",
    "conversion",
    "evaluation",
]

DeviceType = Literal[
    "cpu",
    "gpu",
    "npu",
]

DeviceStatus = Literal[
    "available",
    "busy",
    "sleeping",
    "hidden",
    "error",
    "offline",
]

Location = Literal[
    "any",
    "local",
    "network",
]

Policy = Literal[
    "fastest",
    "pack",
    "spread",
]

VisibleAs = Literal[
    "auto",
    "index",
    "uuid",
]

Feature = Literal[
    "fp16",
    "bf16",
    "fp8",
    "fp4",
    "int8",
    "fp64",
    "full_rate_fp64",
    "tensor_cores",
    "ray_tracing",
    "atomics",
    "shared_memory",
    "concurrent_kernels",
    "dynamic_parallelism",
    "managed_memory",
    "unified_memory",
    "multi_gpu",
    "ecc",
    "sse4_2",
    "avx",
    "avx2",
    "fma",
    "f16c",
    "avx_vnni",
    "avx512f",
    "avx512bw",
    "avx512vl",
    "avx512_vnni",
    "avx512_bf16",
    "avx512_fp16",
    "amx_tile",
    "amx_int8",
    "amx_bf16",
    "amx_fp16",
    "neon",
    "dotprod",
    "i8mm",
    "sve",
    "sve2",
    "sme",
]

LinkKind = Literal[
    "nvlink",
    "xgmi",
    "pcie_switch",
    "host_bridge",
    "same_numa_node",
    "across_sockets",
]

Source = Literal[
    "derived",
    "catalog",
    "procfs",
    "sysfs",
    "cgroup",
    "pci_ids",
    "nvml",
    "cuda",
    "nvidia_smi",
    "kfd",
    "hip",
    "level_zero",
    "opencl",
    "vulkan",
    "dxgi",
    "dxcore",
    "metal",
    "system",
    "measured",
    "slurm",
    "kubernetes",
    "config",
]

Engine = Literal[
    "llama.cpp",
    "vllm",
    "transformers",
    "diffusers",
    "mlx",
    "onnxruntime",
    "ollama",
]

ModelKind = Literal[
    "generator",
    "encoder",
    "encoder_decoder",
    "vision",
    "speech",
    "pipeline",
]

TrainMethod = Literal[
    "full",
    "lora",
    "qlora",
]

Dtype = Literal[
    "bf16",
    "fp16",
    "fp32",
]

Sharding = Literal[
    "ddp",
    "fsdp",
]

Optimizer = Literal[
    "adamw_torch_fused",
    "adamw_torch",
    "adamw_bnb_8bit",
    "adafactor",
    "sgd",
]

Accuracy = Literal[
    "verified",
    "approximate",
    "unknown",
]

Strategy = Literal[
    "one_gpu",
    "split",
    "experts_on_cpu",
    "layers_on_cpu",
    "cpu",
]

LeaseState = Literal[
    "held",
    "waiting",
    "suspended",
]

JobState = Literal[
    "waiting",
    "running",
    "succeeded",
    "failed",
    "timed_out",
    "cancelled",
    "lost",
]

OverLimit = Literal[
    "warn",
    "kill",
]

Level = Literal[
    "info",
    "warning",
    "error",
]

ErrorCode = Literal[
    "invalid_argument",
    "invalid_input",
    "unsatisfied",
    "system",
    "unsupported",
    "closed",
    "out_of_range",
    "out_of_memory",
    "compile_failed",
    "device_failed",
    "timed_out",
    "cancelled",
    "network",
]
