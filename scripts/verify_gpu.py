"""Compares berth with nvidia-smi and the CUDA runtime on this machine's NVIDIA cards.

It needs only Python's standard library, and no network. Run it on an idle machine.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from verify_compute import verify_compute
from verify_jobs import verify_sweep
from verify_leases import verify_packing
from verify_training import verify_fine_tunes

MIB = 1 << 20

# nvidia-smi's column, berth's key, the column's unit, and the allowed difference in that unit.
SMI_NUMBERS = [
    ("memory.total", "memory.total_bytes", MIB, 1),
    ("memory.free", "memory.free_bytes", MIB, 64),
    ("memory.used", "memory.used_bytes", MIB, 64),
    ("memory.reserved", "memory.reserved_bytes", MIB, 1),
    ("clocks.max.memory", "memory.clock_mhz", 1, 0),
    ("utilization.gpu", "metrics.utilization_ratio", 0.01, 25),
    ("temperature.gpu", "metrics.temperature_c", 1, 3),
    ("power.draw", "metrics.power_w", 1, 50),
    ("enforced.power.limit", "metrics.power_limit_w", 1, 1),
    ("ecc.errors.uncorrected.volatile.total", "errors.uncorrected_ecc", 1, 0),
    ("ecc.errors.uncorrected.aggregate.total", "errors.lifetime_uncorrected_ecc", 1, 0),
    ("pcie.link.width.current", "link_width", 1, 0),
    ("pcie.link.width.max", "max_link_width", 1, 0),
]
SMI_TEXTS = ["uuid", "driver_version", "name"]
SMI_COLUMNS = ["pci.bus_id", *(row[0] for row in SMI_NUMBERS), *SMI_TEXTS]
SMI_QUERY = ["nvidia-smi", f"--query-gpu={','.join(SMI_COLUMNS)}", "--format=csv,noheader,nounits"]


def output_of(command: list[str], variables: dict[str, str] | None = None) -> str:
    environment = os.environ | (variables or {})
    return subprocess.check_output(command, env=environment, text=True, timeout=120)


def fact(device: Any, key: str) -> Any:
    for part in key.split("."):
        device = None if device is None else device[part]
    return device


class Verification:
    def __init__(self, berth: str, cuda_api: str) -> None:
        self.berth = berth
        self.cuda_facts = [sys.executable, str(Path(__file__).parent / "cuda_facts.py"), cuda_api]
        self.passed = 0
        self.failed = 0
        self.gpus = self.read_gpus()

    def read_gpus(self) -> list[Any]:
        inventory = json.loads(output_of([self.berth, "list", "--json", "--timeout", "60"]))
        self.expect("discovery is complete", inventory["complete"], True)
        return [each for each in inventory["devices"] if "cuda" in each["accelerators"]]

    def expect(self, what: str, ours: Any, theirs: Any, tolerance: float = 0) -> None:
        near = tolerance > 0 and ours is not None and abs(ours - theirs) <= tolerance
        agrees = ours == theirs or near
        self.passed += agrees
        self.failed += not agrees
        print(f"{'ok     ' if agrees else 'DIFFERS'} {what}: berth {ours}, expected {theirs}")

    def compare_with_smi(self) -> None:
        for line in output_of(SMI_QUERY).splitlines():
            cells = map(str.strip, line.split(",", len(SMI_COLUMNS) - 1))
            row = dict(zip(SMI_COLUMNS, cells, strict=True))
            address = row["pci.bus_id"].lower().removeprefix("0000")
            listed = [gpu for gpu in self.gpus if gpu["pci"] == address]
            self.expect(f"{address} is listed", bool(listed), True)
            # nvidia-smi's row describes the whole card, so MIG slices are not compared.
            for gpu in (each for each in listed if each["parent"] is None):
                for key in SMI_TEXTS:
                    self.expect(f"{address} {key}", gpu[key], row[key])
                for column, key, unit, tolerance in SMI_NUMBERS:
                    if not row[column].startswith("["):
                        theirs = float(row[column]) * unit
                        self.expect(f"{address} {key}", fact(gpu, key), theirs, tolerance * unit)

    def compare_remapping(self) -> None:
        query = "--query-remapped-rows=gpu_uuid,remapped_rows.pending,remapped_rows.failure"
        # This query may fail if no card supports row remapping, so its status is ignored.
        answer = subprocess.run(
            ["nvidia-smi", query, "--format=csv,noheader"],
            capture_output=True,
            text=True,
            timeout=120,
        )
        flags = {"0": False, "No": False, "1": True, "Yes": True}
        for line in answer.stdout.splitlines():
            uuid, *cells = map(str.strip, line.split(","))
            for gpu in (each for each in self.gpus if each["uuid"] == uuid):
                for key, cell in zip(("row_remap_pending", "row_remap_failed"), cells, strict=True):
                    if cell in flags:
                        self.expect(f"{gpu['pci']} {key}", gpu["errors"][key], flags[cell])

    def check_energy(self) -> None:
        """Compares the energy counter's growth with the power draw. nvidia-smi has no energy."""
        if not any(gpu["metrics"]["energy_j"] for gpu in self.gpus):
            return
        before, start = self.read_gpus(), time.monotonic()
        time.sleep(3)
        after, end = self.read_gpus(), time.monotonic()
        for first, second in zip(before, after, strict=True):
            power, energy = first["metrics"]["power_w"], first["metrics"]["energy_j"]
            if power and energy:
                watts = (second["metrics"]["energy_j"] - energy) / (end - start)
                self.expect(f"{first['pci']} joules each second", round(watts), power, power / 2)

    def compare_with_cuda(self) -> None:
        by_ordinal = {gpu["ordinals"].get("cuda"): gpu for gpu in self.gpus}
        for ordinal, theirs in enumerate(json.loads(output_of(self.cuda_facts))):
            gpu = by_ordinal.get(ordinal)
            self.expect(f"cuda:{ordinal} pci", fact(gpu, "pci"), theirs["pci"])
            for key, value in theirs["facts"].items():
                self.expect(f"cuda:{ordinal} {key}", fact(gpu, key), value)

    def check_pinning(self) -> None:
        for gpu in (each for each in self.gpus if each["status"] == "available"):
            for form in ("auto", "uuid"):
                flags = ["--only", gpu["id"], "--visible-as", form, "--timeout", "60"]
                answer = json.loads(output_of([self.berth, "resolve", "--json", *flags]))
                seen = json.loads(output_of(self.cuda_facts, answer["environment"]))
                landed = [device["pci"] for device in seen]
                self.expect(f"a pinned child ({form}) sees", landed, [gpu["pci"]])

    def time_both(self) -> None:
        for command in ([self.berth, "list", "--json"], SMI_QUERY):
            times = []
            for _ in range(7):
                start = time.perf_counter()
                output_of(command)
                times.append((time.perf_counter() - start) * 1000)
            print(f"time    {Path(command[0]).name}: median {statistics.median(times):.1f} ms")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("berth", help="the program to verify")
    parser.add_argument(
        "--without-runtime", action="store_true", help="ask the CUDA driver, not libcudart"
    )
    parser.add_argument("--facts-only", action="store_true", help="run no work on the cards")
    arguments = parser.parse_args()
    if not shutil.which("nvidia-smi"):
        sys.exit("verify-gpu needs an NVIDIA card and its driver, and there is no nvidia-smi here")

    try:
        verification = Verification(
            arguments.berth, "driver" if arguments.without_runtime else "runtime"
        )
        verification.expect("there is a card", bool(verification.gpus), True)
        verification.compare_with_smi()
        verification.compare_remapping()
        verification.check_energy()
        verification.compare_with_cuda()
        verification.check_pinning()
        verification.time_both()
        if not arguments.facts_only:
            verify_compute(Path(arguments.berth), verification.gpus, verification.expect)
            for gpu in verification.gpus[:1]:
                verify_packing(Path(arguments.berth), gpu, verification.expect)
                verify_sweep(Path(arguments.berth), gpu, verification.expect)
                verify_fine_tunes(Path(arguments.berth), gpu, verification.expect)
    except subprocess.SubprocessError as error:
        sys.exit(f"verify-gpu: {error}")
    print(f"{verification.passed} passed, {verification.failed} failed")
    return 1 if verification.failed else 0


if __name__ == "__main__":
    sys.exit(main())
