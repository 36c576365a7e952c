"""The docstring and methods of each record. Its subclass in _records.py adds the attributes."""

# Each method annotates `self` with that subclass, which mypy honours but also reports.
# mypy: disable-error-code="misc"

from __future__ import annotations

from . import _native
from ._base import Record
from ._key import DeviceKey
from ._lazy import _records, _types


def _size_text(count: int | None) -> str:
    return "?" if count is None else f"{count / 2**30:.2f} GiB"


def _pair(value: _types.Comparable) -> tuple[int, int]:
    return (value.major, value.minor) if isinstance(value, ComputeCapability) else value


class ComputeCapability(Record):
    """An NVIDIA GPU's compute capability. It also compares with a tuple such as (8, 6)."""

    def __str__(self: _records.ComputeCapability) -> str:
        return f"{self.major}.{self.minor}"

    def __hash__(self: _records.ComputeCapability) -> int:
        return hash(_pair(self))

    def __eq__(self: _records.ComputeCapability, other: object) -> bool:
        return _pair(self) == (
            _pair(other) if isinstance(other, _records.ComputeCapability) else other
        )

    def __lt__(self: _records.ComputeCapability, other: _types.Comparable) -> bool:
        return _pair(self) < _pair(other)

    def __le__(self: _records.ComputeCapability, other: _types.Comparable) -> bool:
        return _pair(self) <= _pair(other)

    def __gt__(self: _records.ComputeCapability, other: _types.Comparable) -> bool:
        return _pair(self) > _pair(other)

    def __ge__(self: _records.ComputeCapability, other: _types.Comparable) -> bool:
        return _pair(self) >= _pair(other)


class Memory(Record):
    """A device's memory."""

    @property
    def used_ratio(self: _records.Memory) -> float | None:
        """The fraction of the total that is in use."""
        if self.used_bytes is None or not self.total_bytes:
            return None
        return self.used_bytes / self.total_bytes


class Metrics(Record):
    """A device's load, temperature, power and clocks."""


class Xid(Record):
    """The errors with one Xid code that NVIDIA's driver reported while berth was watching."""


class Errors(Record):
    """A GPU's hardware errors."""


class Measured(Record):
    """The figures that bench() saved for a device."""


class Cpu(Record):
    """The facts that only a CPU has."""


class Process(Record):
    """A process that uses a GPU."""


class Link(Record):
    """The connection from one GPU to another GPU of the same node."""


class Device(Record):
    """A CPU, GPU or NPU, as it was at the time of discovery."""

    @property
    def key(self: _records.Device) -> DeviceKey:
        """The device's node and id, which stay the same after a reboot or a renumbering."""
        return DeviceKey(self.node, self.id)

    @property
    def usable(self: _records.Device) -> bool:
        """Whether the device can take work: it is available, or sleeping until it is used."""
        return self.status in ("available", "sleeping")

    def supports(self: _records.Device, feature: _types.FeatureName) -> bool:
        """Whether the device is known to have the feature. An unknown name raises InvalidInput."""
        return bool(self.features.get(_native.feature_name(str(feature))))

    def is_model(self, model: str) -> bool:
        """Whether the device is exactly this product, by name or alias: "rtx 3060 12GB"."""
        import json  # slow to import, and few calls need it

        return _native.is_model(json.dumps({"devices": [self.to_dict()]}), str(model))

    def torch_device(self: _records.Device) -> str:
        """Returns the name that PyTorch has for the device in this process now, such as "cuda:0".

        Raises Error if this process cannot see the device, or if its number is unknown.
        """
        from ._frameworks import torch_device

        return torch_device(self)

    def onnx_providers(self: _records.Device) -> _types.OnnxProviders:
        """Returns `providers` for onnxruntime.InferenceSession. It raises like torch_device().

        If this process runs under a lease with a size, the options include a memory limit.
        """
        from ._frameworks import onnx_providers

        return onnx_providers(self)

    def llama_cpp_args(self: _records.Device) -> list[str]:
        """Returns the arguments that select the device in a llama.cpp program that you start now.

        It raises like torch_device().
        """
        from ._frameworks import llama_cpp_args

        return llama_cpp_args([self])

    def __hash__(self: _records.Device) -> int:
        return hash(self.key)

    def __repr__(self: _records.Device) -> str:
        memory = self.memory
        native = self.accelerators[0] if self.accelerators else None
        handle = f"{native}:{self.ordinals[native]}" if native in self.ordinals else self.id
        return (
            f"<Device {self.name!r}, {handle!r} on {self.node!r}: {self.status}, "
            f"{_size_text(memory.available_bytes)} of {_size_text(memory.total_bytes)} available>"
        )


