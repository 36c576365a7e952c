"""Runs the commands in the guides to sharing, sweeps and clusters, read from the pages themselves.

berth, sshd, Slurm and Kubernetes are real. The GPUs and the reader's programs are stand-ins.
"""

import contextlib
import json
import re

import pytest

from cli import manual
from cli.harness import GIB, MIB, assert_has, wait_until, write_program, write_tree
from cli.kubelet import IMAGE
from cli.nvidia import uuid
from cli.servers import Sandbox
from cli.sites import route_ssh, start_ssh_node
from cli.submitting import GPU_JOB, Submitter

SHARING, JOBS, CLUSTERS = "docs/sharing.md", "docs/jobs.md", "docs/clusters.md"

# The sections that the tests below run. A new section with commands needs a test too.
TESTED = {
    SHARING: [
        "Share a lab machine",
        "See who holds a GPU",
        "Choose what to reserve",
        "Set limits",
        "Set up containers",
    ],
    JOBS: [
        "Run a sweep",
        "Let berth size the jobs",
        "Watch the jobs",
        "Chain jobs",
        "Cancel, retry and clean up",
    ],
    CLUSTERS: ["Go to a cluster", "Slurm", "Kubernetes", "SSH machines"],
}


def script(page, heading):
    assert heading in TESTED[page]
    return "".join(manual.blocks(page, "sh", heading))


def follow(user, page, heading):
    """Runs the commands of one section, and returns their output."""
    return manual.run(user.berth, script(page, heading)).stdout


def install(user, name, commands):
    write_program(user.home / "bin" / name, f"#!/bin/sh\n{commands}")


@pytest.mark.parametrize("page", TESTED)
def test_every_block_is_in_a_tested_section(page):
    tested = "".join(script(page, heading) for heading in TESTED[page])
    assert tested == "".join(manual.blocks(page, "sh"))
    assert "```console" not in manual.read(page)


@pytest.fixture
def lab_user(user):
    """Their programs print the GPUs that they can see, and the lease that they run under."""
    for name in ("python", "torchrun"):
        install(user, name, 'echo "GPUs: [$CUDA_VISIBLE_DEVICES]"; berth leases --json >lease.json')
    return user


def last_lease(user):
    (lease,) = json.loads((user.home / "lease.json").read_text())["leases"]
    return lease


def test_a_command_runs_on_one_gpu_under_a_lease(lab_user):
    assert follow(lab_user, SHARING, "Share a lab machine") == "GPUs: [0]\n"
    part = {"id": uuid(1), "promised_bytes": 10 * GIB}
    assert_has(last_lease(lab_user), {"label": "baseline", "devices": [part]})


def test_holders_and_waiters_are_shown(lab_user, jobs):
    jobs.hold("--count=2", "--label=first-in-line")
    jobs.queue("--label=next-in-line")
    printed = follow(lab_user, SHARING, "See who holds a GPU")
    assert printed.count("first-in-line") >= 2 and printed.count("next-in-line") >= 2


def test_each_kind_of_reservation(lab_user):
    seen = []
    for line in script(SHARING, "Choose what to reserve").splitlines():
        printed = manual.run(lab_user.berth, line).stdout
        parts = last_lease(lab_user)["devices"]
        sizes = ["whole" if each["exclusive"] else each["promised_bytes"] for each in parts]
        seen.append((printed.strip(), sizes))
    assert seen == [
        ("GPUs: [0]", ["whole"]),
        ("GPUs: [0]", ["whole"]),  # it has not been measured yet
        ("GPUs: [0]", [4 * GIB]),
        ("GPUs: []", [GIB]),
        ("GPUs: [0,1]", ["whole", "whole"]),
    ]


@pytest.mark.usefixtures("host_pids")
def test_a_job_over_its_limit_is_stopped(user):
    install(user, "python", f"exec {GPU_JOB} 11000 100")
    result = manual.run(user.berth, script(SHARING, "Set limits"), status=None)
    assert result.returncode != 0 and "10 GiB" in result.stderr


def test_the_command_inside_a_container(lab_user):
    """Docker needs a daemon, so a stand-in runs the words after IMAGE on this machine."""
    install(lab_user, "docker", 'until [ "$1" = IMAGE ]; do shift; done; shift; exec "$@"')
    assert follow(lab_user, SHARING, "Set up containers") == "GPUs: [0]\n"


def assert_demo_ran(printed):
    expected = [f"seed {seed}, lr {lr}" for seed in "123" for lr in ("1e-3", "3e-4")]
    assert re.findall(r"^seed \d, lr .*", printed, re.M) == expected


