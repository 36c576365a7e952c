"""Leases and their queue, with real processes, on the stand-in NVML and on real host memory."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

from cli.harness import GIB, MIB, assert_has, diagnostic, is_alive, wait_until
from cli.jobs import HOLD
from cli.nvidia import rtx_4090, uuid


def card(bus, **changes):
    return rtx_4090(bus, total=24 * GIB, reserved=0, used=0) | changes


@pytest.fixture
def one_card(drivers):
    drivers.install(card(1))


def refused(berth, *flags, **variables):
    return berth.run("run", "--wait=0", *flags, "--", "/bin/true", status=125, **variables).stderr


def granted(berth, *flags, **variables):
    berth.run("run", "--wait=0", *flags, "--", "/bin/true", **variables)


def test_a_promise_counts_before_anything_is_allocated(berth, jobs, one_card):
    first = jobs.hold("--vram=10GiB")
    jobs.hold("--vram=10GiB")
    memory = {"free_bytes": 24 * GIB, "leased_bytes": 20 * GIB, "available_bytes": 4 * GIB}
    assert_has(berth.gpus()[0]["memory"], memory)
    assert "has 4 GiB available, needs 10 GiB" in refused(berth, "--vram=10GiB")
    berth.run("check", "--vram=5GiB", status=1)

    third = jobs.queue("--vram=10GiB")
    assert "10 GiB of GPU memory" in third.said
    first.end()
    third.started()


def test_a_running_job_is_not_counted_twice(berth, jobs, drivers, host_pids):
    drivers.install(card(1))
    job = jobs.hold("--vram=10GiB")
    drivers.install(card(1, used=7 * GIB, processes=f"{job.command_pid} {6 * GIB} 1 {GIB}"))
    assert berth.gpus()[0]["memory"]["available_bytes"] == 13 * GIB
    assert_has(jobs.leases()[0]["devices"], [{"used_bytes": 6 * GIB, "overdrawn": False}])

    drivers.install(card(1, used=12 * GIB, processes=f"{job.command_pid} {12 * GIB}"))
    assert berth.gpus()[0]["memory"]["available_bytes"] == 12 * GIB
    assert berth.run("leases", COLUMNS=50).stdout.splitlines()[1].startswith("overdrawn")


def test_use_that_cannot_be_attributed_counts_as_zero(berth, jobs, drivers):
    drivers.install(card(1))
    jobs.hold("--vram=10GiB")
    drivers.install(card(1, used=6 * GIB, processes=f"4194303 {6 * GIB}"))
    assert berth.gpus()[0]["memory"]["available_bytes"] == 8 * GIB


def test_a_job_that_started_first_can_be_adopted(berth, jobs, drivers, host_pids):
    running = os.getpid()
    drivers.install(card(1), card(2, used=20 * GIB, processes=f"{running} {20 * GIB}"))
    refused(berth, "--only", uuid(2))
    assert jobs.hold("--vram=22GiB", "--adopt", running).visible == "1"
    assert berth.gpus()[1]["memory"]["available_bytes"] == 2 * GIB
    assert "not a running process" in refused(berth, "--adopt", 4194303)


def test_host_memory_is_leased_and_its_use_is_seen(berth, jobs):
    most = berth.cpu()["memory"]["available_bytes"] * 2 // 3
    grow = "import sys; held = b'x' * (64 << 20); print(0, flush=True); sys.stdin.read()"
    job = jobs.hold("--ram", most, command=[sys.executable, "-c", grow])
    (lease,) = jobs.leases()
    assert_has(lease, {"state": "held", "pid": job.pid, "devices": [{"promised_bytes": most}]})
    assert 64 * MIB <= lease["devices"][0]["used_bytes"] < 512 * MIB
    assert "of RAM available" in refused(berth, "--ram", most)
    granted(berth, "--ram=1MiB")


def test_a_unified_gpu_and_the_host_draw_on_one_pool(berth, jobs, drivers):
    drivers.install(rtx_4090(1, name="NVIDIA GB10", total=None, integrated=1))
    most = berth.cpu()["memory"]["available_bytes"] * 2 // 3
    job = jobs.hold("--vram", most)
    refused(berth, "--accelerator=none", "--ram", most)
    job.end()
    jobs.hold("--accelerator=none", "--ram", most)
    refused(berth, "--vram", most)


def test_a_whole_gpu_has_no_other_lease_or_process(berth, jobs, drivers):
    busy = card(1, processes="1 1024")
    drivers.install(busy, card(2), card(3, graphics_processes="1 1024"))
    jobs.hold("--vram=1GiB", "--only", uuid(2))
    assert jobs.hold().visible == "2"
    reasons = refused(berth)
    for words in ["another process is using it", "a part of it is leased", "it is leased whole"]:
        assert words in reasons
    assert_has(berth.gpus()[2], {"status": "busy", "memory": {"available_bytes": 0}})
    refused(berth, "--vram=1GiB", "--only", uuid(3))


def test_a_card_for_one_process_is_never_packed(berth, jobs, drivers):
    drivers.install(card(1, compute_mode=3))
    jobs.hold("--vram=4GiB")
    assert "leased whole" in refused(berth, "--vram=4GiB")


def test_all_devices_or_none(berth, jobs, drivers):
    drivers.install(card(1), card(2), card(3))
    jobs.hold("--count=2")
    refused(berth, "--count=2")
    assert [len(lease["devices"]) for lease in jobs.leases()] == [2]


def test_a_total_is_divided_by_what_each_card_has(jobs, drivers):
    drivers.install(card(1), card(2, used=12 * GIB))
    jobs.hold("--total-vram=30GiB")
    assert sorted(part["promised_bytes"] for part in jobs.leases()[0]["devices"]) == [
        10 * GIB,
        20 * GIB,
    ]


def test_a_need_that_can_never_be_met_fails_at_once(berth, one_card):
    said = berth.run("run", "--vram=25GiB", "--", "/bin/true", status=125).stderr
    assert "even on an idle machine" in said
    assert "needs 25 GiB" in said
    error = json.loads(berth.run("run", "--json", "--vram=25GiB", "--", "true", status=125).stdout)
    assert_has(
        error["error"], {"code": "unsatisfied", "rejected": [{"id": uuid(1)}, {"id": "cpu"}]}
    )


def test_the_lease_outlives_a_killed_wrapper_and_ends_with_the_command(berth, jobs, one_card):
    job = jobs.hold()
    waiter = jobs.queue()
    job.process.kill()
    job.process.wait()
    assert [lease["state"] for lease in jobs.leases()] == ["held", "waiting"]
    assert jobs.leases()[0]["pid"] == job.command_pid
    os.kill(job.command_pid, signal.SIGKILL)
    waiter.started().end()
    granted(berth)
    assert not list(Path(berth.environment["BERTH_STATE_DIR"]).iterdir())


def test_a_child_left_behind_does_not_keep_the_lease(berth, jobs, one_card):
    job = jobs.hold(command=["/bin/sh", "-c", "/bin/sleep 100 & echo $!"])
    job.process.wait()
    assert is_alive(job.command_pid)
    assert jobs.leases() == []


def test_waiters_are_served_in_order(jobs, one_card):
    line = [jobs.hold(), *(jobs.queue("--label", number) for number in range(4))]
    assert [lease["label"] for lease in jobs.leases()] == [None, "0", "1", "2", "3"]
    assert "3 jobs ahead" in line[-1].said
    for place, job in enumerate(line):
        job.started()
        assert not any(later.has_started() for later in line[place + 1 :])
        job.end()


def test_a_large_job_is_overtaken_only_so_often(berth, jobs, one_card):
    holder = jobs.hold("--vram=10GiB")
    large = jobs.queue("--vram=20GiB")
    for _ in range(8):
        granted(berth, "--vram=8GiB")
    assert "earlier jobs" in refused(berth, "--vram=8GiB")
    granted(berth, "--accelerator=none", "--ram=1MiB")
    holder.end()
    large.started()


def test_no_room_is_kept_for_one_that_waits_for_a_stranger(berth, jobs, drivers):
    drivers.install(card(1, used=10 * GIB))
    large = jobs.queue("--vram=20GiB")
    assert "outside berth" in large.said
    for _ in range(9):
        granted(berth, "--vram=1GiB")
    drivers.install(card(1))
    large.started()


def test_suspended_waiters_block_nobody(jobs, one_card):
    holder, *stopped, last = jobs.hold(), jobs.queue(), jobs.queue(), jobs.queue()
    for job in stopped:
        job.process.send_signal(signal.SIGSTOP)
    expected = ["held", "suspended", "suspended", "waiting"]
    wait_until(lambda: [lease["state"] for lease in jobs.leases()] == expected, "the stop")
    holder.end()
    last.started().end()
    for job in stopped:
        job.process.send_signal(signal.SIGCONT)
        job.started().end()


def test_a_wait_has_a_limit(berth, jobs, one_card):
    jobs.hold()
    said = berth.run("run", "--wait=200ms", "--", "/bin/true", status=125).stderr
    assert "after 0.2 s, no GPU is free" in said
    assert len(jobs.leases()) == 1


def test_a_nested_run_divides_its_parents_lease(berth, jobs, drivers):
    drivers.install(card(1), card(2))
    jobs.hold("--vram=10GiB")
    (parent,) = jobs.leases()
    inside = {"BERTH_LEASE": parent["id"]}
    jobs.hold("--vram=6GiB", **inside)
    assert jobs.leases()[1]["parent"] == parent["id"]
    assert sum(gpu["memory"]["available_bytes"] for gpu in berth.gpus()) == 38 * GIB
    granted(berth, "--vram=4GiB", **inside)
    for flags in [["--vram=5GiB"], ["--vram=1GiB", "--ram=1GiB"], []]:
        said = berth.run("run", *flags, "--", "/bin/true", status=125, **inside).stderr
        assert "the enclosing lease has no room" in said


def test_a_lease_whose_parent_has_ended_divides_its_grandparent(berth, jobs, one_card):
    jobs.hold("--vram=10GiB")
    outer = {"BERTH_LEASE": jobs.leases()[0]["id"]}
    middle = jobs.hold("--vram=10GiB", **outer)
    jobs.hold("--vram=10GiB", BERTH_LEASE=jobs.leases()[1]["id"])
    middle.end()
    refused(berth, "--vram=1GiB", **outer)
    assert berth.gpus()[0]["memory"]["available_bytes"] == 14 * GIB


def test_a_nested_job_outside_its_parents_tree_counts_as_its_use(berth, jobs, drivers, host_pids):
    drivers.install(card(1))
    jobs.hold("--vram=10GiB")
    inside = {"BERTH_LEASE": jobs.leases()[0]["id"]}
    child = jobs.hold("--vram=10GiB", **inside)
    drivers.install(card(1, used=10 * GIB, processes=f"{child.command_pid} {10 * GIB}"))
    refused(berth, "--vram=1GiB", **inside)
    assert berth.gpus()[0]["memory"]["available_bytes"] == 14 * GIB


def test_a_part_of_a_whole_unified_gpu_draws_on_the_host(berth, jobs, drivers):
    drivers.install(rtx_4090(1, name="NVIDIA GB10", total=None, integrated=1))
    most = berth.cpu()["memory"]["available_bytes"] * 2 // 3
    jobs.hold()
    inside = {"BERTH_LEASE": jobs.leases()[0]["id"]}
    outside = jobs.hold("--accelerator=none", "--ram", most)
    refused(berth, "--vram", most, **inside)
    outside.end()
    jobs.hold("--vram", most, **inside)
    refused(berth, "--accelerator=none", "--ram", most)


def test_pages_count_for_one_lease_alone(jobs):
    forks = (
        "import os, sys; held = b'x' * (128 << 20); child = os.fork();"
        "child and print(os.getpid(), child, flush=True); sys.stdin.read()"
    )
    job = jobs.hold("--ram=200MiB", command=[sys.executable, "-c", forks])
    for pid in job.output.read_text().split():
        jobs.hold("--ram=200MiB", "--adopt", pid)
    used = [lease["devices"][0]["used_bytes"] for lease in jobs.leases()]
    assert [size >= 128 * MIB for size in used] == [True, False, False]


def test_a_card_that_takes_no_work_is_no_way_out_for_a_waiter(berth, jobs, drivers):
    drivers.install(card(1, compute_mode=2), card(2))
    jobs.hold("--vram=10GiB")
    jobs.queue("--vram=20GiB")
    for _ in range(8):
        granted(berth, "--vram=8GiB")
    refused(berth, "--vram=8GiB")


def test_a_dry_run_agrees_with_a_run(berth, jobs, one_card):
    jobs.hold("--vram=1GiB")
    assert "no GPU is free" in refused(berth, "--dry-run")
    granted(berth, "--dry-run", "--vram=23GiB")


def test_whole_gpus_are_divided_by_a_real_nested_run(berth, jobs, drivers):
    drivers.install(card(1), card(2), card(3))
    jobs.hold("--only", uuid(1))
    nested = [str(berth.program), "run", "--only", uuid(3), "--", *HOLD]
    assert jobs.hold("--count=2", command=nested).visible == "2"


def test_a_job_is_not_refused_its_own_lease(berth, one_card):
    berth.run("run", "--", berth.program, "check", "--vram=20GiB")


def test_a_relative_store_is_passed_on_as_absolute(berth, tmp_path):
    script = f"cd {tmp_path}; BERTH_STATE_DIR=here {berth.program} run -- /usr/bin/env"
    assert f"BERTH_STATE_DIR={tmp_path}/here\n" in berth.run("-c", script, program="/bin/sh").stdout


def test_a_lease_that_has_ended_is_no_parent(berth, one_card):
    granted(berth, BERTH_LEASE="0123456789ab")


def test_saved_inventories_keep_their_leases(berth, jobs, one_card):
    jobs.hold("--vram=10GiB", "--label", "a\x1b[31m\nb")
    saved = berth.run("list", "--json").stdout
    assert json.loads(saved)["leases"][0]["command"] == "sh"
    shown = berth.run("leases", "--from=-", stdin=saved).stdout
    assert "cuda:0" in shown
    assert "\x1b" not in shown
    assert len(shown.splitlines()) == 2


@pytest.mark.threads
def test_the_library(berth, build):
    answer = berth.run(program=build / "bin/berth_test_leases")
    assert answer.stdout == "all held\n"


def test_a_driver_that_hangs_costs_the_deadline(berth, drivers):
    drivers.install(card(1), nvml_init="hang", parts=["nvml"])
    assert "timed out" in refused(berth, "--vram=1GiB", "--timeout=1")
    assert "the GPUs could not be detected" in refused(berth, "--timeout=1")
    assert diagnostic(berth.json("leases", "--timeout=1"), "timed_out")
