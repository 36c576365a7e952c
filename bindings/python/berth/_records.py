# Generated from the tables in src/ by `./dev generate`. Do not edit.
"""The attributes of each record, which are the keys of the command's JSON."""

from __future__ import annotations

from . import _methods
from ._lazy import _enums


class Link(_methods.Link):
    to: str
    """The id of the other GPU."""
    kind: _enums.LinkKind
    """nvlink: NVLink, directly or through NVSwitch. xgmi: AMD's Infinity Fabric. pcie_switch:
    only PCIe switches lie between the GPUs. host_bridge: both are below one host bridge.
    same_numa_node: they are below two host bridges of one NUMA node. across_sockets: their
    traffic leaves a NUMA node."""
    count: int | None
    """The number of NVLink or XGMI links. For XGMI it is 1, because the kernel lists each pair
    once."""


class ComputeCapability(_methods.ComputeCapability):
    major: int
    """The 8 of compute capability 8.6."""
    minor: int
    """The 6 of compute capability 8.6."""


class Memory(_methods.Memory):
    total_bytes: int | None
    """The size of the memory."""
    used_bytes: int | None
    """The memory in use. If no driver reports it, the total minus the free memory."""
    reserved_bytes: int | None
    """The memory that the driver keeps for itself. It is not part of `used_bytes`, and has
    nothing to do with leases."""
    free_bytes: int | None
    """The memory that is not in use. It never exceeds the total."""
    leased_bytes: int | None
    """The memory that leases reserve."""
    available_bytes: int | None
    """The free memory, minus what leases reserve but do not use yet."""
    max_allocation_bytes: int | None
    """The size of the largest single buffer, under OpenCL or Level Zero."""
    unified: bool | None
    """Whether the device shares the CPU's memory."""
    dedicated_bytes: int | None
    """The memory that firmware sets aside for an integrated GPU."""
    ecc: bool | None
    """Whether error correction is on."""
    type: str | None
    """The memory technology, such as GDDR6X or HBM3."""
    bus_width_bits: int | None
    """The width of the memory bus."""
    clock_mhz: int | None
    """The highest rated memory clock."""
    bandwidth_bytes_per_second: int | None
    """The rated memory bandwidth."""


class Metrics(_methods.Metrics):
    utilization_ratio: float | None
    """The share of time in which any kernel ran, from 0 to 1."""
    memory_utilization_ratio: float | None
    """The share of time spent on memory traffic, from 0 to 1. It does not say how full the
    memory is."""
    temperature_c: float | None
    """The current temperature."""
    throttle_temperature_c: float | None
    """The temperature at which the device slows down."""
    max_temperature_c: float | None
    """The temperature at which the device shuts down, or its rated maximum."""
    near_thermal_limit: bool | None
    """Whether the temperature is within 5 degrees of the point where the device slows down."""
    power_w: float | None
    """The current power draw."""
    power_limit_w: float | None
    """The limit on the power draw."""
    clock_mhz: int | None
    """The current clock."""
    memory_clock_mhz: int | None
    """The current memory clock."""
    throttling: bool | None
    """Whether the device is being slowed down. Running at the power limit does not count."""
    throttle_reason: str | None
    """Why the device is being slowed down."""
    energy_j: float | None
    """The energy used since the driver was loaded."""


class Xid(_methods.Xid):
    code: int
    """NVIDIA's number for this kind of error."""
    count: int
    """How many times the error was reported."""
    last_at: str | None
    """When the error was last reported, in RFC 3339 and UTC."""


class Errors(_methods.Errors):
    uncorrected_ecc: int | None
    """The memory errors that ECC could not correct, since the driver was loaded."""
    lifetime_uncorrected_ecc: int | None
    """The memory errors that ECC could not correct, in the card's whole life."""
    row_remap_pending: bool | None
    """Whether faulty memory waits for a reset to be replaced or retired."""
    row_remap_failed: bool | None
    """Whether faulty memory could not be replaced."""
    xids: list[Xid] | None
    """The errors that NVIDIA's driver reported while `berth serve` or `berth top` was watching."""


