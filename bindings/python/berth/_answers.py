"""What the calls return. The attributes are the keys of the command's JSON."""

from __future__ import annotations

from ._device import Device
from ._record import Record, size_text


class Diagnostic(Record):
    source: str
    level: str
    code: str | None
    message: str
    hint: str | None


class RuntimeModel(Record):
    name: str
    size_bytes: int | None
    loaded: bool | None


class Runtime(Record):
    name: str
    node: str | None
    version: str | None
    running: bool | None
    path: str | None
    url: str | None
    accelerators: list[str]
    build: str | None
    models: list[RuntimeModel] | None

    _shown = ("name", "version", "node", "running")


class Node(Record):
    name: str
    url: str | None
    status: str | None
    status_reason: str | None
    version: str | None
    machine: str | None
    labels: dict[str, str]

    _shown = ("name", "url", "status")


class LeasedDevice(Record):
    id: str
    exclusive: bool
    promised_bytes: int
    used_bytes: int | None
    overdrawn: bool


class LeaseRecord(Record):
    """A holder of a lease, or a waiter for one."""

    id: str
    node: str | None
    state: str | None
    user: str | None
    label: str | None
    command: str | None
    pid: int | None
    parent: str | None
    age_seconds: float | None
    need: str | None
    devices: list[LeasedDevice]
    job: str | None
    place: int | None

    _shown = ("id", "state", "user", "label", "need")


class Inventory(Record):
    """All that discovery found, usable or not."""

    schema: int
    complete: bool
    observed_at: str | None
    devices: list[Device]
    runtimes: list[Runtime]
    nodes: list[Node]
    leases: list[LeaseRecord]
    diagnostics: list[Diagnostic]

    def __repr__(self) -> str:
        lists = ("devices", "runtimes", "nodes", "leases", "diagnostics")
        counts = ", ".join(f"{name} {len(getattr(self, name))}" for name in lists)
        return f"<Inventory: {counts}{'' if self.complete else '; incomplete'}>"


class Rejection(Record):
    node: str | None
    id: str
    name: str | None
    reasons: list[str]
    short_name: str | None


class Resolution(Record):
    """Where a job should run, and why not elsewhere. It is true where there is a target."""

    schema: int
    target: Device | None
    devices: list[Device]
    reason: str
    environment: dict[str, str]
    model_bytes: dict[str, int]
    argv: list[str]
    alternatives: list[Device]
    alternative_count: int
    rejected: list[Rejection]
    hints: list[str]
    complete: bool
    diagnostics: list[Diagnostic]

    _shown = ("target", "reason")

    def __bool__(self) -> bool:
        return self.target is not None


class ModelFacts(Record):
    reference: str
    format: str
    architecture: str | None
    quantization: str | None
    parameters: int
    active_parameters: int | None
    layers: int | None
    trained_context: int | None
    kind: str | None
    base: str | None


class ModelOptions(Record):
    engine: str
    context: int | None
    parallel: int
    kv_type: str
    flash_attention: bool
    count: int | None
    dtype: str | None
    packed: bool
    train: str | None
    batch: int | None
    sequence: int | None
    gradient_checkpointing: bool
    optimizer: str
    accumulation: int
    lora_rank: int
    lora_targets: list[str]
    sharding: str
    quant: str | None


class ModelMemory(Record):
    weights_bytes: int
    kv_cache_bytes: int | None
    compute_bytes: int | None
    total_bytes: int | None
    gradients_bytes: int | None
    optimizer_bytes: int | None
    activations_bytes: int | None


class PlacedPart(Record):
    id: str
    bytes: int
    layers: int
    weights_bytes: int
    kv_cache_bytes: int
    compute_bytes: int
    overhead_bytes: int
    available_bytes: int | None
    idle_bytes: int | None
    gradients_bytes: int
    optimizer_bytes: int

    _shown = ("id", "bytes", "layers")


class Placement(Record):
    node: str | None
    strategy: str
    devices: list[PlacedPart]
    host: PlacedPart | None
    fits_now: bool
    fits_when_idle: bool
    max_context: int | None
    tokens_per_second: float | None
    argv: list[str]
    environment: dict[str, str]
    max_batch: int | None
    max_sequence: int | None
    least_tokens_per_second: float | None
    most_tokens_per_second: float | None
    full_context_tokens_per_second: float | None
    prompt_tokens_per_second: float | None

    _shown = ("node", "strategy", "devices", "fits_now", "max_context")


class Variant(Record):
    """One file or set of shards: one quantisation of a repository."""

    model: ModelFacts
    options: ModelOptions
    memory: ModelMemory
    accuracy: str
    assumptions: list[str]
    fits: bool | None
    reason: str
    short_by_bytes: int | None
    hints: list[str]
    warnings: list[str]
    assumed_calls: list[str]
    placements: list[Placement]

    def __repr__(self) -> str:
        needs = size_text(self.memory.total_bytes)
        return f"<Variant {self.model.reference!r}, needs {needs}: {self.reason!r}>"


class Fit(Record):
    """It is true where a variant fits now. `best` is then its index."""

    schema: int
    variants: list[Variant]
    best: int | None
    complete: bool
    diagnostics: list[Diagnostic]

    _shown = ("best", "variants")

    def __bool__(self) -> bool:
        return self.best is not None


class Tuning(Record):
    """A launch configuration. It is true where the launch is possible."""

    schema: int
    possible: bool
    reason: str | None
    threads_per_block: int
    active_blocks_per_unit: int | None
    occupancy: float | None
    grid_blocks: int | None
    limited_by: str | None
    shared_opt_in: bool
    chunks: int | None
    chunk_bytes: int | None

    _shown = ("possible", "threads_per_block", "grid_blocks", "occupancy", "limited_by")

    def __bool__(self) -> bool:
        return self.possible
