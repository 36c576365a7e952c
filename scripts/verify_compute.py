"""Runs work on a card for verify_gpu.py: the conformance suite, tune and bench."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Expect = Callable[[str, Any, Any], None]

# The measured rate, its theoretical peak, and the share of that peak that a healthy card reaches.
FIGURES = [
    ("read_bytes_per_second", "bandwidth_bytes_per_second", 0.75),
    ("copy_bytes_per_second", "bandwidth_bytes_per_second", 0.75),
    ("fp32_flops", "fp32_flops", 0.90),
    ("fp64_flops", "fp64_flops", 0.80),
]


def run_programs(berth: Path, gpu: Any, expect: Expect) -> None:
    suite, example = berth.with_name("berth_conformance"), berth.with_name("example_saxpy")
    commands = {"the SAXPY example": [str(example), gpu["id"]]}
    for accelerator in (each for each in gpu["accelerators"] if each in ("cuda", "opencl")):
        command = [str(suite), accelerator, gpu["id"], "--gtest_brief=1"]
        commands[f"the conformance suite on {accelerator}"] = command
    for name, command in commands.items():
        if Path(command[0]).exists():
            status = subprocess.run(command, timeout=300, check=False).returncode
            expect(f"{gpu['pci']} status of {name}", status, 0)
        else:
            expect(f"{command[0]} was built and copied", False, True)


def run_bench(berth: Path, gpu: Any, expect: Expect) -> None:
    start = time.perf_counter()
    command = [str(berth), "bench", gpu["id"], "--no-keep", "--json", "--timeout", "60"]
    (result,) = json.loads(subprocess.check_output(command, timeout=120))["results"]
    seconds = time.perf_counter() - start
    print(f"bench   {json.dumps(result)}")
    expect(f"{gpu['pci']} bench takes {seconds:.1f} s, under 10", seconds < 10, True)
    for key, peak_key, least in FIGURES:
        if peak := result["peak"][peak_key]:
            share = result[key] / peak
            what = f"{gpu['pci']} {key} is {share:.0%} of the peak, {least:.0%} at least"
            expect(what, share >= least, True)
    if "H100 80GB HBM3" in gpu["name"]:
        reached = result["copy_bytes_per_second"] >= 2.9e12
        expect(f"{gpu['pci']} copies 2.9 TB/s", reached, True)


def compare_occupancy(berth: Path, gpu: Any, expect: Expect) -> None:
    script = Path(__file__).with_name("driver_occupancy.py")
    pinned = os.environ | {"CUDA_VISIBLE_DEVICES": gpu["uuid"]}
    saved = json.dumps({"devices": [gpu]}).encode()
    for case in json.loads(
        subprocess.check_output([sys.executable, script], env=pinned, timeout=120)
    ):
        flags = [f"{flag}={value}" for flag, value in case["flags"].items()]
        command = [str(berth), "tune", "--from", "-", "--json", *flags]
        tuning = json.loads(subprocess.run(command, input=saved, capture_output=True).stdout)
        what = f"{gpu['pci']} active blocks for {' '.join(flags)}"
        expect(what, tuning["active_blocks_per_unit"], case["blocks"])


def verify_compute(berth: Path, gpus: list[Any], expect: Expect) -> None:
    for gpu in (each for each in gpus if each["status"] == "available"):
        run_programs(berth, gpu, expect)
        compare_occupancy(berth, gpu, expect)
        run_bench(berth, gpu, expect)
