"""Compares berth's speed with other tools'. A ratio is berth's figure divided by the other.

usage: run.py FOLDER_OF_PROGRAMS [SECTION...]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from device_speed import bench_cpu, bench_opencl
from fixtures import EXAMPLE_MACHINE
from fleet_speed import bench_fleet, bench_serve
from job_speed import bench_jobs
from known_speed import bench_known_models
from lease_speed import bench_leases
from measuring import median_milliseconds, peak_mebibytes, report
from model_speed import bench_fit, bench_training
from python_speed import bench_python
from reading_speed import bench_readings
from slurm_speed import bench_slurm
from token_speed import bench_tokens


def bench_list(programs: Path, scratch: Path) -> None:
    print("Warm `berth list --json`")
    berth = programs / "berth"
    commands = [f"{berth} list --json", "lstopo-no-graphics", "lscpu"]
    ours, lstopo, lscpu = median_milliseconds(commands, runs=300)
    report("berth", f"{ours:.2f} ms")
    ratio = f"{lstopo:.2f} ms, ratio {ours / lstopo:.2f}"
    report("lstopo-no-graphics", ratio, "ratio at most 0.25", ours <= lstopo / 4)
    report("lscpu", f"{lscpu:.2f} ms, ratio {ours / lscpu:.2f}", "ratio under 1", ours < lscpu)
    memory = peak_mebibytes([berth, "list", "--json"])
    report("memory", f"{memory:.1f} MiB", "at most 10 MiB", memory <= 10)


def bench_first_list(programs: Path, scratch: Path) -> None:
    print("The first `berth list --json`, with an empty cache")
    commands = [f"{programs / 'berth'} list --json", "clinfo"]
    ours, clinfo = median_milliseconds(commands, runs=30, prepare=f"rm -rf {scratch}/cache/berth")
    report("berth", f"{ours:.1f} ms")
    ratio = f"{clinfo:.1f} ms, ratio {ours / clinfo:.2f}"
    report("clinfo", ratio, "ratio at most 1", ours <= clinfo)


def write_fleet(berth: Path, path: Path, count: int) -> None:
    """Writes an inventory of `count` fully described devices: a CPU and nine GPUs per node."""
    listing = subprocess.check_output([berth, "list", "--json", "--root", EXAMPLE_MACHINE])
    gpu, *_, cpu = json.loads(listing)["devices"]
    chance = random.Random(1)
    with path.open("w") as file:
        for index in range(count):
            device = dict(cpu if index % 10 == 0 else gpu, node=f"node-{index // 10}")
            if index % 10 != 0:
                device["id"] = device["uuid"] = f"GPU-{chance.getrandbits(144):036x}"
                free = chance.randrange(2 << 30, 80 << 30)
                device["memory"] = dict(gpu["memory"], free_bytes=free, available_bytes=free)
                device["metrics"] = dict(gpu["metrics"], utilization_ratio=chance.random())
            file.write(("," if index else '{"schema":1,"devices":[') + json.dumps(device))
        file.write("]}")


def bench_resolve(programs: Path, scratch: Path) -> None:
    berth = programs / "berth"
    small, large = scratch / "small.json", scratch / "large.json"
    write_fleet(berth, small, 10_000)
    write_fleet(berth, large, 100_000)

    print("resolve() over 100,000 devices in memory")
    output = subprocess.check_output(
        [programs / "berth_bench_resolve", large, "--benchmark_format=json"]
    )
    times = {each["name"]: each["real_time"] for each in json.loads(output)["benchmarks"]}
    copy, sixteen = times.pop("copy"), times.pop("8 of 16 GPUs")
    report("choosing 8 of 16 linked GPUs", f"{sixteen:.2f} ms", "under 10 ms", sixteen < 10)
    report("copying the inventory", f"{copy:.1f} ms")
    for name, time in times.items():
        report(name, f"{time:.1f} ms, ratio {time / copy:.2f}", "ratio at most 1", time <= copy)

    print("`berth resolve --from`, reading included")
    commands = [f"{berth} resolve --vram 40GiB --json --from {path}" for path in (small, large)]
    few, many = median_milliseconds(commands, runs=3)
    report(f"10,000 devices, {small.stat().st_size >> 20} MiB", f"{few:.0f} ms")
    ratio = f"{many:.0f} ms, ratio {many / few:.1f}"
    name = f"100,000 devices, {large.stat().st_size >> 20} MiB"
    report(name, ratio, "ratio at most 12", many <= 12 * few)


SECTIONS = {
    "list": bench_list,
    "first-list": bench_first_list,
    "python": bench_python,
    "resolve": bench_resolve,
    "fit": bench_fit,
    "known": bench_known_models,
    "tokens": bench_tokens,
    "readings": bench_readings,
    "training": bench_training,
    "serve": bench_serve,
    "fleet": bench_fleet,
    "leases": bench_leases,
    "jobs": bench_jobs,
    "slurm": bench_slurm,
    "cpu": bench_cpu,
    "opencl": bench_opencl,
}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        for name in sys.argv[2:] or SECTIONS:
            SECTIONS[name](Path(sys.argv[1]), Path(scratch))


if __name__ == "__main__":
    main()
