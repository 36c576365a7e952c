"""A card's errors and energy, and who is on it. The drivers are stand-ins."""

import json
import os
import shutil
import subprocess

import pytest

from cli.harness import (
    ALICE,
    BOB,
    GIB,
    MACHINES,
    assert_has,
    diagnostic,
    gpus_of,
    wait_until,
    write_program,
    write_tree,
)
from cli.nvidia import EMPTY_24_GIB, a100_in_slices, rtx_3090, rtx_4090, uuid
from cli.serving import crowded, gpu, samples_of, save, serving

SOUND = {
    "ecc": 1,
    "uncorrected": 0,
    "lifetime_uncorrected": 0,
    "remap_pending": 0,
    "remap_failed": 0,
}
VOLTA = {"name": "Tesla V100-SXM2-32GB", "major": 7, "minor": 0, "ecc": 1}


def findings(berth, *arguments):
    found = berth.json("doctor", *arguments, status=None)["findings"]
    assert all(each["hint"] for each in found if each["source"] == "doctor")
    return [(each["level"], each["code"]) for each in found if each["source"] != "nvml"]


@pytest.mark.parametrize("part", ["nvml", "smi"])
def test_errors_are_read_and_a_capture_keeps_them(berth, drivers, tmp_path, part):
    worn = SOUND | {"uncorrected": 2, "lifetime_uncorrected": 7, "corrected": 99, "remap_failed": 1}
    cards = [rtx_4090(1, **worn, energy=7_200_500), rtx_4090(2, **VOLTA, retirement_pending=1)]
    drivers.install(*cards, rtx_3090(3, ecc=None), parts=[part])
    keys = ["uncorrected_ecc", "lifetime_uncorrected_ecc", "row_remap_pending", "row_remap_failed"]
    rows = [(2, 7, False, True), (None, None, True, None), (None, None, None, None)]
    expected = [{"errors": dict(zip(keys, row, strict=True)) | {"xids": None}} for row in rows]
    expected[0]["metrics"] = {"energy_j": 7200.5 if part == "nvml" else None}
    assert_has(berth.gpus(), expected)
    berth.run("capture", tmp_path / "capture")
    assert_has(berth.gpus("--root", tmp_path / "capture"), expected)


def test_a_card_is_asked_only_what_it_can_answer(berth, drivers):
    drivers.install(rtx_3090(1, ecc=None), rtx_4090(2, ecc=0), parts=["nvml"])
    berth.run("list")
    steps = ["ecc_errors", "remapped_rows", "retirement_pending"]
    assert [len(drivers.calls(step)) for step in steps] == [0, 1, 0]


@pytest.mark.parametrize(
    ("errors", "level", "code"),
    [
        ({"uncorrected": 1, "lifetime_uncorrected": 1}, "error", "uncorrected_ecc"),
        ({"remap_failed": 1}, "error", "row_remap_failed"),
        ({"remap_pending": 1}, "warning", "row_remap_pending"),
        ({"lifetime_uncorrected": 4}, "info", "past_ecc_errors"),
    ],
)
def test_only_a_failure_keeps_work_off_a_card(berth, drivers, jobs, errors, level, code):
    drivers.install(rtx_4090(1, **SOUND | errors), rtx_3090(2))
    assert findings(berth) == [(level, code)]
    answer = berth.json("resolve", "--accelerator=cuda")
    assert answer["target"]["id"] == uuid(2 if level == "error" else 1)
    if level == "error":
        (rejection,) = (each for each in answer["rejected"] if each["id"] == uuid(1))
        assert "memory" in rejection["reasons"][0]
        assert diagnostic(answer, code)["hint"]
        assert jobs.hold("--vram=1GiB", "--wait=0").visible == uuid(2)


def test_the_hint_to_reset_a_card_says_that_berth_may_hold_it(berth, drivers):
    drivers.install(rtx_4090(1, **SOUND | {"uncorrected": 1}), parts=["nvml"])
    assert "including berth" in diagnostic(berth.json("list"), "uncorrected_ecc")["hint"]


def test_a_failed_card_keeps_its_number_so_that_the_others_keep_theirs(berth, drivers):
    drivers.install(rtx_4090(1, **SOUND | {"uncorrected": 1}), rtx_4090(2), parts=["nvml"])
    expected = [{"ordinals": {"cuda": 0}, "status": "error"}, {"ordinals": {"cuda": 1}}]
    assert_has(berth.gpus(), expected)
    inventory = berth.json("list", CUDA_VISIBLE_DEVICES="1")
    assert [each["status"] for each in gpus_of(inventory)] == ["hidden", "available"]
    assert inventory["diagnostics"] == []


def test_slices_fail_with_their_card(berth, drivers):
    card, *slices = a100_in_slices(1)
    drivers.install(card | SOUND | {"uncorrected": 1}, *slices, parts=["nvml"])
    inventory = berth.json("list")
    assert [each["status"] for each in gpus_of(inventory)] == ["error", "error"]
    assert [each["code"] for each in inventory["diagnostics"]] == ["uncorrected_ecc"]