def test_the_first_sweep_needs_no_gpu(berth, tmp_path):
    user = Submitter(berth, tmp_path)
    try:
        assert_demo_ran(follow(user, JOBS, "Run a sweep"))
        assert {tuple(job["device_names"]) for job in user.jobs()} == {("cpu",)}
    finally:
        user.lose_power()


@pytest.mark.usefixtures("host_pids")
def test_a_sweep_is_sized_and_watched(user):
    install(user, "python", f'echo "running $*"; exec {GPU_JOB} 4096 measured')
    assert_demo_ran(follow(user, JOBS, "Run a sweep"))
    follow(user, JOBS, "Let berth size the jobs")
    assert "\nrunning train.py --seed 3\n" in follow(user, JOBS, "Watch the jobs")
    reserved = [job["reserved_vram_bytes"] for job in user.jobs("seeds")]
    assert (reserved[0], reserved[-1]) == (24 * GIB, 4608 * MIB)


def test_the_report_runs_after_the_sweep_and_its_retries(user):
    fail_once = '[ -e "tried-$3" ] || [ "$1" = report.py ] || { touch "tried-$3"; exit 1; }'
    install(user, "python", f'{fail_once}\necho "$1" >>finished')
    follow(user, JOBS, "Chain jobs")
    assert [job["attempts"] for job in user.wait("1", "2")] == [2] * 6 + [1]
    assert (user.home / "finished").read_text().split() == ["train.py"] * 6 + ["report.py"]


def test_a_sweep_is_cancelled_and_retried(user):
    install(user, "python", "echo started; until [ -e go ]; do sleep 0.02; done")
    follow(user, JOBS, "Chain jobs")
    user.first_line("1.1")
    follow(user, JOBS, "Cancel, retry and clean up")
    user.go()
    assert user.wait("long")[0]["attempts"] == 2
    assert user.states("2") == ["cancelled"]


@pytest.fixture
def cluster_user(user):
    """Their `berth` gives the servers a minute, since the tests may share a busy machine."""
    install(user, "berth", f'verb=$1; shift; exec {user.berth.program} "$verb" --timeout=60 "$@"')
    return user


def assert_seeds_ran(user, count):
    """Returns the jobs."""
    jobs = user.wait("1")
    assert [user.logs(job["id"]) for job in jobs] == [f"seed {n + 1}\n" for n in range(count)]
    return jobs


@pytest.mark.servers
def test_slurm(cluster_user, slurm_cluster, tmp_path):
    slurm_cluster.install_clients(tmp_path / "bin")
    assert "\nseed 3\n" in follow(cluster_user, CLUSTERS, "Go to a cluster")
    assert {job["url"] for job in assert_seeds_ran(cluster_user, 3)} == {"slurm:"}

    install(cluster_user, "hostname", 'echo "ran on $SLURMD_NODENAME"')
    printed = follow(cluster_user, CLUSTERS, "Slurm")
    assert re.search(r"^n1/\S+ +.*a100", printed, re.M | re.I)
    assert re.search(r"^ran on n\d$", printed, re.M)
    wait_until(lambda: not slurm_cluster.run("squeue", "-h"), "the queue to empty")


@pytest.mark.servers
def test_kubernetes(cluster_user, pod_cluster):
    manual.run(cluster_user.berth, script(CLUSTERS, "Kubernetes").replace("IMAGE", IMAGE))
    assert {job["url"] for job in assert_seeds_ran(cluster_user, 3)} == {"kubernetes:"}
    cluster_user.run("clean")


@pytest.mark.servers
def test_ssh_machines(cluster_user, tool, build, tmp_path):
    with contextlib.ExitStack() as stack:
        boxes = {}
        for name, cards in {"ada": 2, "bo": 1}.items():
            box = stack.enter_context(Sandbox(tmp_path / name, name))
            boxes[name] = start_ssh_node(box, tool, build, cluster_user, cards)
        route_ssh(cluster_user, boxes)
        follow(cluster_user, CLUSTERS, "SSH machines")
        urls = sorted(job["url"] for job in assert_seeds_ran(cluster_user, 6))
    assert urls == ["ssh://ada"] * 4 + ["ssh://bo"] * 2


def test_the_example_config_file_is_valid(berth, tmp_path):
    """An unknown name makes berth read the file, and fail before it contacts any node."""
    (config,) = manual.blocks("docs/fleet.md", "toml")
    write_tree(tmp_path, {".config/berth/config.toml": config})
    assert "'box'" in berth.run("list", "--node=bax", status=2).stderr


def test_a_capture_is_recorded_and_replayed(user):
    (commands,) = manual.blocks("docs/doctor.md", "sh", "Captures")
    assert "RTX 4090" in manual.run(user.berth, commands).stdout
    assert (user.home / "my-machine.tar.gz").exists()