class Diagnostic(Record):
    """A problem that berth found, with a hint on how to fix it."""


class RuntimeModel(Record):
    """A model that a runtime has on disk or in memory."""


class Runtime(Record):
    """An installed or running AI runtime, such as PyTorch or Ollama."""

    _shown = ("name", "version", "node", "running")


class Node(Record):
    """A machine."""

    _shown = ("name", "url", "status")


class LeasedDevice(Record):
    """The part of a lease that is on one device."""


class LeaseRecord(Record):
    """A lease that is held or waited for."""

    _shown = ("id", "state", "user", "label", "need")


class Inventory(Record):
    """Everything that discovery found, including devices that cannot be used."""

    def __repr__(self: _records.Inventory) -> str:
        lists = ("devices", "runtimes", "nodes", "leases", "diagnostics")
        counts = ", ".join(f"{name} {len(getattr(self, name))}" for name in lists)
        return f"<Inventory: {counts}{'' if self.complete else '; incomplete'}>"


class Rejection(Record):
    """A device that does not meet a need, and the reasons."""


class Resolution(Record):
    """Where a job should run, and why other devices lost. It is true if there is a target."""

    _shown = ("target", "reason")

    def __bool__(self: _records.Resolution) -> bool:
        return self.target is not None


class ModelFacts(Record):
    """What a model's headers say about it."""


class ModelOptions(Record):
    """The options with which a model was sized."""


class ModelMemory(Record):
    """The memory that a model needs."""


class PlacedPart(Record):
    """The part of a model that goes on one device."""

    _shown = ("id", "bytes", "layers")


class Placement(Record):
    """One way to put a model on a node's devices."""

    _shown = ("node", "strategy", "devices", "fits_now", "max_context")


class Variant(Record):
    """One quantisation of a model: a file, or a set of shards."""

    def __repr__(self: _records.Variant) -> str:
        needs = _size_text(self.memory.total_bytes)
        return f"<Variant {self.model.reference!r}, needs {needs}: {self.reason!r}>"


class Fit(Record):
    """The result of fit(). It is true if a variant fits now, and `best` is that variant's index."""

    _shown = ("best", "variants")

    def __bool__(self: _records.Fit) -> bool:
        return self.best is not None


class Tuning(Record):
    """A kernel's launch configuration. It is true if the launch is possible."""

    _shown = ("possible", "threads_per_block", "grid_blocks", "occupancy", "limited_by")

    def __bool__(self: _records.Tuning) -> bool:
        return self.possible


class JobRecord(Record):
    """A submitted job, as it was when it was listed. `await job` returns the finished job."""

    _shown = ("id", "state", "parameters")

    def __await__(
        self: _records.JobRecord,
    ) -> _types.Generator[_types.Any, None, _records.JobRecord]:
        from ._job_poller import wait_for_job

        return wait_for_job(self.id).__await__()

    def __hash__(self: _records.JobRecord) -> int:  # asyncio.gather() hashes its arguments
        return hash(self.id)


class Submission(Record):
    """A summary of all the jobs of one submit()."""

    _shown = ("id", "label", "counts")


class JobList(Record):
    """A sequence of jobs, with their submissions. `await jobs` returns the finished jobs."""

    _shown = ("submissions",)

    @property
    def succeeded(self: _records.JobList) -> bool:
        """Whether every job has succeeded."""
        return all(job.state == "succeeded" for job in self.jobs)

    def __await__(self: _records.JobList) -> _types.Generator[_types.Any, None, _records.JobList]:
        from ._jobs import wait_async

        return wait_async(self).__await__()

    def __hash__(self: _records.JobList) -> int:  # asyncio.gather() hashes its arguments
        return hash(tuple(self.jobs))

    def __iter__(self: _records.JobList) -> _types.Iterator[_records.JobRecord]:
        return iter(self.jobs)

    def __len__(self: _records.JobList) -> int:
        return len(self.jobs)

    def __getitem__(self: _records.JobList, index: int) -> _records.JobRecord:
        return self.jobs[index]


class Checkup(Record):
    """The result of doctor(). It is true if every check finished and found no fault."""

    _shown = ("healthy", "complete", "findings")

    def __bool__(self: _records.Checkup) -> bool:
        return self.healthy and self.complete


class Peak(Record):
    """A device's rated bandwidth and arithmetic rates."""


class BenchResult(Record):
    """What bench() measured on one device."""
