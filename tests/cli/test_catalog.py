"""`berth catalog`, the names that --assume takes, and the host that --assume-ram gives."""

import re

import pytest

from cli import architectures
from cli.harness import GIB

SERVER = "NVIDIA RTX PRO 6000 Blackwell Server Edition"


def machine(berth, name, *options):
    return berth.json("list", "--assume", name, *options)


def bandwidth(device):
    return device["memory"]["bandwidth_bytes_per_second"] / 1e9


def listed(berth, *words):
    return [device["id"] for device in berth.json("catalog", *words)["devices"]]


@pytest.mark.parametrize(
    ("written", "name", "units"),
    [
        ("Apple M4 Max 40-core GPU", "Apple M4 Max", 40),
        ("M4 Max (40 core GPU) 64 GB", "Apple M4 Max", 40),
        ("M4 Max with 14-core CPU 32-core GPU 16-core Neural Engine", "Apple M4 Max", 32),
        ("16-inch MacBook Pro M3 Max 64GB unified memory", "Apple M3 Max", 40),
        ("96GB M3 Max", "Apple M3 Max", 30),
        ("Mac mini M4 Pro", "Apple M4 Pro", 16),
        ("MacBook Pro M4", "Apple M4", 8),
        ("RTX PRO 6000", SERVER, 188),
        ("RTX PRO 6000 Blackwell 96GB", SERVER, 188),
        ("RTX PRO 6000 Workstation Edition", SERVER.replace("Server", "Workstation"), 188),
        ("RTX PRO 5000", "NVIDIA RTX PRO 5000 Blackwell", 110),
        ("RTX PRO 5000 Laptop", "NVIDIA RTX PRO 5000 Blackwell Generation Laptop GPU", 82),
        ("A100 80GB", "NVIDIA A100 80GB PCIe", 108),
        ("A100 80GB SXM4", "NVIDIA A100-SXM4-80GB", 108),
        ("NVIDIA L4 Tensor Core GPU", "NVIDIA L4", 58),
        ("RTX 4090 Founders Edition 24GB GDDR6X", "NVIDIA GeForce RTX 4090", 128),
        ("4060ti16gb", "NVIDIA GeForce RTX 4060 Ti", 34),
        ("RTX 4050", "NVIDIA GeForce RTX 4050 Laptop GPU", 20),
        ("RTX 3050 Laptop 6GB", "NVIDIA GeForce RTX 3050 6GB Laptop GPU", 20),
        ("W7900", "AMD Radeon Pro W7900", 96),
        ("RX 9050", "AMD Radeon RX 9050", 16),
        ("B390", "Intel Arc B390 GPU", 12),
    ],
)
def test_a_name_is_taken_as_people_write_it(berth, written, name, units):
    (device,) = machine(berth, written)["devices"]
    assert (device["name"], device["compute_units"]) == (name, units)


@pytest.mark.parametrize(
    "written", ["2x H100", "H100 80GB", "A100", "RTX 4060 Ti", "RTX 6000", "GH200"]
)
def test_candidates_that_differ_are_listed_by_names_that_work(berth, written):
    error = berth.json("list", "--assume", written, status=2)["error"]
    candidates = error["message"].split("it could be ")[1].split(", ")
    assert len(candidates) > 1
    for candidate in candidates:
        assert machine(berth, candidate)["diagnostics"] == []
    compared = re.search(r"`berth catalog '?(.*?)'?`", error["hint"])[1]
    assert set(candidates) <= set(listed(berth, compared))


@pytest.mark.parametrize("written", ["RTX 4090 48GB", "M4 Max 16-core", "M4 20-core", "GTX 1050"])
def test_a_variant_that_is_not_known_is_not_replaced_by_another(berth, written):
    stderr = berth.run("list", "--assume", written, status=2).stderr
    assert "is not in the catalog" in stderr
    assert "hint: similar names are" in stderr


@pytest.mark.parametrize("written", ["dual 3090", "3090*2"])
def test_a_count_is_taken_as_people_write_it(berth, written):
    assert len(berth.json("list", "--assume", written)["devices"]) == 2


@pytest.mark.parametrize("written", ["RXT 4090", "RTX 409", "ASUS TUF RTX 4090 OC 24GB"])
def test_a_slip_gets_the_devices_with_that_number(berth, written):
    assert "RTX 4090," in berth.json("list", "--assume", written, status=2)["error"]["hint"]


def test_a_choice_is_told_where_it_costs_speed(berth):
    stderr = berth.run("list", "--assume", "2x RTX PRO 6000").stderr
    assert f"is assumed to be {SERVER} (96 GB, 1597 GB/s)" in stderr
    assert "Max-Q Workstation Edition (96 GB, 1792 GB/s)" in stderr
    assert berth.run("list", "--assume", "A100 40GB").stderr == ""
    assert machine(berth, "A100 40GB")["diagnostics"][0]["code"] == "assumed"


