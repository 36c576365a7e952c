"""Links between GPUs, from the stand-in NVML and from made-up sysfs trees."""

import os

import pytest

from cli import architectures
from cli.harness import GIB, assert_has, pci_device, with_mounts, write_tree
from cli.nvidia import rtx_3090, uuid


def address(bus):
    return f"00000000:{bus:02X}:00.0"


@pytest.fixture
def two_bridges(drivers):
    """Bridges join cards 0 and 2, and 1 and 3. Neighbours by index share a host bridge."""
    cards = []
    for bus, peer in [(1, 3), (2, 4), (3, 1), (4, 2)]:
        ancestors = "30 30 40 40" if bus < 3 else "40 40 30 30"
        nvlinks = " ".join([address(peer)] * 4 + ["down"])
        cards.append(
            rtx_3090(bus, nvlinks=nvlinks, ancestors=ancestors, cpus="0 1 2 7", numa_nodes=0)
        )
    drivers.install(*cards)


def pinned(berth, *flags):
    return berth.json("resolve", *flags)["environment"]["CUDA_VISIBLE_DEVICES"]


def kinds(answer):
    return [[link["kind"] for link in device["links"]] for device in answer["devices"]]


@pytest.mark.threads
def test_bridges_are_read_and_drawn(berth, two_bridges):
    links = [
        {"to": uuid(2), "kind": "host_bridge", "count": None},
        {"to": uuid(3), "kind": "nvlink", "count": 4},
        {"to": uuid(4), "kind": "same_numa_node", "count": None},
    ]
    assert_has(berth.gpus()[0], {"links": links, "numa_node": 0, "local_cpus": "0-2,7"})
    assert berth.json("topology")["devices"][0]["links"] == links
    rows = [line.split()[:7] for line in berth.run("topology").stdout.splitlines()]
    assert rows[0] == ["GPU", "cuda:0", "cuda:1", "cuda:2", "cuda:3", "NUMA", "CPUS"]
    assert rows[2] == ["cuda:1", "HOST", "-", "NUMA", "NV4", "0", "0-2,7"]


def test_a_narrow_terminal_cuts_no_name_or_link(berth, drivers):
    switched = " ".join(["switch"] * 18)
    drivers.install(*(rtx_3090(bus, nvlinks=switched, cpus="0 1 9") for bus in range(1, 9)))
    lines = berth.run("topology", COLUMNS=80).stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert lines[0].split() == ["GPU", *"01234567"]
    assert lines[8].split() == ["cuda:7", *["NV18"] * 7, "-"]
    assert lines[11].split()[:3] == ["cuda:0", "?", "0-1,9"]


def test_nvlinks_are_read_once(berth, drivers, two_bridges):
    first = berth.json("topology")
    asked = len(drivers.calls("nvlink_state"))
    assert berth.json("topology") == first
    assert len(drivers.calls("nvlink_state")) == asked + 4


def test_needs_models_and_leases_all_take_the_bridged_pair(berth, jobs, two_bridges, tmp_path):
    network = architectures.llama(layers=96, width=6144, heads=48, inner=24576, vocabulary=32000)
    assert pinned(berth, "--count=2") == "0,2"
    placement = berth.json("fit", network.write(tmp_path))["variants"][0]["placements"][0]
    assert placement["environment"]["CUDA_VISIBLE_DEVICES"] == "0,2"
    berth.run("run", "--count=3", "--linked", "--", "/bin/true", status=125)

    first, second = jobs.hold("--vram=2GiB"), jobs.hold("--vram=2GiB")
    assert [first.visible, second.visible] == ["0", "2"]
    pair = jobs.hold("--count=2", "--linked")
    assert pair.visible == "1,3"


def test_cards_behind_a_switch_are_all_linked_and_told_apart_by_numa_node(berth, drivers):
    switched = " ".join(["switch"] * 18)
    cards = [rtx_3090(bus, nvlinks=switched, numa_nodes=int(bus > 2)) for bus in (1, 2, 3, 4)]
    cards[0]["used"] = 20 * GIB
    drivers.install(*cards)
    assert_has(berth.gpus()[0]["links"], [{"kind": "nvlink", "count": 18}] * 3)
    assert pinned(berth, "--count=2", "--linked", "--vram=10GiB") == "2,3"


def pcie_machine(root):
    paths = {
        "0000:03:00.0": ("pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:08.0", 0),
        "0000:04:00.0": ("pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:10.0", 0),
        "0000:05:00.0": ("pci0000:00/0000:00:03.0", 0),
        "0000:41:00.0": ("pci0000:40/0000:40:01.0", 0),
        "0000:81:00.0": ("pci0000:80/0000:80:01.0", 1),
    }
    (root / "sys/bus/pci/devices").mkdir(parents=True)
    for card, (bridges, node) in paths.items():
        (root / f"sys/devices/{bridges}/{card}").mkdir(parents=True)
        (root / f"sys/bus/pci/devices/{card}").symlink_to(f"../../../devices/{bridges}/{card}")
        cpus = "8-15" if node else "0-7"
        write_tree(root, pci_device(card, "0x10de", "0x2684", numa_node=node, local_cpulist=cpus))
    return root


def test_the_pcie_tree_is_read_from_sysfs_and_kept_in_a_capture(berth, tmp_path):
    root = pcie_machine(tmp_path / "machine")
    expected = ["pcie_switch", "host_bridge", "same_numa_node", "across_sockets"]
    answer = berth.json("topology", "--root", root)
    assert kinds(answer)[0] == expected
    assert_has(answer["devices"][4], {"numa_node": 1, "local_cpus": "8-15"})

    live = with_mounts(berth, tmp_path, {"/sys": root / "sys"})
    live.run("capture", tmp_path / "capture")
    assert kinds(berth.json("topology", "--root", tmp_path / "capture")) == kinds(answer)


def test_xgmi_is_read_from_kfd(berth, tmp_path):
    files = {}
    for node, peer, kind in [(1, 2, 11), (2, 1, 11), (3, 1, 2)]:
        folder = f"sys/class/kfd/kfd/topology/nodes/{node}"
        files[f"{folder}/properties"] = f"simd_count 4\nlocation_id {node << 8}\nunique_id {node}"
        files[f"{folder}/io_links/0/properties"] = "type 2\nnode_to 0"
        files[f"{folder}/io_links/1/properties"] = f"type {kind}\nnode_to {peer}"
    first, second, third = berth.gpus("--root", write_tree(tmp_path / "machine", files))
    assert first["links"] == [{"to": second["id"], "kind": "xgmi", "count": 1}]
    assert third["links"] is None


def test_a_job_is_bound_to_the_near_cpus_that_it_may_use(berth, drivers):
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < 2:
        pytest.skip("this process may use one CPU alone")

    def bound(**near):
        drivers.install(rtx_3090(1, **near))
        command = ["/bin/grep", "Cpus_allowed_list", "/proc/self/status"]
        result = berth.run("run", "--bind-cpus", "--", *command)
        return result.stdout.split()[1], result.stderr

    assert bound(cpus=f"{allowed[-1]} 4000", numa_nodes=1) == (str(allowed[-1]), "")
    for near, words in [
        ({"cpus": "4000 4001"}, "may not use any of the CPUs"),
        ({"cpus": allowed[0], "numa_nodes": "0 1"}, "are not known"),
        ({}, "are not known"),
    ]:
        cpus, said = bound(**near)
        assert not cpus.isdigit()
        assert words in said
