"""Drivers that misbehave. The runs' own time limit is what catches a hang."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from cli.harness import TIMEOUT_BESIDE_A_HANG, assert_has, diagnostic, gpus_of, is_alive, wait_until
from cli.nvidia import rtx_3090, rtx_4090, uuid


def assert_nothing_is_left(drivers):
    assert drivers.calls()
    wait_until(lambda: not any(map(is_alive, drivers.calls())), "the probes' processes to end")


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        ("hang", "timed_out", "timed out"),
        ("fork_and_hang", "timed_out", "timed out"),
        ("crash", "crashed", "assertion failed"),
        ("exit", "crashed", "exited with status 0"),
    ],
)
def test_a_failing_driver_costs_only_its_own_facts(berth, drivers, fault, code, words):
    drivers.install(rtx_4090(1), nvml_init=fault)
    inventory = berth.json("list", "--timeout", TIMEOUT_BESIDE_A_HANG)
    gpu = {"id": uuid(1), "compute_units": 128, "memory": {"available_bytes": None}}
    assert_has(inventory, {"complete": False, "devices": [gpu, {"id": "cpu"}]})
    assert words in diagnostic(inventory, code)["message"]
    assert "reboot" in diagnostic(inventory, code)["hint"]
    assert_nothing_is_left(drivers)


def test_a_no_that_may_be_wrong_has_its_own_status(berth, drivers):
    drivers.install(rtx_4090(1), nvml_init="crash")
    assert "crashed" in berth.run("check", "--vram", "8GiB", status=3).stderr
    berth.run("check", "--ram", "1MiB")


@pytest.mark.threads
def test_one_hung_card_hides_no_other(berth, drivers):
    drivers.install(rtx_4090(1, handle="hang"), rtx_3090(2), parts=["nvml"])
    answer = berth.json("resolve", "--vram", "8GiB", "--timeout", TIMEOUT_BESIDE_A_HANG)
    assert answer["environment"] == {"CUDA_VISIBLE_DEVICES": uuid(2)}
    assert not answer["complete"]
    assert_nothing_is_left(drivers)


def test_a_hung_nvidia_smi_is_killed(berth, drivers):
    drivers.install(rtx_4090(1), parts=["smi"], smi="hang")
    assert diagnostic(berth.json("list", "--timeout", TIMEOUT_BESIDE_A_HANG), "timed_out")
    assert_nothing_is_left(drivers)


def test_a_failure_is_not_cached(berth, drivers):
    drivers.install(rtx_4090(1), cuda_init="crash")
    assert berth.gpus()[0]["sources"]["compute_units"] == "catalog"
    drivers.install(rtx_4090(1))
    assert berth.gpus()[0]["sources"]["compute_units"] == "cuda"


def test_a_driver_that_prints_spoils_no_output(berth, drivers):
    drivers.install(rtx_4090(1), nvml_init="print")
    inventory = berth.json("list")
    assert_has(inventory, {"complete": True, "devices": [{"status": "available"}, {"id": "cpu"}]})
    assert "a banner" in diagnostic(inventory, "driver_output")["message"]


@pytest.mark.parametrize("fault", [{"handle": 15}, {"getter_error": 15}])
def test_a_lost_card_is_marked_and_the_rest_are_listed(berth, drivers, fault):
    drivers.install(rtx_4090(1), rtx_4090(2, **fault), rtx_4090(3))
    inventory = berth.json("list")
    assert sorted(gpu["status"] for gpu in gpus_of(inventory)) == ["available"] * 2 + ["error"]
    assert "fallen off the bus" in diagnostic(inventory, "gpu_lost")["message"]
    answer = berth.json("resolve", "--count", "2")
    assert answer["environment"] == {"CUDA_VISIBLE_DEVICES": f"{uuid(1)},{uuid(3)}"}


@pytest.mark.parametrize(
    ("driver", "code", "hint"),
    [
        ({"nvml_init": 18, "cuda_init": 803}, "driver_mismatch", "reboot"),
        ({"smi": "mismatch", "parts": ["smi"]}, "driver_mismatch", "reboot"),
        ({"nvml_init": 999, "cuda_init": 100}, "access_lost", "restart the container"),
        ({"cuda_init": 34}, "cuda_unusable", "stubs"),
        ({"cuda_init": 802}, "cuda_unusable", "fabricmanager"),
    ],
)
def test_a_broken_driver_is_named_with_its_hint(berth, drivers, driver, code, hint):
    drivers.install(rtx_4090(1), **driver)
    answer = berth.json("resolve", "--accelerator", "cuda", status=1)
    assert hint in diagnostic(answer, code)["hint"]


def test_probes_die_with_a_killed_caller(berth, drivers):
    drivers.install(rtx_4090(1), nvml_init="fork_and_hang")
    with subprocess.Popen([berth.program, "--timeout", "600"], env=berth.environment) as caller:
        wait_until(lambda: drivers.calls("forked"), "the driver to hang")
        caller.kill()
    assert_nothing_is_left(drivers)


def test_no_probe_piles_up_behind_one_that_cannot_be_killed(berth, drivers, tmp_path):
    drivers.install(rtx_4090(1))
    berth.gpus()
    (cache,) = (tmp_path / ".cache/berth").iterdir()
    # A live process stands for one that is stuck in the kernel.
    with subprocess.Popen(["sleep", "60"]) as stuck:
        started = Path(f"/proc/{stuck.pid}/stat").read_text().split()[21]
        (cache / "nvml.stuck").write_text(f"{stuck.pid} {started}")
        assert str(stuck.pid) in diagnostic(berth.json("list"), "timed_out")["message"]
        assert len(drivers.calls("nvml_init")) == 1
        stuck.kill()
    assert berth.json("list")["complete"]


@pytest.mark.parametrize("fault", [None, "hang", "crash"])
def test_a_host_with_many_threads_is_left_as_it_was(berth, drivers, build, fault):
    drivers.install(rtx_4090(1), nvml_init=fault)
    berth.gpus("--timeout", TIMEOUT_BESIDE_A_HANG)
    timeout = 10000 if fault == "hang" else 60000
    output = berth.run(8, timeout, program=build / "bin/berth_test_host").stdout
    devices = [{"id": uuid(1)}, {"id": "cpu"}]
    assert_has(json.loads(output), {"complete": fault is None, "devices": devices})
    assert_nothing_is_left(drivers)


@pytest.mark.parametrize("fault", [None, "hang"])
def test_without_the_program_nvml_is_probed_on_a_thread(berth, drivers, build, tmp_path, fault):
    if shutil.which("berth", path="/usr/local/bin"):
        pytest.skip("berth is installed, so the library would find it")
    drivers.install(rtx_4090(1), nvml_init=fault)
    (tmp_path / "alone").mkdir()
    host = shutil.copy(build / "bin/berth_test_host", tmp_path / "alone")
    inventory = json.loads(berth.run(1, 1000, program=host).stdout)
    assert diagnostic(inventory, "not_isolated")
    assert inventory["complete"] == (fault is None)
    assert len(gpus_of(inventory)) == (0 if fault else 1)
    assert drivers.calls("cuda_init") == []


def test_a_forked_child_asks_a_driver_that_its_parent_is_stuck_in(berth, drivers, build, tmp_path):
    if shutil.which("berth", path="/usr/local/bin"):
        pytest.skip("berth is installed, so the library would find it")
    drivers.install(rtx_4090(1), nvml_init="hang")
    (tmp_path / "alone").mkdir()
    host = shutil.copy(build / "bin/berth_test_host", tmp_path / "alone")
    assert "still stuck" not in berth.run(0, 500, program=host).stdout
    assert len(set(drivers.calls("nvml_init"))) == 2


@pytest.mark.parametrize(
    ("cards", "driver", "usable"),
    [
        ([rtx_4090(1), rtx_4090(2)], {"nvml_init": 18, "cuda_init": 803}, []),
        ([rtx_4090(1), rtx_4090(2)], {"nvml_init": 999, "cuda_init": 999}, []),
        ([rtx_4090(1), rtx_4090(2, handle=15)], {}, [uuid(1)]),
        ([rtx_4090(2)], {}, [uuid(2)]),
    ],
)
def test_a_warm_cache_hides_no_fault_and_keeps_no_card(berth, drivers, cards, driver, usable):
    drivers.install(rtx_4090(1), rtx_4090(2))
    berth.gpus()
    drivers.install(*cards, **driver)
    assert [gpu["id"] for gpu in berth.gpus() if gpu["status"] == "available"] == usable


def test_an_index_is_not_applied_to_a_list_with_a_card_missing(berth, drivers):
    drivers.install(rtx_4090(1, handle="hang"), rtx_4090(2), rtx_4090(3), parts=["nvml"])
    mask = {"CUDA_VISIBLE_DEVICES": "1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    berth.run(
        "check", "--accelerator", "cuda", "--timeout", TIMEOUT_BESIDE_A_HANG, status=3, **mask
    )


def test_a_prohibited_card_still_has_its_index(berth, drivers):
    drivers.install(rtx_4090(1, compute_mode=2), rtx_4090(2), rtx_4090(3), parts=["nvml"])
    assert berth.json("resolve", CUDA_VISIBLE_DEVICES="1")["target"]["id"] == uuid(2)