class Measured(_methods.Measured):
    read_bytes_per_second: int | None
    """The measured speed of reading memory."""
    copy_bytes_per_second: int | None
    """The measured speed of copying memory, as bytes read plus bytes written."""
    fp32_flops: int | None
    """The measured FP32 operations per second."""
    fp64_flops: int | None
    """The measured FP64 operations per second."""


class Cpu(_methods.Cpu):
    packages: int | None
    """The number of processor packages (sockets)."""
    cores: int | None
    """The number of physical cores."""
    threads: int | None
    """The number of hardware threads."""
    numa_nodes: int | None
    """The number of NUMA nodes."""
    quota: float | None
    """The cgroup's limit on CPU time, in CPUs."""
    l1d_cache_bytes: int | None
    """The total size of all L1 data caches."""
    l1i_cache_bytes: int | None
    """The total size of all L1 instruction caches."""
    l2_cache_bytes: int | None
    """The total size of all L2 caches."""
    l3_cache_bytes: int | None
    """The total size of all L3 caches."""
    host_memory_bytes: int | None
    """The machine's whole memory, ignoring any cgroup limit."""


class Process(_methods.Process):
    pid: int
    """The process id. In a container, most drivers give the id on the host."""
    name: str | None
    """The name of the program."""
    used_bytes: int | None
    """The GPU memory that the process uses."""
    compute: bool
    """False for a process that only draws graphics."""
    user: str | None
    """The user's name, or the user's number if /etc/passwd has no name."""
    leased: bool | None
    """Whether the process runs under a lease. Unknown while the GPU has a lease whose processes
    berth cannot see."""
    lease: str | None
    """The id of the innermost lease on this GPU that the process runs under."""


