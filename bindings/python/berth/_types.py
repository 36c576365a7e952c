"""The types that annotations use: each call's keywords, and the values that they accept.

This module is imported only when an annotation is evaluated; see _lazy.py. Passing None for a
keyword is the same as leaving it out.
"""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from os import PathLike
from threading import Event
from typing import TYPE_CHECKING, Any, Generic, Literal, NoReturn, TypeAlias, TypedDict, TypeVar

from ._enums import (
    Accelerator,
    Capability,
    Dtype,
    Engine,
    Feature,
    Location,
    Optimizer,
    OverLimit,
    Policy,
    Sharding,
    TrainMethod,
    VisibleAs,
)
from ._key import DeviceKey
from ._records import ComputeCapability, Device, JobList, JobRecord, Submission

if TYPE_CHECKING:
    from typing_extensions import Unpack
elif sys.version_info >= (3, 11):
    from typing import Unpack
else:

    class Unpack(Generic[TypeVar("Keywords")]):
        """Stands in for typing.Unpack, which Python 3.10 lacks."""


# The names that other modules reach through this one.
__all__ = [
    "Any",
    "Callable",
    "Event",
    "Generator",
    "Iterable",
    "Iterator",
    "Mapping",
    "NoReturn",
    "Unpack",
]

Path: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
Size: TypeAlias = str | float
Duration: TypeAlias = str | float | timedelta
Names: TypeAlias = str | Iterable[str]
Devices: TypeAlias = str | Device | DeviceKey | Iterable[str | Device | DeviceKey]
JobName: TypeAlias = str | int | JobRecord | Submission | JobList
JobNames: TypeAlias = JobName | Sequence[JobName]
Comparable: TypeAlias = ComputeCapability | tuple[int, int]
OnnxProviders: TypeAlias = list[tuple[str, dict[str, Any]]]

# A keyword also accepts the synonyms in src/core/enums.cpp, in their usual spelling.
AcceleratorName: TypeAlias = Accelerator | Literal["cpu", "nvidia", "hip", "CPU", "CUDA", "ROCm"]
DtypeName: TypeAlias = Dtype | Literal["bfloat16", "float16", "float32"]
OptimizerName: TypeAlias = Optimizer | Literal["adamw", "adamw_8bit", "paged_adamw_8bit"]
FeatureName: TypeAlias = (
    Feature
    | Literal["bfloat16", "float16", "double_precision", "matrix_cores", "tensor_operations"]
    | Literal["avx512", "amx", "FP4", "FP8", "FP16", "BF16", "FP64", "INT8"]
)
KvType: TypeAlias = (
    Literal["f32", "f16", "bf16", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl"]
    | Literal["auto", "fp8", "fp8_e4m3", "fp8_e5m2"]
)


class Probing(TypedDict, total=False):
    timeout: Duration | None
    program: Path | None
    wake: bool | None


class OneMachine(Probing, total=False):
    root: Path | None
    from_: Path | None
    assume: Names | None
    assume_ram: Size | None


class Sources(OneMachine, total=False):
    nodes: Names | None
    configured_nodes: bool | None


class ModelOptions(TypedDict, total=False):
    engine: Engine | None
    context: int | str | None
    parallel: int | None
    kv_type: KvType | None
    flash_attention: bool | None
    count: int | None
    dtype: DtypeName | None
    packed: bool | None
    train: TrainMethod | None
    batch: int | None
    sequence: int | str | None
    gradient_checkpointing: bool | None
    optimizer: OptimizerName | None
    accumulation: int | None
    lora_rank: int | None
    lora_targets: Names | None
    sharding: Sharding | None
    quant: str | None


class Need(ModelOptions, total=False):
    accelerator: AcceleratorName | None
    vram: Size | None
    capabilities: Capability | Iterable[Capability] | None
    runtimes: Names | None
    features: FeatureName | Iterable[FeatureName] | None
    total_vram: Size | None
    linked: bool | None
    ram: Size | None
    min_compute_capability: str | float | tuple[int, int] | ComputeCapability | None
    location: Location | None
    policy: Policy | None
    only: Devices | None
    exclude: Devices | None
    model: Path | None
    visible_as: VisibleAs | None


class Resolve(Need, Sources, total=False): ...


class Reserve(Need, Probing, total=False):
    wait: Duration | None
    exclusive: bool | None
    label: str | None
    adopt: int | Iterable[int] | None


class Submit(Need, Probing, total=False):
    exclusive: bool | None
    label: str | None
    at_once: int | None
    retries: int | None
    time_limit: Duration | None
    over_limit: OverLimit | None
    bind_cpus: bool | None
    nodes: Names | None
    image: str | None


class Fit(ModelOptions, Sources, total=False):
    location: Location | None


class Tune(Sources, total=False):
    threads: int | None
    registers: int | None
    shared_bytes: Size | None
    elements: int | None
    data_bytes: Size | None


class Bench(TypedDict, total=False):
    accelerator: AcceleratorName | None
    duration: Duration | None
    keep: bool | None
    timeout: Duration | None
    program: Path | None
