"""Whole machines, replayed with --root."""

import json
import os
import random
import shutil
import tarfile
from pathlib import Path

import pytest

from cli.harness import (
    GIB,
    MACHINES,
    assert_has,
    diagnostic,
    gpus_of,
    pci_device,
    set_variables,
    write_tree,
)
from cli.nvidia import rtx_4090

GOLDEN = sorted(path.name for path in MACHINES.iterdir() if path.is_dir())
MEMINFO = {"proc/meminfo": "MemTotal: 67108864 kB\nMemAvailable: 52428800 kB"}


@pytest.fixture
def amd(tmp_path):
    return shutil.copytree(MACHINES / "apu-and-radeon", tmp_path / "machine")


@pytest.mark.parametrize("name", GOLDEN)
def test_golden_machine(berth, name):
    expected = json.loads((MACHINES / name / "expected.json").read_text())
    assert_has(berth.json("list", "--root", MACHINES / name), expected)


@pytest.mark.parametrize("name", GOLDEN)
def test_a_saved_inventory_reads_back_whole(berth, name):
    saved = berth.run("list", "--json", "--root", MACHINES / name).stdout
    assert berth.run("list", "--json", "--from", "-", stdin=saved).stdout == saved


@pytest.mark.parametrize("name", GOLDEN)
def test_damaged_files_never_break_a_listing(berth, tmp_path, name):
    chance = random.Random(name)
    damage = [b"", b"\0" * 64, b"-1\n", b"9" * 40, b"18446744073709551615", b"\xff\xfe: = 1 2\n"]
    for attempt in range(12):
        root = shutil.copytree(MACHINES / name, tmp_path / str(attempt))
        files = sorted(
            path for path in root.rglob("*") if path.is_file() and path.suffix != ".json"
        )
        for path in chance.sample(files, len(files) // 4):
            path.write_bytes(chance.choice([*damage, path.read_bytes()[::2]]))
        inventory = berth.json("list", "--root", root)
        assert inventory["complete"]
        for memory in (device["memory"] for device in inventory["devices"]):
            assert (memory["free_bytes"] or 0) <= (memory["total_bytes"] or 2**64)


def test_garbled_or_unreadable_files_give_unknown_facts(berth, amd):
    card = amd / "sys/bus/pci/devices/0000:03:00.0"
    write_tree(card, {"mem_info_vram_used": "12 GB", "gpu_busy_percent": 250})
    for path, replace in [("power1_average", os.mkfifo), ("temp2_input", os.mkdir)]:
        (card / "hwmon/hwmon2" / path).unlink()
        replace(card / "hwmon/hwmon2" / path)
    metrics = {"utilization_ratio": None, "power_w": None, "temperature_c": None}
    expected = {"memory": {"available_bytes": None}, "metrics": metrics}
    assert_has(berth.gpus("--root", amd)[0], expected)


def test_nothing_of_this_machine_leaks_into_a_replay(berth, drivers, tmp_path):
    drivers.install(rtx_4090(1))
    root = tmp_path / "machine"
    (root / "proc").mkdir(parents=True)
    (root / "sys").symlink_to("/sys")
    (root / "proc/meminfo").symlink_to("../" * 20 + "proc/meminfo")
    unknown = {"name": None, "compute_units": None, "memory": {"total_bytes": None}}
    assert_has(berth.json("list", "--root", root), {"devices": [unknown], "runtimes": []})
    assert drivers.calls() == []
    gpus = berth.gpus("--root", MACHINES / "apu-and-radeon", ROCR_VISIBLE_DEVICES="")
    assert [gpu["status"] for gpu in gpus] == ["available"] * 2


def test_cgroup_v1_limits_inside_a_container(berth, tmp_path):
    mount = "40 30 0:3 /docker/abc /sys/fs/cgroup/{0} rw - cgroup cgroup rw,{0}"
    files = MEMINFO | {
        "sys/devices/system/cpu/online": "0-95",
        "proc/self/cgroup": "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/",
        "proc/self/mountinfo": "\n".join(map(mount.format, ["memory", "cpu,cpuacct"])),
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": 765000,
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": 100000,
        "sys/fs/cgroup/memory/memory.limit_in_bytes": 9223372036854771712,
        "sys/fs/cgroup/memory/memory.usage_in_bytes": 7 * GIB,
        "sys/fs/cgroup/memory/memory.stat": (
            f"inactive_file 1\nhierarchical_memory_limit {8 * GIB}\ntotal_inactive_file {4 * GIB}"
        ),
    }
    expected = {"compute_units": 7, "memory": {"total_bytes": 8 * GIB, "free_bytes": 5 * GIB}}
    assert_has(berth.cpu("--root", write_tree(tmp_path / "machine", files)), expected)


@pytest.mark.parametrize(
    ("group", "threads", "free"),
    [
        ({"cpu.max": "20000 100000"}, 1, 50 * GIB),
        ({"cpu.max": "max 100000", "cpuset.cpus.effective": "2-4"}, 3, 50 * GIB),
        ({"cpu.max": "9900000 100000", "memory.max": 900 * GIB, "memory.current": 0}, 8, 50 * GIB),
        ({"memory.max": "max", "memory.high": 4 * GIB, "memory.current": 5 * GIB}, 8, 0),
        ({"memory.max": 4 * GIB, "memory.current": "garbled"}, 8, None),
    ],
)
def test_cgroup_v2_limits(berth, tmp_path, group, threads, free):
    files = MEMINFO | {"sys/devices/system/cpu/online": "0-7", "proc/self/cgroup": "0::/job"}
    files |= {f"sys/fs/cgroup/job/{name}": value for name, value in group.items()}
    cpu = berth.cpu("--root", write_tree(tmp_path / "machine", files))
    assert (cpu["compute_units"], cpu["memory"]["available_bytes"]) == (threads, free)


@pytest.mark.parametrize(
    ("variables", "hidden_by"),
    [
        ({"ROCR_VISIBLE_DEVICES": "1"}, ["ROCR", None]),
        ({"ROCR_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "1"}, ["ROCR", "CUDA"]),
        ({"ROCR_VISIBLE_DEVICES": "1,0", "HIP_VISIBLE_DEVICES": "1"}, [None, "HIP"]),
        ({"CUDA_VISIBLE_DEVICES": "-1"}, ["CUDA", "CUDA"]),
        ({"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "0,1"}, [None, None]),
        ({"HIP_VISIBLE_DEVICES": ""}, ["HIP", "HIP"]),
        ({"ROCR_VISIBLE_DEVICES": "GPU-0000000000ABC"}, [None, "ROCR"]),
    ],
)
def test_amd_masks_stack(berth, amd, variables, hidden_by):
    gpus = berth.gpus("--root", set_variables(amd, **variables))
    expected = [name and f"{name}_VISIBLE_DEVICES" for name in hidden_by]
    assert [gpu["hidden_by"] for gpu in gpus] == expected


def test_an_amd_choice_narrows_inherited_masks(berth, amd):
    set_variables(amd, ROCR_VISIBLE_DEVICES="1,0", HIP_VISIBLE_DEVICES="0")
    answer = berth.json("resolve", "--vram", "1GiB", "--root", amd)
    assert answer["environment"] == {
        "ROCR_VISIBLE_DEVICES": "1",
        "HIP_VISIBLE_DEVICES": "0",
        "CUDA_VISIBLE_DEVICES": "0",
    }
    pinned = berth.json("resolve", "--root", set_variables(amd, **answer["environment"]))
    assert pinned["target"]["id"] == answer["target"]["id"]


def test_rocm_numbers_only_the_nodes_that_it_can_open(berth, amd):
    write_tree(amd, {"dev/kfd": "granted", "dev/dri/renderD129": "granted"})
    inventory = berth.json("list", "--root", amd)
    assert_has(gpus_of(inventory), [{"status": "error"}, {"ordinals": {"rocm": 0}}])
    assert "renderD128 is missing" in diagnostic(inventory, "access_denied")["message"]


def test_an_apu_on_a_large_carve_out_takes_nothing_from_the_host(berth, amd):
    pools = {"mem_info_vram_total": 96 * GIB, "mem_info_vram_used": 0, "mem_info_gtt_total": GIB}
    write_tree(amd / "sys/bus/pci/devices/0000:c5:00.0", pools)
    write_tree(amd, {"proc/meminfo": "MemTotal: 33554432 kB\nMemAvailable: 31457280 kB"})
    berth.run("check", "--vram", "96GiB", "--ram", "30GiB", "--root", amd)


def test_a_sleeping_card_is_reported_and_its_sensors_are_not_read(berth, amd):
    write_tree(amd, {"sys/bus/pci/devices/0000:03:00.0/power/runtime_status": "suspended"})
    asleep = {"power/runtime_status": "suspended"}
    write_tree(amd, pci_device("0000:01:00.0", "0x10de", "0x2717", "nvidia", **asleep))
    sleeping = {"status": "sleeping", "metrics": {"temperature_c": None}}
    assert_has(berth.gpus("--root", amd), [sleeping, sleeping, {"status": "available"}])


def cpu_of(packages, cores, threads, nodes, usable, memory):
    counts = {"packages": packages, "cores": cores, "threads": threads, "numa_nodes": nodes}
    return {"cpu": counts, "compute_units": usable, "memory": {"total_bytes": memory}}


def instinct_partitions():
    buses = ["0:0a", "0:80", "0:a4", "0:c8", "1:0b", "1:81", "1:a5", "1:c9"]
    design = {"gfx_target": "gfx942", "compute_units": 20, "warp_size": 64, "status": "available"}
    return [
        design | {"pci": f"000{bus}:00.0", "memory": {"total_bytes": size}}
        for bus in buses
        for size in [51539607552] * 3 + [51522830336]
    ]


UNKNOWN_CPU = cpu_of(*[None] * 6)
REAL_MACHINES = {
    "instinct-mi308x": [*instinct_partitions(), UNKNOWN_CPU],
    "radeon-rx6900xt": [
        {
            "pci_id": "1002:73bf:c0",
            "name": "AMD Radeon RX 6900 XT",
            "memory": {"total_bytes": 17163091968, "used_bytes": 668274688, "unified": False},
        },
        UNKNOWN_CPU,
    ],
    "radeon-780m-apu": [
        {
            "gfx_target": "gfx1103",
            "compute_units": 12,
            "warp_size": 32,
            "memory": {"total_bytes": 31433977856, "dedicated_bytes": 4 * GIB, "unified": True},
        },
        UNKNOWN_CPU,
    ],
    "tesla-p100-vm": [
        {"pci": "0000:04:00.0", "status": "error", "accelerators": []},
        {"pci": "0000:06:00.0", "vendor": "nvidia", "numa_node": None},
        cpu_of(1, 8, 8, 1, 8, 31336259584),
    ],
    "xeon-2-socket": [cpu_of(2, 40, 80, 4, 80, 1596398403584)],
    "core-i7-hybrid": [cpu_of(1, 14, 20, 1, 20, 33269243904)],
    "opteron-cpuset": [cpu_of(4, 32, 32, 8, 6, 135470768128)],
}


@pytest.mark.parametrize("name", REAL_MACHINES)
def test_real_machine(berth, tmp_path, name):
    if "BERTH_REAL_CAPTURES" not in os.environ:
        pytest.skip("BERTH_REAL_CAPTURES does not name a folder of other projects' captures")
    with tarfile.open(Path(os.environ["BERTH_REAL_CAPTURES"]) / f"{name}.tar.gz") as archive:
        archive.extractall(tmp_path)
    devices = berth.json("list", "--root", tmp_path / name)["devices"]
    assert_has(devices, REAL_MACHINES[name])
    assert len({device["id"] for device in devices}) == len(devices)