class Device(_methods.Device):
    id: str
    """Stable across reboots and unique within the node: the vendor's UUID, or else pci-ADDRESS,
    or cpu. An AMD partition or an Intel tile adds -pN."""
    node: str | None
    """The name of the node that has the device."""
    location: _enums.Location | None
    """Whether the device is on this machine or on another node."""
    name: str | None
    """The product name, such as NVIDIA GeForce RTX 4090."""
    vendor: str | None
    """The vendor in lower case, such as nvidia, amd or intel."""
    type: _enums.DeviceType | None
    """The kind of processor."""
    accelerators: list[_enums.Accelerator]
    """The APIs that reach the device, with its native API first."""
    ordinals: dict[_enums.Accelerator, int]
    """The device's number in each API, under this process's visibility variables."""
    status: _enums.DeviceStatus | None
    """available: it can take work. sleeping: it is powered down until it gets work, so its live
    facts are unknown. busy: its compute mode keeps work out. hidden: the variable in `hidden_by`
    hides it. error: it is present but cannot take work. offline: its node does not answer."""
    status_reason: str | None
    """Why the device has this status, if it is not available."""
    hidden_by: str | None
    """The name of the visibility variable that hides the device."""
    single_process: bool | None
    """Whether the driver admits only one process at a time. Every lease then takes the whole
    device."""
    pci: str | None
    """The PCI address, such as 0000:01:00.0."""
    pci_id: str | None
    """The PCI ids in hex, as vendor:device:revision. The revision may be missing."""
    uuid: str | None
    """The UUID that the driver reports."""
    luid: str | None
    """The id that Windows gives the device until the next boot, in hex."""
    parent: str | None
    """For a MIG slice, an AMD partition or an Intel tile, the id of its card."""
    partition: str | None
    """A partition's number on its card. A scheduler's slice or share has no parent, and is
    numbered within its node."""
    driver_index: int | None
    """The device's index in its vendor's visibility variable, if that is certain."""
    driver: str | None
    """The name of the kernel driver."""
    driver_version: str | None
    """The version of the kernel driver."""
    cuda_version: str | None
    """The newest CUDA version that the driver supports."""
    numa_node: int | None
    """The NUMA node that the device is attached to."""
    local_cpus: str | None
    """The CPUs near the device, such as 0-23,48-71."""
    links: list[Link] | None
    """The connections to the node's other GPUs. A GPU is left out if its connection is unknown."""
    link_width: int | None
    """The number of PCIe lanes in use."""
    max_link_width: int | None
    """The highest number of PCIe lanes that the device can use."""
    architecture: str | None
    """The name of the hardware generation."""
    compute_capability: ComputeCapability | None
    """The version of an NVIDIA GPU's instruction set."""
    gfx_target: str | None
    """The name of an AMD GPU's instruction set, such as gfx1100."""
    compute_units: int | None
    """The number of SMs, CUs, Xe-cores or Apple GPU cores. For the CPU, the threads that this
    process may use."""
    cores: int | None
    """The number of FP32 lanes. For the CPU, its physical cores."""
    tensor_units: int | None
    """The number of matrix units, such as tensor cores."""
    ray_tracing_units: int | None
    """The number of ray-tracing units."""
    clock_mhz: int | None
    """The highest rated clock."""
    fp32_flops: int | None
    """The peak rate of FP32 operations per second."""
    fp64_flops: int | None
    """The peak rate of FP64 operations per second."""
    fp16_matrix_flops: int | None
    """The peak rate of dense FP16 matrix operations per second, with FP32 sums."""
    warp_size: int | None
    """The number of threads that run in lockstep."""
    preferred_block_multiple: int | None
    """Block sizes should be a multiple of this. It is the warp size if no driver reports it."""
    max_threads_per_block: int | None
    """The largest block that a kernel can launch."""
    max_threads_per_unit: int | None
    """The most threads that one compute unit holds at once."""
    max_blocks_per_unit: int | None
    """The most blocks that one compute unit holds at once."""
    registers_per_unit: int | None
    """The number of registers in one compute unit."""
    shared_memory_per_block_bytes: int | None
    """The shared memory that a block can use by default."""
    shared_memory_per_block_opt_in_bytes: int | None
    """The shared memory that a block can use if its kernel opts in."""
    shared_memory_per_unit_bytes: int | None
    """The shared memory of one compute unit."""
    l2_cache_bytes: int | None
    """The size of the L2 cache."""
    memory: Memory
    """The device's memory. For the CPU, the memory that this process may use."""
    metrics: Metrics
    """The device's load, temperature and power at the time of the reading."""
    errors: Errors
    """Hardware faults of the card. `berth doctor` explains each fault."""
    measured: Measured
    """The speeds that `berth bench` last measured on this device with this driver."""
    cpu: Cpu | None
    """The whole processor, ignoring any limit on this process. Null for other devices."""
    processes: list[Process] | None
    """The processes that use the GPU. In a container the list may be incomplete."""
    lease_count: int | None
    """The number of leases on the device."""
    runtimes: list[str]
    """The runtimes that can use the device."""
    capabilities: list[_enums.Capability]
    """The kinds of work that the device's runtimes can do."""
    features: dict[_enums.Feature, bool | None]
    """Whether the device has each feature. A CPU extension, from sse4_2 on, is left out if it is
    unknown."""
    sources: dict[str, _enums.Source]
    """Where each fact came from, by its path, such as memory.total_bytes."""


class RuntimeModel(_methods.RuntimeModel):
    name: str
    """The runtime's name for the model."""
    size_bytes: int | None
    """The size that the runtime reports."""
    loaded: bool | None
    """Whether the model is in memory now."""


class Runtime(_methods.Runtime):
    name: str
    """Which runtime this is."""
    node: str | None
    """The name of the node that has the runtime."""
    version: str | None
    """The installed version."""
    running: bool | None
    """Whether the runtime has a running process. Unknown for a library."""
    path: str | None
    """Where the runtime is installed."""
    url: str | None
    """The address of the runtime's server."""
    accelerators: list[_enums.Accelerator]
    """The APIs that the runtime was built for."""
    build: str | None
    """The toolkit that it was built with, such as cuda 12.4."""
    models: list[RuntimeModel] | None
    """The models that the runtime has in its store."""


