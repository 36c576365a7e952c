"""Compares `berth bench` with likwid-bench on the CPU, and with clpeak on the CPU's OpenCL.

berth runs before and after the other tool, and its worse result is reported. The gap between the
two runs shows how noisy the machine was. clpeak takes minutes on a CPU.
"""

import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measuring import report

READ, COPY = "read_bytes_per_second", "copy_bytes_per_second"
FP32, FP64 = "fp32_flops", "fp64_flops"
UPLOAD = "host_to_device_bytes_per_second"
NAMES = {READ: "read", COPY: "copy", FP32: "FP32", FP64: "FP64", UPLOAD: "host to device"}

# For each figure, likwid-bench's AVX-512 kernel and its AVX kernel.
LIKWID = {
    READ: ["load_avx512", "load_avx"],
    COPY: ["copy_mem_avx512", "copy_mem_avx"],
    FP32: ["peakflops_sp_avx512_fma", "peakflops_sp_avx_fma"],
    FP64: ["peakflops_avx512_fma", "peakflops_avx_fma"],
}
CLPEAK = {
    READ: ("--global-bandwidth", r"float\d*"),
    FP32: ("--compute-sp", r"float\d*"),
    FP64: ("--compute-dp", r"double\d*"),
    UPLOAD: ("--transfer-bandwidth", r"enqueueWriteBuffer(?: non-blocking)?"),
}

Figures = dict[str, float]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)


def measure_berth(berth: Path, accelerator: str) -> Any:
    flags = ["--accelerator", accelerator, "--no-keep", "--json"]
    return json.loads(output_of(berth, "bench", "cpu", *flags))["results"][0]


def measure_likwid(cpu: Any, ours: Any) -> Figures:
    threads = cpu["compute_units"]
    sizes = {READ: ours["buffer_bytes"], COPY: 2 * ours["buffer_bytes"]}
    figures = {}
    for key, kernels in LIKWID.items():
        # The arithmetic kernels read from the first-level cache.
        work = f"N:{sizes.get(key, 16000 * threads) // 1000}kB:{threads}"
        unit = "MByte/s" if key in sizes else "MFlops/s"
        usable = kernels if cpu["features"]["avx512f"] else kernels[1:]
        printed = "".join(output_of("likwid-bench", "-t", each, "-W", work) for each in usable)
        figures[key] = max(map(float, re.findall(rf"^{unit}:\s+(\S+)", printed, re.M))) * 1e6
    return figures


def measure_clpeak() -> Figures:
    figures = {}
    for key, (flag, row) in CLPEAK.items():
        printed = output_of("clpeak", "--platform", "0", "--device", "0", flag)
        figures[key] = max(map(float, re.findall(rf"^\s+{row}\s+: (\S+)", printed, re.M))) * 1e9
    return figures


def compare(berth: Path, accelerator: str, peer: Callable[[Any], Figures], least: float) -> None:
    before = measure_berth(berth, accelerator)
    theirs = peer(before)
    after = measure_berth(berth, accelerator)
    for key, rate in theirs.items():
        worse, better = sorted([before[key], after[key]])
        ratio = worse / rate
        figure = f"{worse / 1e9:.1f} / {rate / 1e9:.1f}, ratio {ratio:.2f}"
        report(
            f"{NAMES[key]} (runs {1 - worse / better:.0%} apart)",
            figure,
            f"ratio at least {least:.2f}",
            ratio >= least,
        )


def bench_cpu(programs: Path, scratch: Path) -> None:
    print("`berth bench cpu` / likwid-bench, in GB/s and GFLOP/s")
    berth = programs / "berth"
    devices = json.loads(output_of(berth, "list", "--json"))["devices"]
    (cpu,) = (device for device in devices if device["type"] == "cpu")
    if not cpu["features"]["avx2"]:
        print("  skipped: likwid-bench's kernels are named here only for AVX2 and AVX-512")
        return
    compare(berth, "none", lambda ours: measure_likwid(cpu, ours), 0.95)


def bench_opencl(programs: Path, scratch: Path) -> None:
    print("`berth bench cpu --accelerator opencl` / clpeak, in GB/s and GFLOP/s")
    compare(programs / "berth", "opencl", lambda _: measure_clpeak(), 0.90)
