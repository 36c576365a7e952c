"""One driver session for many readings, and the Xid errors that it collects.

The driver is the stand-in NVML, whose log tells which process took which step.
"""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cli.harness import (
    GIB,
    TIMEOUT_BESIDE_A_HANG,
    assert_has,
    diagnostic,
    gpus_of,
    is_alive,
    pci_device,
    wait_until,
    with_mounts,
    write_tree,
)
from cli.nvidia import a100_in_slices, rtx_4090, uuid
from cli.serving import serving
from cli.submitting import GPU_JOB, children_of

NVML = {"parts": ["nvml"]}
QUICKLY = ["--interval", "0.1", "--timeout", "60"]
FIRST = "0000:01:00.0"


def inventory(server):
    return server.json("/v1/inventory")


def gpus(server):
    return gpus_of(inventory(server))


def let_readings_pass(drivers, count=2):
    """Returns once that many have begun after this call, and have ended."""
    before = len(drivers.calls("nvml_count"))
    wait_until(lambda: len(drivers.calls("nvml_count")) > before + count, "further readings")


def open_sessions(drivers):
    return list(filter(is_alive, drivers.calls("nvml_init")))


def assert_each_reading_starts_afresh(drivers):
    let_readings_pass(drivers, 4)
    assert len(set(drivers.calls("nvml_count")[-3:])) == 3


@pytest.fixture
def kernel(tmp_path):
    """Made-up files of a kernel with one NVIDIA card, which the driver never suspends."""
    files = pci_device(FIRST, "0x10de", "0x2684", "nvidia", **{"power/control": "auto"})
    files[f"sys/bus/pci/drivers/nvidia/{FIRST}"] = ""
    files[f"proc/driver/nvidia/gpus/{FIRST}/power"] = "Runtime D3 status:  Disabled by default"
    return write_tree(tmp_path / "kernel", files)


@pytest.fixture
def on_kernel(berth, drivers, kernel):
    places = ["sys/bus/pci", "proc/driver"]
    return with_mounts(berth, kernel, {f"/{place}": kernel / place for place in places})


@pytest.mark.threads
def test_many_readings_share_one_start_of_the_driver(berth, drivers):
    drivers.install(rtx_4090(1), **NVML)
    with serving(berth, *QUICKLY) as server:
        drivers.install(rtx_4090(1, temperature=77), **NVML)
        let_readings_pass(drivers, 5)
        assert gpus(server)[0]["metrics"]["temperature_c"] == 77
        assert len(drivers.calls("nvml_init")) == len(set(drivers.calls())) == 1
    wait_until(lambda: not open_sessions(drivers), "the session to end with the server")


@pytest.mark.parametrize(
    ("fault", "code"), [("fork_and_hang", "timed_out"), ("crash", "crashed"), (999, "access_lost")]
)
def test_a_session_that_fails_is_replaced(berth, drivers, fault, code):
    drivers.install(rtx_4090(1), **NVML)
    with serving(berth, "--interval", "0.1", "--timeout", "2") as server:
        wait_until(lambda: gpus(server), "a whole reading")
        drivers.install(rtx_4090(1), nvml_count=fault, **NVML)
        wait_until(lambda: code in json.dumps(inventory(server)["diagnostics"]), "the fault")
        failed = drivers.calls("nvml_init")[:1] + drivers.calls("forked")[:1]
        wait_until(lambda: not any(map(is_alive, failed)), "the end of its processes")
        drivers.install(rtx_4090(1), **NVML)
        wait_until(lambda: gpus(server), "the recovery")
        let_readings_pass(drivers)
        assert open_sessions(drivers) == drivers.calls("nvml_count")[-1:]


def test_a_card_that_hangs_in_a_session_costs_only_its_own_facts(berth, drivers):
    drivers.install(rtx_4090(1), rtx_4090(2), **NVML)
    with serving(berth, "--interval", "0.1", "--timeout", TIMEOUT_BESIDE_A_HANG) as server:
        drivers.install(rtx_4090(1, handle="hang"), rtx_4090(2, temperature=77), **NVML)
        seen = {}
        wait_until(lambda: seen.update(inventory(server)) or len(gpus_of(seen)) == 1, "the hang")
    assert diagnostic(seen, "timed_out")
    assert_has(gpus_of(seen), [{"id": uuid(2), "metrics": {"temperature_c": 77}}])