class Node(_methods.Node):
    name: str
    """The name that devices and leases give as their `node`."""
    url: str | None
    """How the node is reached. Null for this machine."""
    status: _enums.DeviceStatus | None
    """Whether the node answered and can take work."""
    status_reason: str | None
    """Why the node is not available."""
    version: str | None
    """The version of the berth, Ollama, Slurm or kubelet that answered."""
    machine: str | None
    """An id that is equal for two nodes if they are the same machine."""
    labels: dict[str, str]
    """The labels that a cluster's scheduler has for the node."""


class LeasedDevice(_methods.LeasedDevice):
    id: str
    """The device's id."""
    exclusive: bool
    """Whether the lease has the whole device."""
    promised_bytes: int
    """The memory that the lease reserves."""
    used_bytes: int | None
    """The memory that the lease's processes use. Unknown if use cannot be attributed."""
    overdrawn: bool
    """Whether the lease is known to use more memory than it reserves."""


class LeaseRecord(_methods.LeaseRecord):
    id: str
    """The lease's id, which a job finds in BERTH_LEASE."""
    node: str | None
    """The name of the node that has the lease."""
    state: _enums.LeaseState | None
    """Whether the lease is held or waited for. A suspended waiter is a stopped process, and
    blocks nobody."""
    user: str | None
    """The user who asked for the lease."""
    label: str | None
    """The text that was given with --label."""
    command: str | None
    """The program's name, without its arguments."""
    pid: int | None
    """The id of the process that holds or waits for the lease."""
    parent: str | None
    """The id of the lease that this lease is a part of."""
    age_seconds: float | None
    """How long the lease has been held, or waited for."""
    need: str | None
    """What was requested, in words."""
    devices: list[LeasedDevice]
    """The lease's share of each device. Host memory counts as a share of the CPU."""
    job: str | None
    """The id of the submitted job that runs under the lease, or of the waiting submission."""
    place: int | None
    """A waiter's position in its node's queue, from 1."""


class Diagnostic(_methods.Diagnostic):
    source: str
    """The probe, or the part of berth, that reports this."""
    level: _enums.Level
    """How serious the problem is."""
    code: str | None
    """A stable name for scripts. The manual explains each code."""
    message: str
    """What happened, for people to read."""
    hint: str | None
    """How to fix the problem."""


class Inventory(_methods.Inventory):
    schema: int
    """The version of the JSON format."""
    complete: bool
    """False if a source timed out, crashed or was unreachable. A negative answer may then be
    wrong."""
    observed_at: str | None
    """When the devices were read, in RFC 3339 and UTC."""
    devices: list[Device]
    """All devices, whether they are usable or not."""
    runtimes: list[Runtime]
    """The AI runtimes that were found."""
    nodes: list[Node]
    """The machines that were asked."""
    leases: list[LeaseRecord]
    """The held leases, then the waiters in queue order."""
    diagnostics: list[Diagnostic]
    """Problems and notices from discovering the devices."""


class Rejection(_methods.Rejection):
    node: str | None
    """The name of the node that has the device."""
    id: str
    """The device's id."""
    name: str | None
    """The device's product name."""
    reasons: list[str]
    """Each way in which the device misses the requirement."""
    short_name: str | None
    """The name that berth's tables use for the device, such as cuda:1."""


class Resolution(_methods.Resolution):
    schema: int
    """The version of the JSON format."""
    target: Device | None
    """The first of `devices`. Null if nothing meets the requirement."""
    devices: list[Device]
    """The chosen devices."""
    reason: str
    """Why these devices were chosen, or why none was."""
    environment: dict[str, str]
    """The environment variables that restrict a process to the chosen devices."""
    model_bytes: dict[str, int]
    """The memory that the requested model takes on each device, by id. Host memory is under the
    CPU's id."""
    argv: list[str]
    """The engine's command that runs the requested model. Empty if no model was given."""
    alternatives: list[Device]
    """The next best devices, at most 100."""
    alternative_count: int
    """The number of alternatives, including any that are not listed."""
    rejected: list[Rejection]
    """The devices that do not meet the requirement."""
    hints: list[str]
    """Changes that would make a near miss succeed, and cautions about the choice."""
    complete: bool
    """False if a source timed out, crashed or was unreachable. A source of runtimes counts only
    if the requirement names a runtime or a capability."""
    diagnostics: list[Diagnostic]
    """Problems and notices from discovering the devices."""


