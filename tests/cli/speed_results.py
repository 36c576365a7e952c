"""The published results of llama-bench, each with its device's facts and its model's work."""

import csv
import functools
import math
from dataclasses import dataclass
from pathlib import Path

from cli import architectures
from cli.gguf import Tensor

TABLE = Path(__file__).resolve().parent.parent / "oracles/llama_bench.csv"


def llama_2(kind, head):
    return architectures.llama(kv=32, inner=11008, vocabulary=32000, kind=kind, head=head)


@functools.cache
def models():
    """Each has the shape and the tensor types of the file that was measured."""
    return {
        "llama-2-7b Q4_0": llama_2("Q4_0", "Q6_K"),
        "llama-2-7b Q8_0": llama_2("Q8_0", "Q8_0"),
        "llama-2-7b F16": llama_2("F16", "F16"),
        "llama-3-8b Q4_K_M": architectures.llama(kind="Q4_K_M"),
        "llama-3-8b F16": architectures.llama(kind="F16", head="F16"),
        "llama-3-70b Q4_K_M": architectures.llama_70b(kind="Q4_K_M"),
        "llama-3-70b F16": architectures.llama_70b(kind="F16", head="F16"),
        "gpt-oss-20b": architectures.gpt_oss(24, 32, head="Q8_0"),
        "gpt-oss-120b": architectures.gpt_oss(head="Q8_0"),
        "qwen3-30b-a3b Q8_0": architectures.qwen3moe("Q8_0", "Q8_0"),
        "qwen3-30b-a3b Q4_0": architectures.qwen3moe("Q4_0"),
        "qwen2.5-7b Q8_0": architectures.qwen2(kind="Q8_0", head="Q8_0"),
    }


@dataclass
class Work:
    """What one token takes."""

    layers: int
    expert_layers: int
    cache_bytes: float
    read_bytes: float = 0
    weights: float = 0  # How many it multiplies by.
    all_bytes: float = 0  # With every expert, as a batch reads them.


@functools.cache
def work_of(model, depth):
    network = models()[model]

    def value(key, default=None):
        return network.metadata.get(f"{network.architecture}.{key}", default)

    head = value("attention.key_length", network.width // value("attention.head_count"))
    # In gpt-oss, the only one here with a window, every other layer has it.
    seen = (depth + min(depth, value("attention.sliding_window", depth))) / 2
    cache = network.layers * value("attention.head_count_kv") * 2 * head * 2 * seen
    work = Work(network.layers, network.layers if value("expert_count") else 0, cache)
    for name, kind, shape in network.tensors:
        if name != "token_embd.weight":
            share = value("expert_used_count") / value("expert_count") if "_exps" in name else 1
            work.read_bytes += share * Tensor(name, kind, shape).bytes
            work.weights += share * math.prod(shape)
            work.all_bytes += Tensor(name, kind, shape).bytes
    return work


@dataclass
class Result:
    hardware: str  # As --assume takes it.
    model: str
    depth: int
    generation: float
    prompt: float | None
    work: Work

    device: str  # The catalog's name, which Apple's variants of one chip share.
    vendor: str
    architecture: str
    bandwidth: float
    cores: int


def read_results(describe):
    """`describe` takes what --assume does, and gives the JSON of the first device."""
    describe = functools.cache(describe)
    lines = [line for line in TABLE.read_text().splitlines() if not line.startswith("#")]
    results = []
    for row in csv.DictReader(lines):
        device = describe(row["device"])
        result = Result(
            hardware=row["device"],
            model=row["model"],
            depth=int(row["depth"]),
            generation=float(row["generation"]),
            prompt=float(row["prompt"]) if row["prompt"] else None,
            work=work_of(row["model"], int(row["depth"])),
            device=device["name"],
            vendor=device["vendor"],
            architecture=device["architecture"],
            bandwidth=device["memory"]["bandwidth_bytes_per_second"],
            cores=device["cores"],
        )
        results.append(result)
    return results