def test_a_session_that_is_killed_is_collected_and_replaced(berth, drivers):
    drivers.install(rtx_4090(1), **NVML)
    with serving(berth, *QUICKLY) as server:
        (session,) = open_sessions(drivers)
        os.kill(session, signal.SIGKILL)
        let_readings_pass(drivers)
        assert inventory(server)["complete"]
        assert not Path(f"/proc/{session}").exists()


def test_a_waiting_session_dies_with_a_killed_server(berth, drivers):
    drivers.install(rtx_4090(1), **NVML)
    with serving(berth, "--interval", "600") as server:
        assert open_sessions(drivers)
        server.process.kill()
        server.process.communicate()
        wait_until(lambda: not open_sessions(drivers), "the session to end")


def test_no_session_starts_behind_one_that_cannot_be_killed(berth, drivers, tmp_path):
    drivers.install(rtx_4090(1), **NVML)
    berth.gpus()
    cache = tmp_path / ".cache/berth" / os.uname().nodename
    # A live process stands for one that is stuck in the kernel.
    with subprocess.Popen(["sleep", "60"]) as stuck:
        started = Path(f"/proc/{stuck.pid}/stat").read_text().split()[21]
        write_tree(cache, {"nvml.stuck": f"{stuck.pid} {started}".encode()})
        with serving(berth, *QUICKLY) as server:
            assert str(stuck.pid) in diagnostic(inventory(server), "timed_out")["message"]
            assert len(drivers.calls("nvml_init")) == 1
            stuck.kill()
            wait_until(lambda: inventory(server)["complete"], "the recovery")


def test_a_session_notices_other_cards_slices_and_drivers(on_kernel, drivers, kernel):
    card, small, large = a100_in_slices(1)
    nvidia = kernel / "proc/driver/nvidia"

    def ids():
        return {gpu["id"] for gpu in gpus(server)}

    drivers.install(card, small, **NVML)
    with serving(on_kernel, *QUICKLY) as server:
        drivers.install(card, small, large, **NVML)
        let_readings_pass(drivers)
        assert large["uuid"] not in ids(), "the stand-in keeps what a session began with"
        (nvidia / "capabilities/gpu0/mig/gi4/ci0").mkdir(parents=True)
        wait_until(lambda: large["uuid"] in ids(), "the new slice")

        drivers.install(card, small, large, rtx_4090(2), **NVML)
        (nvidia / "gpus/0000:02:00.0").mkdir()
        wait_until(lambda: uuid(2) in ids(), "the new card")

        drivers.install(card, small, large, rtx_4090(2), nvml_init=18, **NVML)
        library = drivers.folder / "lib/libnvidia-ml.so.1"
        Path(shutil.copy(library, drivers.folder / "upgrade")).replace(library)
        wait_until(lambda: "driver_mismatch" in json.dumps(inventory(server)), "the upgrade")


def test_a_gpu_that_may_sleep_is_never_held_open(on_kernel, drivers, kernel):
    drivers.install(rtx_4090(1, xids=kernel / "xids"), **NVML)
    with serving(on_kernel, *QUICKLY) as server:
        let_readings_pass(drivers)
        (session,) = drivers.calls("nvml_init")
        power = kernel / f"proc/driver/nvidia/gpus/{FIRST}/power"
        power.write_text("Runtime D3 status:          Enabled (fine-grained)\n")
        assert_each_reading_starts_afresh(drivers)
        assert not is_alive(session)
        assert gpus(server)[0]["errors"]["xids"] is None


@pytest.mark.parametrize("state", [{"getter_error": 16}, {"handle": 15}, {"mig": 0, "next_mig": 1}])
def test_the_driver_is_let_go_while_a_card_awaits_a_reset(berth, drivers, state):
    drivers.install(rtx_4090(1), rtx_4090(2), **NVML)
    with serving(berth, *QUICKLY):
        drivers.install(rtx_4090(1, **state), rtx_4090(2), **NVML)
        assert_each_reading_starts_afresh(drivers)
        drivers.install(rtx_4090(1), rtx_4090(2), **NVML)
        let_readings_pass(drivers, 4)
        assert len(set(drivers.calls("nvml_count")[-3:])) == 1


def wait_for_child(parent, word):
    found = []

    def look():
        for pid in children_of(parent):
            with contextlib.suppress(OSError):
                if word in Path(f"/proc/{pid}/cmdline").read_text():
                    found.append(pid)
        return found

    wait_until(look, word)
    return found[0]