class ModelFacts(_methods.ModelFacts):
    reference: str
    """A MODEL argument that selects only this variant."""
    format: str
    """The format of the model's files."""
    architecture: str | None
    """The architecture's name, such as llama."""
    quantization: str | None
    """How the weights are stored, such as Q4_K_M."""
    parameters: int
    """The number of parameters."""
    active_parameters: int | None
    """The number of parameters, without the experts that a token skips."""
    layers: int | None
    """The number of layers."""
    trained_context: int | None
    """The longest context that the model was trained for, in tokens."""
    kind: _enums.ModelKind | None
    """What the model does. A generator writes text."""
    base: str | None
    """For an adapter, its base model. The other facts then describe the base model."""


class ModelOptions(_methods.ModelOptions):
    engine: _enums.Engine
    """The program that runs the model."""
    context: int | None
    """The context in tokens, summed over all sequences."""
    parallel: int
    """The number of sequences that run at once."""
    kv_type: str
    """The type of the KV cache, as the engine names it."""
    flash_attention: bool
    """Whether flash attention is on. Under transformers this means SDPA."""
    count: int | None
    """The number of GPUs, if it is fixed."""
    dtype: _enums.Dtype | None
    """Under transformers, the type of the loaded weights."""
    packed: bool
    """Under transformers, whether no sequence is padded."""
    train: _enums.TrainMethod | None
    """The training method. Null for inference."""
    batch: int | None
    """In training, the sequences on each GPU in one step."""
    sequence: int | None
    """In training, the tokens in each sequence."""
    gradient_checkpointing: bool
    """In training, whether activations are recomputed instead of stored."""
    optimizer: _enums.Optimizer
    """In training, the optimizer, as transformers' Trainer names it."""
    accumulation: int
    """In training, the number of steps between updates."""
    lora_rank: int
    """In LoRA training, the rank of the adapters."""
    lora_targets: list[str]
    """In LoRA training, the modules that get adapters. Empty means all-linear."""
    sharding: _enums.Sharding
    """In training, how several GPUs share the model."""
    quant: str | None
    """If set, the checkpoint is sized as if llama.cpp had quantised it to this type."""


class ModelMemory(_methods.ModelMemory):
    weights_bytes: int
    """The weights, including any projector."""
    kv_cache_bytes: int | None
    """The KV cache, including any recurrent state."""
    compute_bytes: int | None
    """The engine's working buffers."""
    total_bytes: int | None
    """Weights, KV cache and compute together. Under transformers, the peak of live tensors on
    one GPU."""
    gradients_bytes: int | None
    """Under transformers, the gradients at their largest."""
    optimizer_bytes: int | None
    """Under transformers, the optimizer's memory at its largest."""
    activations_bytes: int | None
    """Under transformers, the activations at their largest."""


class PlacedPart(_methods.PlacedPart):
    id: str
    """The device's id."""
    bytes: int
    """The memory to reserve: weights, KV cache, compute and overhead together."""
    layers: int
    """The number of layers on this device."""
    weights_bytes: int
    """The weights on this device."""
    kv_cache_bytes: int
    """The KV cache on this device."""
    compute_bytes: int
    """The working buffers on this device."""
    overhead_bytes: int
    """The memory that the driver and the engine take for themselves."""
    available_bytes: int | None
    """The device's available memory now."""
    idle_bytes: int | None
    """The memory that would be available if nothing else ran."""
    gradients_bytes: int
    """The part of `compute_bytes` that holds gradients at the peak of a training step."""
    optimizer_bytes: int
    """The part of `compute_bytes` that the optimizer holds at the peak of a training step."""


