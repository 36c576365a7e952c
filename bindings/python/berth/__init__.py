"""Finds CPUs, GPUs and AI runtimes, reserves devices and runs jobs.

    import berth

    print(berth.available())
    with berth.reserve(vram="10GiB", wait="1h") as lease:  # without a GPU, leave out vram
        lease.apply()  # hides the other GPUs from this process
        print(lease.torch_device())

List devices:        available(), fleet(), discover()
Choose a device:     check(), prefer(), require(), resolve()
Reserve devices:     reserve(), reserve_async(), and the Lease that they return
Run jobs:            submit(), wait(), jobs(), logs(), cancel(), retry(), clean()
Size a model:        fit()
Diagnose a GPU:      doctor(), bench()

A "need" says what a job requires, in these keywords: accelerator, vram, capabilities, runtimes,
features, count, total_vram, linked, ram, min_compute_capability, location, policy, only, exclude,
visible_as, and model with its options, such as engine and context. Each keyword accepts the same
values as the command's flag of that name.

A call that discovers devices also takes root, from_, assume, assume_ram, nodes, configured_nodes,
wake, timeout and program. Every call is thread-safe and releases the GIL. In the main thread,
Ctrl-C interrupts a call at once.
"""

from __future__ import annotations

from . import _native
from ._call import as_bytes as _as_bytes
from ._call import call as _call
from ._errors import Error, InvalidInput, Unsatisfied
from ._jobs import cancel, clean, jobs, logs, retry, submit, wait
from ._key import DeviceKey
from ._lazy import _enums, _types
from ._lease import Lease, release_applied, reserve, reserve_async
from ._records import (
    BenchResult,
    Checkup,
    ComputeCapability,
    Cpu,
    Device,
    Diagnostic,
    Errors,
    Fit,
    Inventory,
    JobList,
    JobRecord,
    LeasedDevice,
    LeaseRecord,
    Link,
    Measured,
    Memory,
    Metrics,
    ModelFacts,
    ModelMemory,
    ModelOptions,
    Node,
    Peak,
    PlacedPart,
    Placement,
    Process,
    Rejection,
    Resolution,
    Runtime,
    RuntimeModel,
    Submission,
    Tuning,
    Variant,
    Xid,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._enums import (
        Accelerator,
        Accuracy,
        Capability,
        DeviceStatus,
        DeviceType,
        Dtype,
        Engine,
        ErrorCode,
        Feature,
        JobState,
        LeaseState,
        Level,
        LinkKind,
        Location,
        ModelKind,
        Optimizer,
        OverLimit,
        Policy,
        Sharding,
        Source,
        Strategy,
        TrainMethod,
        VisibleAs,
    )
else:

    def __getattr__(name: str) -> object:
        """Imports the enumerations on first use, because they need `typing`."""
        if name not in __all__:
            raise AttributeError(f"module 'berth' has no attribute {name!r}")
        return getattr(_enums, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__: str = _native.version()
__all__ = [
    "Accelerator",
    "Accuracy",
    "BenchResult",
    "Capability",
    "Checkup",
    "ComputeCapability",
    "Cpu",
    "Device",
    "DeviceKey",
    "DeviceStatus",
    "DeviceType",
    "Diagnostic",
    "Dtype",
    "Engine",
    "Error",
    "ErrorCode",
    "Errors",
    "Feature",
    "Fit",
    "InvalidInput",
    "Inventory",
    "JobList",
    "JobRecord",
    "JobState",
    "Lease",
    "LeaseRecord",
    "LeaseState",
    "LeasedDevice",
    "Level",
    "Link",
    "LinkKind",
    "Location",
    "Measured",
    "Memory",
    "Metrics",
    "ModelFacts",
    "ModelKind",
    "ModelMemory",
    "ModelOptions",
    "Node",
    "Optimizer",
    "OverLimit",
    "Peak",
    "PlacedPart",
    "Placement",
    "Policy",
    "Process",
    "Rejection",
    "Resolution",
    "Runtime",
    "RuntimeModel",
    "Sharding",
    "Source",
    "Strategy",
    "Submission",
    "TrainMethod",
    "Tuning",
    "Unsatisfied",
    "Variant",
    "VisibleAs",
    "Xid",
    "available",
    "bench",
    "cancel",
    "catalog",
    "check",
    "clean",
    "discover",
    "doctor",
    "fit",
    "fleet",
    "jobs",
    "logs",
    "prefer",
    "release_applied",
    "require",
    "reserve",
    "reserve_async",
    "resolve",
    "retry",
    "submit",
    "tune",
    "wait",
]


def discover(**options: _types.Unpack[_types.Sources]) -> Inventory:
    """Finds all devices, runtimes, nodes and leases. No driver is initialised in this process."""
    return Inventory(_call("discover", options)[0])


def available(**options: _types.Unpack[_types.Sources]) -> list[Device]:
    """Returns the usable devices of this machine, and of any nodes that the options name."""
    return Inventory(_call("available", options)[0]).devices


def fleet(**options: _types.Unpack[_types.Sources]) -> list[Device]:
    """Returns the usable devices of this machine, of `nodes` and of the configured nodes."""
    return Inventory(_call("fleet", options)[0]).devices


def resolve(
    inventory: Inventory | None = None, **need: _types.Unpack[_types.Resolve]
) -> Resolution:
    """Chooses devices for the need, and says why. Without an inventory it discovers first.

    help(berth) lists the keywords. An example: resolve(vram="8GiB", features=["bf16"]).
    """
    return Resolution(_call("resolve", need, inventory)[0])


def check(inventory: Inventory | None = None, **need: _types.Unpack[_types.Resolve]) -> bool:
    """Returns whether the need can be met now."""
    return bool(resolve(inventory, **need))


def prefer(
    inventory: Inventory | None = None, **need: _types.Unpack[_types.Resolve]
) -> Device | None:
    """Returns the best device for the need, or None."""
    return resolve(inventory, **need).target


def require(inventory: Inventory | None = None, **need: _types.Unpack[_types.Resolve]) -> Device:
    """Returns the best device for the need. Raises Unsatisfied if there is none."""
    resolution = resolve(inventory, **need)
    if resolution.target is None:
        raise Unsatisfied(resolution)
    return resolution.target


def fit(
    model: _types.Path | None = None,
    *,
    inventory: Inventory | None = None,
    **options: _types.Unpack[_types.Fit],
) -> Fit:
    """Says whether and where a model fits: a path, "hf:ORG/REPO[:QUANT]" or "ollama:NAME".

    Without a model, it lists the well-known and the downloaded models that fit. It takes the
    options of `berth fit`, such as engine, context, train and batch.
    """
    return Fit(_call("fit", {"model": model, **options}, inventory)[0])


def tune(
    device: Device | DeviceKey | str | None = None,
    *,
    inventory: Inventory | None = None,
    **kernel: _types.Unpack[_types.Tune],
) -> Tuning:
    """Chooses a kernel's block and grid size for a device, by default the best one.

    It takes threads, registers, shared_bytes, elements and data_bytes.
    """
    if isinstance(device, Device) and inventory is None:
        inventory = Inventory({"devices": [device.to_dict()]})
    return Tuning(_call("tune", {"device": device, **kernel}, inventory)[0])


def catalog(text: str = "") -> list[Device]:
    """Returns the catalog's devices whose names contain `text`. `assume` accepts each one's id."""
    return Inventory(_call("catalog", {"text": _as_bytes("text", text)})[0]).devices


def doctor(**options: _types.Unpack[_types.OneMachine]) -> Checkup:
    """Finds why a GPU is not usable, and how to fix it. It checks this interpreter's packages."""
    return Checkup(_call("doctor", options)[0])


def bench(
    device: Device | DeviceKey | str | None = None, **options: _types.Unpack[_types.Bench]
) -> BenchResult:
    """Measures the bandwidth and arithmetic rate of a device, by default the best one.

    It measures for `duration` (3 seconds), and saves the figures for ranking unless `keep` is
    false. On a GPU it initialises the driver in this process, so a later Lease.apply() fails.
    """
    return BenchResult(_call("bench", {"device": device, **options})[0]["results"][0])
