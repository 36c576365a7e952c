"""The attributes of each record, which are the keys of the command's JSON."""

from __future__ import annotations

from . import _methods
from ._lazy import _enums


class ComputeCapability(_methods.ComputeCapability):
    major: int
    minor: int


class Memory(_methods.Memory):
    total_bytes: int | None
    used_bytes: int | None
    reserved_bytes: int | None
    free_bytes: int | None
    leased_bytes: int | None
    available_bytes: int | None
    max_allocation_bytes: int | None
    unified: bool | None
    dedicated_bytes: int | None
    ecc: bool | None
    type: str | None
    bus_width_bits: int | None
    clock_mhz: int | None
    bandwidth_bytes_per_second: int | None


class Metrics(_methods.Metrics):
    utilization_ratio: float | None
    memory_utilization_ratio: float | None
    temperature_c: float | None
    throttle_temperature_c: float | None
    max_temperature_c: float | None
    near_thermal_limit: bool | None
    power_w: float | None
    power_limit_w: float | None
    clock_mhz: int | None
    memory_clock_mhz: int | None
    throttling: bool | None
    throttle_reason: str | None
    energy_j: float | None


class Xid(_methods.Xid):
    code: int
    count: int
    last_at: str | None


class Errors(_methods.Errors):
    uncorrected_ecc: int | None
    lifetime_uncorrected_ecc: int | None
    row_remap_pending: bool | None
    row_remap_failed: bool | None
    xids: list[Xid] | None


class Measured(_methods.Measured):
    read_bytes_per_second: int | None
    copy_bytes_per_second: int | None
    fp32_flops: int | None
    fp64_flops: int | None


class Cpu(_methods.Cpu):
    packages: int | None
    cores: int | None
    threads: int | None
    numa_nodes: int | None
    quota: float | None
    l1d_cache_bytes: int | None
    l1i_cache_bytes: int | None
    l2_cache_bytes: int | None
    l3_cache_bytes: int | None
    host_memory_bytes: int | None


class Process(_methods.Process):
    pid: int
    name: str | None
    used_bytes: int | None
    compute: bool
    user: str | None
    leased: bool | None
    lease: str | None


class Link(_methods.Link):
    to: str
    kind: _enums.LinkKind
    count: int | None


class Device(_methods.Device):
    id: str
    node: str | None
    location: _enums.Location | None
    name: str | None
    vendor: str | None
    type: _enums.DeviceType | None
    accelerators: list[_enums.Accelerator]
    ordinals: dict[_enums.Accelerator, int]
    status: _enums.DeviceStatus | None
    status_reason: str | None
    hidden_by: str | None
    single_process: bool | None
    pci: str | None
    pci_id: str | None
    uuid: str | None
    luid: str | None
    parent: str | None
    partition: str | None
    driver_index: int | None
    driver: str | None
    driver_version: str | None
    cuda_version: str | None
    numa_node: int | None
    local_cpus: str | None
    links: list[Link] | None
    link_width: int | None
    max_link_width: int | None
    architecture: str | None
    compute_capability: ComputeCapability | None
    gfx_target: str | None
    compute_units: int | None
    cores: int | None
    tensor_units: int | None
    ray_tracing_units: int | None
    clock_mhz: int | None
    fp32_flops: int | None
    fp64_flops: int | None
    fp16_matrix_flops: int | None
    warp_size: int | None
    preferred_block_multiple: int | None
    max_threads_per_block: int | None
    max_threads_per_unit: int | None
    max_blocks_per_unit: int | None
    registers_per_unit: int | None
    shared_memory_per_block_bytes: int | None
    shared_memory_per_block_opt_in_bytes: int | None
    shared_memory_per_unit_bytes: int | None
    l2_cache_bytes: int | None
    memory: Memory
    features: dict[_enums.Feature, bool | None]
    metrics: Metrics
    errors: Errors
    measured: Measured
    cpu: Cpu | None
    processes: list[Process] | None
    lease_count: int | None
    runtimes: list[str]
    capabilities: list[_enums.Capability]
    sources: dict[str, _enums.Source]


class Diagnostic(_methods.Diagnostic):
    source: str
    level: _enums.Level
    code: str | None
    message: str
    hint: str | None


class RuntimeModel(_methods.RuntimeModel):
    name: str
    size_bytes: int | None
    loaded: bool | None


class Runtime(_methods.Runtime):
    name: str
    node: str | None
    version: str | None
    running: bool | None
    path: str | None
    url: str | None
    accelerators: list[_enums.Accelerator]
    build: str | None
    models: list[RuntimeModel] | None