@pytest.mark.parametrize(("code", "status"), [(31, "available"), (119, "error")])
def test_the_rule_holds_for_xids_that_a_probe_reports(berth, tmp_path, code, status):
    root = shutil.copytree(MACHINES / "grace-hopper", tmp_path / "root")
    answer = json.loads((root / "answers/nvml.json").read_text())
    answer["devices"][0]["errors"] = {"xids": [{"code": code, "count": 1}]}
    save(root / "answers/nvml.json", answer)
    assert berth.gpus("--root", root)[0]["status"] == status


def test_the_doctor_explains_the_xids_of_a_saved_inventory(berth, tmp_path):
    xids = [{"code": code, "count": 1} for code in (31, 79, 94, 999)]
    path = save(tmp_path / "box.json", {"devices": [gpu(0, errors={"xids": xids})]})
    levels = [level for level, _ in findings(berth, "--from", path)]
    assert levels == ["error", "warning", "warning", "info"]
    assert (
        "Xid 79: it has fallen off the bus" in berth.run("doctor", "--from", path, status=1).stdout
    )


@pytest.mark.parametrize("file", ["umc_err_count", "aca_umc"])
def test_amdgpu_counts_uncorrected_errors(berth, tmp_path, file):
    root = shutil.copytree(MACHINES / "apu-and-radeon", tmp_path / "root")
    counts = root / "sys/bus/pci/devices/0000:03:00.0/ras"
    shutil.rmtree(counts)
    write_tree(counts, {file: "ue: 3\nce: 40\nde: 1"})
    card, apu = berth.gpus("--root", root)
    assert_has(card, {"status": "error", "errors": {"uncorrected_ecc": 3}})
    assert_has(apu, {"status": "available", "errors": {"uncorrected_ecc": None}})


@pytest.mark.parametrize(("counters", "joules"), [({1: 5e6, 2: 3e6}, 5), ({2: 3e6}, 3), ({}, None)])
def test_hwmon_gives_the_cards_energy_or_else_the_chips(berth, tmp_path, counters, joules):
    root = shutil.copytree(MACHINES / "intel-gpus-and-npus", tmp_path / "root")
    files = {f"energy{number}_input": int(value) for number, value in counters.items()}
    write_tree(root / "sys/bus/pci/devices/0000:03:00.0/hwmon/hwmon4", files)
    (card,) = (each for each in berth.gpus("--root", root) if each["pci"] == "0000:03:00.0")
    assert card["metrics"]["energy_j"] == joules


def install_processes(drivers, *pids, **more):
    processes = " ".join(f"{pid} {2 * GIB}" for pid in pids)
    cards = [rtx_4090(1, **EMPTY_24_GIB, processes=processes), rtx_4090(2, processes=processes)]
    drivers.install(*cards, parts=["nvml"], **more)


def leases_of_processes(card):
    return [(each["leased"], each["lease"]) for each in card["processes"]]


@pytest.mark.usefixtures("host_pids")
def test_each_process_has_its_lease_or_none(berth, drivers, jobs):
    # No process has the last number, so nothing is known of it.
    install_processes(drivers, os.getpid(), 4200000)
    assert leases_of_processes(berth.gpus()[0]) == [(False, None), (None, None)]

    job = jobs.hold("--vram=1GiB", "--only", uuid(1), "--label=tiny")
    install_processes(drivers, job.command_pid, os.getpid(), 4200000)
    lease = jobs.leases()[0]["id"]
    leased, other = berth.json("leases")["gpus"]
    assert leases_of_processes(leased) == [(True, lease), (False, None), (None, None)]
    assert leases_of_processes(other)[0] == (False, None)

    shown = " ".join(berth.run("show", uuid(1)).stdout.split())
    assert f"2 GiB, lease {lease})" in shown
    assert "2 GiB, no lease)" in shown
    for command in "leases", "top":
        rows = [line.split(" 2 GiB  ") for line in berth.run(command).stdout.splitlines()]
        assert [row[1].strip() for row in rows if row[1:]][:3] == ["tiny (overdrawn)", "none", "?"]


def test_show_ends_with_who_is_on_that_card_alone(berth, tmp_path):
    path = save(tmp_path / "box.json", crowded())
    text = berth.run("show", "cuda:1", "--from", path).stdout
    leases, processes = (table.splitlines()[1:] for table in text.split("\n\n")[-2:])
    assert [" ".join(line.split()) for line in leases + processes] == [
        "overdrawn bo big cuda:1 4 GiB 9 GiB",
        "held cy (61001) later cuda:1 2 GiB 0 B",
        "train 8 bo cuda:1 9 GiB big (overdrawn)",
        "Xorg 9 root cuda:1 4 MiB none (graphics)",
    ]
    assert "RESERVED" not in berth.run("show", "cuda:0", "--from", path).stdout


def test_the_dashboard_finds_a_card_by_its_number_or_its_user(berth, tmp_path):
    with serving(berth, "--from", save(tmp_path / "box.json", crowded())) as server:
        for words in ("cuda:1", "root"):
            cards = server.json(f"/dashboard.json?filter={words}")["cards"]
            assert [card["handle"] for card in cards] == ["cuda:1"]