class Placement(_methods.Placement):
    node: str | None
    """The name of the node that has the devices."""
    strategy: _enums.Strategy
    """From best to worst. one_gpu: the whole model is on one GPU. split: it is divided among
    GPUs. experts_on_cpu: the CPU runs some experts. layers_on_cpu: the CPU runs some layers.
    cpu: the CPU runs the whole model."""
    devices: list[PlacedPart]
    """The GPUs, then the CPU if it runs a part of the model."""
    host: PlacedPart | None
    """The host memory that is needed when the GPUs run the whole model."""
    fits_now: bool
    """Whether the memory is available now."""
    fits_when_idle: bool
    """Whether the memory would be available if nothing else ran."""
    max_context: int | None
    """The longest context that fits, in tokens. If the model does not fit now, this is for idle
    devices."""
    tokens_per_second: float | None
    """The estimated speed of generating one sequence with an empty context."""
    argv: list[str]
    """The engine's command. Empty if the engine is a library."""
    environment: dict[str, str]
    """The environment variables for that command."""
    max_batch: int | None
    """Under transformers, the largest batch that fits with the requested sequence length."""
    max_sequence: int | None
    """Under transformers, the longest sequence that fits with the requested batch, in tokens."""
    least_tokens_per_second: float | None
    """The low end of a range that contains the real speed 19 times in 20."""
    most_tokens_per_second: float | None
    """The high end of a range that contains the real speed 19 times in 20."""
    full_context_tokens_per_second: float | None
    """The estimated speed of generating once a sequence has filled its share of the context."""
    prompt_tokens_per_second: float | None
    """The estimated speed of reading a prompt of 512 tokens."""


class Variant(_methods.Variant):
    model: ModelFacts
    """What the headers say about this variant."""
    options: ModelOptions
    """The options that the variant was sized for."""
    memory: ModelMemory
    """The memory that the variant needs."""
    accuracy: _enums.Accuracy
    """How far the memory figures can be trusted. verified: the rules for this architecture are
    tested against the engine. approximate: they follow the engine's source or general rules,
    untested. unknown: only the weights are sized."""
    assumptions: list[str]
    """What the figures assume, in words."""
    fits: bool | None
    """Whether the variant fits now."""
    reason: str
    """Where the variant fits, or why it does not."""
    short_by_bytes: int | None
    """If the variant does not fit now, the memory that the nearest miss lacks."""
    hints: list[str]
    """Changes that would make the variant fit, or fit better."""
    warnings: list[str]
    """Ways in which the engine's command may not do what was asked."""
    assumed_calls: list[str]
    """Under transformers, the Python calls that were sized."""
    placements: list[Placement]
    """At most 20 placements, best first. Those that fit now come before those that fit only on
    idle devices."""


class Fit(_methods.Fit):
    schema: int
    """The version of the JSON format."""
    variants: list[Variant]
    """One variant for each quantisation, smallest first."""
    best: int | None
    """The index of the variant to run. Null if no variant fits now."""
    complete: bool
    """False if a source timed out, crashed or was unreachable. A negative answer may then be
    wrong."""
    diagnostics: list[Diagnostic]
    """Problems and notices from discovering the devices and reading the model's files."""


class JobRecord(_methods.JobRecord):
    id: str
    """The submission's id and the job's number, such as 12.3."""
    label: str | None
    """The text that was given with --label."""
    parameters: dict[str, str]
    """This job's value for each --each parameter."""
    argv: list[str]
    """The command, with the parameters filled in."""
    state: _enums.JobState
    """The job's state. A lost job was interrupted, for example by a reboot, and its result is
    unknown."""
    reason: str | None
    """Why the job waits or did not succeed, for people to read."""
    exit_status: int | None
    """The exit status, as a shell reports it."""
    attempts: int
    """How many times the job was started."""
    node: str
    """The name of the node that runs the job."""
    devices: list[str]
    """The ids of the job's devices."""
    device_names: list[str]
    """The names that berth's tables use for the job's devices, such as cuda:1."""
    reserved_vram_bytes: int | None
    """The memory reserved on one GPU. For an exclusive lease, all of the GPU's memory."""
    peak_vram_bytes: int | None
    """The most memory that the job used on any one GPU."""
    peak_ram_bytes: int | None
    """The most host memory that the job used."""
    submitted_at: str
    """When the job was submitted, in RFC 3339 and UTC."""
    started_at: str | None
    """When the job started, in RFC 3339 and UTC."""
    ended_at: str | None
    """When the job ended, in RFC 3339 and UTC."""
    run_seconds: float | None
    """How long the latest attempt has run."""
    log: str | None
    """The path of the job's log file, once the job has started."""
    last_line: str | None
    """The last line of output, if the job did not succeed."""
    place: int | None
    """The position among this user's waiting jobs, from 1."""
    url: str | None
    """The node or cluster that the job was sent to."""
    remote_id: str | None
    """The job's id on that node or cluster."""
    stale: bool
    """Whether that node or cluster is unreachable. The state is then the last one seen."""