class Node(_methods.Node):
    name: str
    url: str | None
    status: _enums.DeviceStatus | None
    status_reason: str | None
    version: str | None
    machine: str | None
    labels: dict[str, str]


class LeasedDevice(_methods.LeasedDevice):
    id: str
    exclusive: bool
    promised_bytes: int
    used_bytes: int | None
    overdrawn: bool


class LeaseRecord(_methods.LeaseRecord):
    id: str
    node: str | None
    state: _enums.LeaseState | None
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


class Inventory(_methods.Inventory):
    schema: int
    complete: bool
    observed_at: str | None
    devices: list[Device]
    runtimes: list[Runtime]
    nodes: list[Node]
    leases: list[LeaseRecord]
    diagnostics: list[Diagnostic]


class Rejection(_methods.Rejection):
    node: str | None
    id: str
    name: str | None
    reasons: list[str]
    short_name: str | None


class Resolution(_methods.Resolution):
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


class ModelFacts(_methods.ModelFacts):
    reference: str
    format: str
    architecture: str | None
    quantization: str | None
    parameters: int
    active_parameters: int | None
    layers: int | None
    trained_context: int | None
    kind: _enums.ModelKind | None
    base: str | None


class ModelOptions(_methods.ModelOptions):
    engine: _enums.Engine
    context: int | None
    parallel: int
    kv_type: str
    flash_attention: bool
    count: int | None
    dtype: _enums.Dtype | None
    packed: bool
    train: _enums.TrainMethod | None
    batch: int | None
    sequence: int | None
    gradient_checkpointing: bool
    optimizer: _enums.Optimizer
    accumulation: int
    lora_rank: int
    lora_targets: list[str]
    sharding: _enums.Sharding
    quant: str | None


class ModelMemory(_methods.ModelMemory):
    weights_bytes: int
    kv_cache_bytes: int | None
    compute_bytes: int | None
    total_bytes: int | None
    gradients_bytes: int | None
    optimizer_bytes: int | None
    activations_bytes: int | None


class PlacedPart(_methods.PlacedPart):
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


class Placement(_methods.Placement):
    node: str | None
    strategy: _enums.Strategy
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


class Variant(_methods.Variant):
    model: ModelFacts
    options: ModelOptions
    memory: ModelMemory
    accuracy: _enums.Accuracy
    assumptions: list[str]
    fits: bool | None
    reason: str
    short_by_bytes: int | None
    hints: list[str]
    warnings: list[str]
    assumed_calls: list[str]
    placements: list[Placement]


class Fit(_methods.Fit):
    schema: int
    variants: list[Variant]
    best: int | None
    complete: bool
    diagnostics: list[Diagnostic]


class Tuning(_methods.Tuning):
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


class JobRecord(_methods.JobRecord):
    id: str
    label: str | None
    parameters: dict[str, str]
    argv: list[str]
    state: _enums.JobState
    reason: str | None
    exit_status: int | None
    attempts: int
    node: str
    devices: list[str]
    device_names: list[str]
    reserved_vram_bytes: int | None
    peak_vram_bytes: int | None
    peak_ram_bytes: int | None
    submitted_at: str
    started_at: str | None
    ended_at: str | None
    run_seconds: float | None
    log: str | None
    last_line: str | None
    place: int | None
    url: str | None
    remote_id: str | None
    stale: bool


class Submission(_methods.Submission):
    id: str
    label: str | None
    command: list[str]
    size: int
    counts: dict[_enums.JobState, int]
    peak_vram_bytes: int | None
    run_seconds: float | None
    remaining_seconds: float | None
    urls: list[str]
    stale: int


class JobList(_methods.JobList):
    schema: int
    jobs: list[JobRecord]
    submissions: list[Submission]
    hints: list[str]


class Checkup(_methods.Checkup):
    schema: int
    healthy: bool
    complete: bool
    findings: list[Diagnostic]


class Peak(_methods.Peak):
    bandwidth_bytes_per_second: int | None
    fp32_flops: int | None
    fp64_flops: int | None


class BenchResult(_methods.BenchResult):
    id: str
    node: str | None
    name: str | None
    accelerator: _enums.Accelerator
    kernels: str
    buffer_bytes: int
    copy_bytes_per_second: int | None
    read_bytes_per_second: int | None
    fp32_flops: int | None
    fp64_flops: int | None
    host_to_device_bytes_per_second: int | None
    launch_latency_seconds: float | None
    peak: Peak
    kept: bool
    not_kept_reason: str | None