# recommendedMaxWorkingSetSize in public logs of llama.cpp. The shares come from the same logs.
@pytest.mark.parametrize(
    ("written", "megabytes"),
    [
        ("M1 8GB", 5726.63),
        ("M4 16GB", 12713.12),
        ("M3 Pro 18GB", 14302.25),
        ("M4 24GB", 19069.67),
        ("M2 Max 32GB", 26800.60),
        ("M4 Max 36GB", 30150.67),
        ("M4 Pro 48GB", 40200.90),
        ("M1 Max 64GB", 55662.79),
        ("M3 Max 96GB", 83494.17),
        ("M4 Max 128GB", 115448.73),
        ("M3 Ultra 512GB", 498216.21),
    ],
)
def test_a_mac_has_the_working_set_that_metal_reports(berth, written, megabytes):
    (device,) = machine(berth, written)["devices"]
    assert device["memory"]["total_bytes"] == pytest.approx(megabytes * 1e6, rel=1e-4)


def test_a_size_that_is_also_in_an_alias_gives_the_memory(berth):
    (device,) = machine(berth, "Arc 140V 16GB")["devices"]
    assert device["memory"]["total_bytes"] == 8 * GIB


def test_a_host_gives_an_offload_and_its_speed(berth, tmp_path):
    model = architectures.llama_70b().write(tmp_path)
    question = ("fit", model, "--context=4096", "--assume=RTX 4090")
    assert berth.json(*question, status=1)["variants"][0]["placements"] == []
    berth.run(*question, "--assume-ram=8GiB", status=1)

    answer = berth.json(*question, "--assume-ram=64GiB")
    placement = answer["variants"][0]["placements"][0]
    assert placement["strategy"] == "layers_on_cpu"
    # Desktops with this card and two channels of DDR5 give about two tokens a second.
    assert 1 < placement["tokens_per_second"] < 5
    assert "90 GB/s, like two channels of DDR5" in answer["diagnostics"][0]["message"]


def test_the_hosts_speed_is_marked_as_derived(berth):
    _, host = machine(berth, "RTX 4090", "--assume-ram=48GiB")["devices"]
    assert (host["type"], host["memory"]["available_bytes"]) == ("cpu", 48 * GIB)
    assert host["sources"]["memory.bandwidth_bytes_per_second"] == "derived"


@pytest.mark.parametrize(("chip", "size"), [("M4 Max", 128), ("8060S", 64), ("Jetson Orin NX", 16)])
@pytest.mark.parametrize("unit", ["GB", "GiB"])
def test_an_integrated_gpu_takes_its_size_from_the_host(berth, chip, size, unit):
    (named,) = machine(berth, f"{chip} {size}GB")["devices"]
    for written in chip, f"{chip} {size}GB":
        gpu, host = machine(berth, written, f"--assume-ram={size}{unit}")["devices"]
        assert gpu["memory"] == named["memory"]
        assert host["memory"]["total_bytes"] == size * GIB
    berth.run("list", f"--assume={chip} {size}GB", "--assume-ram=24GiB", status=2)


def test_one_memory_has_one_speed(berth):
    for name, expected in ("M1", 68), ("780M", 89.6):
        devices = machine(berth, name, "--assume-ram=16GiB")["devices"]
        assert [bandwidth(device) for device in devices] == [expected, expected]


def test_shared_memory_is_not_counted_twice(berth, tmp_path):
    model = architectures.llama_70b().write(tmp_path)
    assert 36 * GIB < model.stat().st_size < 36 * 1.7 * GIB
    berth.run("fit", model, "--assume=M4 Max", "--assume-ram=36GiB", status=1)


def test_the_catalog_is_searched_by_part_of_a_name_or_by_vendor(berth):
    assert listed(berth, "rtx", "3060")[:2] == [
        "NVIDIA GeForce RTX 3060 8GB",
        "NVIDIA GeForce RTX 3060 12GB",
    ]
    assert listed(berth, "RTX3060") == listed(berth, "rtx 3060")
    assert {name.split()[1] for name in listed(berth, "m4")} == {"M4"}
    assert "AMD Instinct MI350P" in listed(berth, "350")
    assert listed(berth, "DGX Spark") == ["NVIDIA GB10"]
    assert "Jetson AGX Orin 64GB" in listed(berth, "nvidia")
    assert {name.split()[1] for name in listed(berth, "instinct")} == {"Instinct"}
    assert "No device" in berth.run("catalog", "AMD RTX", status=1).stdout
    assert berth.json("catalog", "voodoo", status=1)["devices"] == []


def test_a_narrow_table_still_tells_the_devices_apart(berth):
    lines = berth.run("catalog", COLUMNS=80).stdout.splitlines()[1:]
    assert max(map(len, lines)) <= 80
    names = [line.split("  ")[0] for line in lines]
    assert len(set(names)) == len(listed(berth))
    assert not [name for name in names if name.endswith(("~", "…"))]