class Submission(_methods.Submission):
    id: str
    """The submission's id, such as 12."""
    label: str | None
    """The text that was given with --label."""
    command: list[str]
    """The command, with each {NAME} as it was written."""
    size: int
    """The number of jobs."""
    counts: dict[_enums.JobState, int]
    """The number of jobs in each state. A state with no jobs is left out."""
    peak_vram_bytes: int | None
    """The highest peak of GPU memory among the finished jobs."""
    run_seconds: float | None
    """The time from the first job's start to the last job's end, or until now."""
    remaining_seconds: float | None
    """The time left, estimated from the jobs that have succeeded."""
    urls: list[str]
    """The nodes and clusters that the jobs were sent to."""
    stale: int
    """The number of jobs whose node or cluster is unreachable."""


class JobList(_methods.JobList):
    schema: int
    """The version of the JSON format."""
    jobs: list[JobRecord]
    """The jobs that were asked for."""
    submissions: list[Submission]
    """The submissions that the jobs belong to."""
    hints: list[str]
    """Advice and cautions, for people to read."""


class Tuning(_methods.Tuning):
    schema: int
    """The version of the JSON format."""
    possible: bool
    """Whether the kernel can be launched."""
    reason: str | None
    """If the launch is impossible, the limit that it exceeds."""
    threads_per_block: int
    """The block size to launch with."""
    active_blocks_per_unit: int | None
    """The number of blocks that one compute unit runs at once."""
    occupancy: float | None
    """The active warps, as a share of the warps that a compute unit can hold."""
    grid_blocks: int | None
    """Enough blocks to cover the elements or, if none were given, to fill the device."""
    limited_by: str | None
    """The resource that limits the launch."""
    shared_opt_in: bool
    """Whether the kernel must opt in to use this much shared memory."""
    chunks: int | None
    """The number of parts in which the data must be processed."""
    chunk_bytes: int | None
    """The approximate size of each part."""


class Peak(_methods.Peak):
    bandwidth_bytes_per_second: int | None
    """The rated memory bandwidth."""
    fp32_flops: int | None
    """The peak rate of FP32 operations per second."""
    fp64_flops: int | None
    """The peak rate of FP64 operations per second."""


class BenchResult(_methods.BenchResult):
    id: str
    """The device's id."""
    node: str | None
    """The name of the node that has the device."""
    name: str | None
    """The device's product name."""
    accelerator: _enums.Accelerator
    """The API through which berth measured."""
    kernels: str
    """The kernels that were used, such as AVX-512, PTX or OpenCL C."""
    buffer_bytes: int
    """The size of each of the two test buffers."""
    copy_bytes_per_second: int | None
    """The speed of copying memory, as bytes read plus bytes written."""
    read_bytes_per_second: int | None
    """The speed of reading memory."""
    fp32_flops: int | None
    """The measured FP32 operations per second."""
    fp64_flops: int | None
    """The measured FP64 operations per second."""
    host_to_device_bytes_per_second: int | None
    """The speed of uploading from host memory."""
    launch_latency_seconds: float | None
    """The time to launch an empty kernel and wait for it."""
    peak: Peak
    """The device's rated figures, for comparison."""
    kept: bool
    """Whether the figures were saved as the device's `measured`."""
    not_kept_reason: str | None
    """Why the figures were not saved."""


class Checkup(_methods.Checkup):
    schema: int
    """The version of the JSON format."""
    healthy: bool
    """True if no finding is a warning or an error."""
    complete: bool
    """False if a check did not finish."""
    findings: list[Diagnostic]
    """What the checks found, most serious first."""