def test_a_card_that_is_leased_whole_is_no_fault(berth, drivers, jobs, tmp_path):
    drivers.install(rtx_4090(1, **EMPTY_24_GIB), parts=["nvml"])
    jobs.hold("--exclusive")
    assert berth.gpus()[0]["status"] == "busy"
    assert findings(berth, "--from", save(tmp_path / "box.json", berth.json("list"))) == []


def test_show_warns_of_no_other_cards_faults(berth, drivers):
    drivers.install(rtx_4090(1, **SOUND | {"remap_pending": 1}), rtx_4090(2), parts=["nvml"])
    assert "is waiting to be replaced" in berth.run("show", "cuda:0").stderr
    assert berth.run("show", "cuda:1").stderr == ""


@pytest.mark.usefixtures("host_pids")
def test_a_process_has_the_innermost_of_its_leases(berth, drivers, jobs):
    install_processes(drivers)
    inner = [berth.program, "run", "--vram=2GiB", "--", "/bin/sh", "-c", "echo $$; read -r _"]
    job = jobs.hold("--vram=4GiB", "--only", uuid(1), command=inner)
    install_processes(drivers, job.command_pid)
    (nested,) = (each["id"] for each in jobs.leases() if each["parent"])
    assert leases_of_processes(berth.gpus()[0]) == [(True, nested)]


@pytest.mark.usefixtures("host_pids")
def test_beside_a_lease_from_a_container_no_process_is_said_to_have_none(
    berth, drivers, jobs, tmp_path
):
    unshare = [shutil.which("unshare"), "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*unshare, "/bin/true"]).returncode != 0:
        pytest.skip("this system does not allow user and process namespaces")
    script = f'#!/bin/sh\nexec {" ".join(unshare)} {berth.program} "$@"'
    install_processes(drivers, os.getpid())
    jobs.hold("--vram=1GiB", "--only", uuid(1), program=write_program(tmp_path / "boxed", script))
    assert [leases_of_processes(card) for card in berth.gpus()] == [[(None, None)], [(False, None)]]


@pytest.mark.usefixtures("host_pids")
def test_a_server_without_privileges_tells_users_apart(berth, drivers, jobs, two_users):
    alices = jobs.hold("--vram=1GiB", "--only", uuid(1), user=ALICE, USER="alice")
    bobs = jobs.hold("--vram=8GiB", "--only", uuid(1), user=BOB, USER="bob")
    install_processes(drivers, alices.command_pid, bobs.command_pid, os.getpid(), log="/dev/null")
    shutil.copy(drivers.folder / "scenario", two_users)
    as_service = [shutil.which("setpriv"), "--reuid=61003", "--regid=61003", "--clear-groups"]
    with serving(berth, "--name=box", before=[*as_service, "--no-new-privs"]) as server:
        samples = samples_of(server)

    def of(name, user, more=""):
        return samples.get(
            f'berth_user_{name}{{node="box",device="{uuid(1)}",user="{user}"{more}}}'
        )

    users = ALICE, BOB, "root"
    assert [of("memory_used_bytes", user) for user in users] == [2 * GIB] * 3
    assert [of("memory_leased_bytes", user) for user in users] == [GIB, 8 * GIB, None]
    assert [of("overdrawn_leases", user) for user in users] == [1, 0, None]
    assert [of("processes", user, ',kind="compute",leased="yes"') for user in users] == [1, 1, None]


def test_the_users_in_the_metrics_are_limited(berth, tmp_path):
    processes = [{"pid": pid, "user": f"user{pid}", "used_bytes": 1} for pid in range(130)]
    path = save(tmp_path / "box.json", {"devices": [gpu(0, processes=processes)]})
    with serving(berth, "--from", path, "--name=box") as server:
        samples = samples_of(server)
    used = {series: size for series, size in samples.items() if "user_memory_used" in series}
    assert len(used) == 101
    assert used['berth_user_memory_used_bytes{node="box",device="gpu-0",user="(others)"}'] == 30


def test_idle_time_grows_until_there_is_load(berth, tmp_path):
    def machine(load):
        process = {"pid": 1, "used_bytes": GIB, "compute": True}
        metrics = {"utilization_ratio": load}
        desktop = gpu(1, processes=[process | {"compute": False}], metrics=metrics)
        return {"devices": [gpu(0, processes=[process], metrics=metrics), desktop]}

    def seconds(number):
        return samples_of(server)[f'berth_device_idle_seconds{{node="box",device="gpu-{number}"}}']

    path = save(tmp_path / "box.json", machine(load=0))
    with serving(berth, "--from", path, "--name=box", "--interval=0.1") as server:
        wait_until(lambda: seconds(0) > 0.6, "the idle time to grow")
        assert seconds(1) == 0
        save(path, machine(load=0.01))
        wait_until(lambda: seconds(0) == 0, "the idle time to end")