def test_one_helper_follows_the_sensors_of_an_amd_card(berth, drivers, tmp_path):
    address = "0000:03:00.0"
    files = pci_device(address, "0x1002", "0x744c", "amdgpu", gpu_busy_percent=10)
    bus = (
        write_tree(tmp_path, files | {f"sys/bus/pci/drivers/amdgpu/{address}": ""}) / "sys/bus/pci"
    )
    with serving(with_mounts(berth, tmp_path, {"/sys/bus/pci": bus}), *QUICKLY) as server:
        helper = wait_for_child(server.process.pid, "amdgpu")
        (bus / f"devices/{address}/gpu_busy_percent").write_text("50\n")
        wait_until(lambda: gpus(server)[0]["metrics"]["utilization_ratio"] == 0.5, "the new load")
        assert is_alive(helper)


def raise_xids(path, *codes):
    with path.open("a") as file:
        file.write("".join(f"{code}\n" for code in codes))


def xids(server):
    """For each GPU, the count of each code."""
    found = [gpu["errors"]["xids"] for gpu in gpus(server)]
    return [each and {xid["code"]: xid["count"] for xid in each} for each in found]


def test_xids_are_counted_where_they_are_watched_and_outlive_the_helper(berth, drivers, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    cards = [rtx_4090(1, xids=first), rtx_4090(2, xids=second), rtx_4090(3)]
    drivers.install(*cards, **NVML)
    assert [gpu["errors"]["xids"] for gpu in berth.gpus()] == [None] * 3
    with serving(berth, *QUICKLY) as server:
        assert xids(server) == [[], [], None]
        raise_xids(second, 31, *[13] * 1500)
        wait_until(lambda: xids(server) == [[], {13: 1500, 31: 1}, None], "the errors")
        assert gpus(server)[1]["sources"]["errors.xids"] == "nvml"
        assert gpus(server)[1]["errors"]["xids"][0]["last_at"] <= inventory(server)["observed_at"]

        drivers.install(*cards, nvml_count="crash", **NVML)
        wait_until(lambda: not gpus(server), "the crash")
        drivers.install(*cards, **NVML)
        wait_until(lambda: xids(server) == [[], {13: 1500, 31: 1}, None], "a new session")
        raise_xids(second, 31)
        wait_until(lambda: xids(server) == [[], {13: 1500, 31: 2}, None], "one more error")


def test_a_card_that_awaits_a_remapping_does_not_hide_the_others_xids(berth, drivers, tmp_path):
    pending = rtx_4090(2, ecc=1, remap_pending=1, remap_failed=0)
    drivers.install(rtx_4090(1, xids=tmp_path / "xids"), pending, **NVML)
    with serving(berth, *QUICKLY) as server:
        assert gpus(server)[1]["errors"]["row_remap_pending"]
        raise_xids(tmp_path / "xids", 119, 119)
        wait_until(lambda: gpus(server)[0]["status"] == "error", "the failure")
        found = diagnostic(inventory(server), "xid")
        assert "2 times" in found["message"] and f"--gpu-reset -i {FIRST}" in found["hint"]


def test_xids_are_unknown_while_the_driver_fails_to_deliver_them(berth, drivers, tmp_path):
    card = rtx_4090(1, xids=tmp_path / "xids")
    drivers.install(card, **NVML)
    with serving(berth, *QUICKLY) as server:
        drivers.install(card, nvml_wait=999, **NVML)
        wait_until(lambda: xids(server) == [None], "the failure")
        drivers.install(card, **NVML)
        wait_until(lambda: xids(server) == [[]], "the recovery")


def test_an_xid_just_before_a_change_of_cards_is_not_missed(on_kernel, drivers, kernel):
    drivers.install(rtx_4090(1, xids=kernel / "xids"), **NVML)
    with serving(on_kernel, *QUICKLY) as server:
        server.process.send_signal(signal.SIGSTOP)
        raise_xids(kernel / "xids", 13)
        (kernel / "proc/driver/nvidia/gpus/0000:02:00.0").mkdir()
        server.process.send_signal(signal.SIGCONT)
        let_readings_pass(drivers, 3)
        assert (xids(server), len(drivers.calls("nvml_init"))) == ([{13: 1}], 2)


def test_a_lost_card_keeps_its_xid_until_it_is_back(on_kernel, drivers, kernel):
    card = rtx_4090(1, xids=kernel / "xids")
    drivers.install(card, **NVML)
    with serving(on_kernel, *QUICKLY) as server:
        raise_xids(kernel / "xids", 79)
        drivers.install(card | {"handle": 15}, **NVML)
        let_readings_pass(drivers)
        assert diagnostic(inventory(server), "gpu_lost")
        assert xids(server) == [{79: 1}]
        drivers.install(card, **NVML)
        wait_until(lambda: xids(server) == [[]], "the card to come back")
        assert gpus(server)[0]["status"] == "available"


@pytest.fixture
def measured(berth, drivers, user, tmp_path, host_pids):
    """`user`, on one card whose driver keeps a log."""
    card = rtx_4090(1, allocations=tmp_path / "allocations/0", used=0, reserved=0)
    drivers.install(card, **NVML)
    return user


def sessions_of_jobs(drivers):
    """The processes that have given more than one reading."""
    readers = drivers.calls("nvml_count")
    return {pid for pid in readers if readers.count(pid) > 1}


@pytest.mark.threads
def test_running_jobs_share_one_session(measured, drivers, tmp_path):
    def peaks(name):
        return [job["peak_vram_bytes"] for job in measured.jobs(name)]

    # Not by `berth cancel`: TSan holds its signal back while a worker is in wait4().
    def end_jobs_that_hold(size):
        for file in list((tmp_path / "allocations/0").glob("[0-9]*")):
            if int(file.read_text()) == size:
                os.kill(int(file.name), signal.SIGKILL)

    first = measured.submit("--vram=2GiB", command=[GPU_JOB, 1024, 600])
    wait_until(lambda: peaks(first) == [GIB] and sessions_of_jobs(drivers), "a session")
    (session,) = sessions_of_jobs(drivers)
    held = []
    for each in Path(f"/proc/{session}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # a reading has closed it meanwhile
            held.append(os.readlink(each))
    assert [each for each in held if "leases" in each or "lock" in each] == []

    before = drivers.calls("nvml_count").count(session)
    others = measured.submit("--vram=3GiB", "--each=n=1..3", command=[GPU_JOB, 2048, 600])
    wait_until(lambda: peaks(others) == [2 * GIB] * 3, "the younger jobs to be measured")
    assert drivers.calls("nvml_count").count(session) > before
    assert sessions_of_jobs(drivers) == {session}

    end_jobs_that_hold(GIB)
    wait_until(lambda: not is_alive(session), "the session to end with its job")
    wait_until(lambda: len(sessions_of_jobs(drivers)) == 2, "another job to take over")
    end_jobs_that_hold(2 * GIB)
    wait_until(lambda: not open_sessions(drivers), "the last session to end")


# Stands for a container's first process, which often collects no orphans.
LIST_ORPHANS = """
import ctypes, os, subprocess, sys
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
subprocess.run(sys.argv[1:], check=True)
print(*open(f"/proc/self/task/{os.getpid()}/children").read().split())
"""


def test_a_job_collects_its_session_before_it_exits(measured, drivers):
    run = [measured.berth.program, "run", "--vram=2GiB", "--", "/bin/sh", "-c", "read -r _"]

    def orphans():
        earlier = sessions_of_jobs(drivers)
        with subprocess.Popen(
            [sys.executable, "-c", LIST_ORPHANS, *run],
            env=measured.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as parent:
            wait_until(lambda: sessions_of_jobs(drivers) - earlier, "a session")
            listed, _ = parent.communicate("\n")
        assert parent.returncode == 0
        return listed.split()

    # A job that ends in the middle of a reading does not wait for it.
    assert any(orphans() == [] for _ in range(10))


def test_a_suspended_job_does_not_keep_others_from_being_measured(measured, drivers):
    with measured.start("run", "--vram=2GiB", "--", GPU_JOB, 1024, 600) as keeper:
        try:
            wait_until(lambda: sessions_of_jobs(drivers), "a session")
            (lock,) = measured.home.glob(".cache/berth/*/processes.*.lock")
            with lock.open("r+") as file:
                fcntl.lockf(file, fcntl.LOCK_EX, 1)  # so that it is not in the middle of a reading
                keeper.send_signal(signal.SIGSTOP)
                wait_until(lambda: ") T " in Path(f"/proc/{keeper.pid}/stat").read_text(), "it")
            measured.submit("--vram=3GiB", command=[GPU_JOB, 2048, 600])
            wait_until(lambda: measured.jobs()[0]["peak_vram_bytes"] == 2 * GIB, "its peak")
        finally:
            keeper.send_signal(signal.SIGCONT)
            keeper.terminate()
