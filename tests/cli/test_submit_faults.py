"""Submitted jobs through kills, reboots and full disks, and between two users."""

import collections
import contextlib
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

from cli.harness import (
    ALICE,
    BOB,
    REPOSITORY,
    Berth,
    assert_has,
    is_alive,
    wait_until,
    write_program,
)
from cli.submitting import Submitter, children_of, send


@pytest.fixture
def alice_and_bob(berth, two_users):
    users = [Submitter(berth, two_users / str(account), account) for account in (ALICE, BOB)]
    for each in users:
        each.home.mkdir()
        os.chown(each.home, each.account, -1)
    yield users
    for each in users:
        each.lose_power()


@pytest.mark.threads
def test_jobs_go_on_and_are_recorded_after_the_runner_is_killed(user):
    user.submit("--count=2", "--each=n=1..8")
    pid = user.first_line("1.1")
    send(user.processes("__runner"), signal.SIGKILL)
    assert is_alive(pid)
    user.go()
    wait_until(lambda: len(list(user.store.glob("logs/1/*"))) == 8, "the jobs, unattended")
    assert [job["attempts"] for job in user.wait()] == [1] * 8


def test_a_job_whose_worker_is_killed_keeps_its_lease_and_can_be_cancelled(user):
    user.submit("--each=n=1..2")
    pids = [user.first_line(name) for name in ("1.1", "1.2")]
    send(user.processes("__worker"), signal.SIGKILL)
    user.submit("--count=2", command=["true"])
    user.run("cancel", "1.1")
    assert [is_alive(pid) for pid in pids] == [False, True]
    assert user.states("1", "2") == ["cancelled", "running", "waiting"]
    user.go()
    user.wait("2")
    assert_has(user.wait("1.2", status=1), [{"state": "lost", "attempts": 1}])


def test_a_time_limit_holds_after_the_worker_is_killed(user):
    user.submit("--time-limit=3s")
    pid = user.first_line("1")
    send(user.processes("__worker"), signal.SIGKILL)
    wait_until(lambda: not is_alive(pid), "the job to be ended")


def test_after_a_reboot_the_next_command_resumes_the_jobs(user):
    user.submit("--count=2", "--each=n=1..3")
    user.first_line("1.1")
    user.lose_power()
    shutil.rmtree(user.berth.environment["BERTH_STATE_DIR"])
    user.go()
    assert user.states()[0] == "lost"
    assert [job["state"] for job in user.wait(status=1)] == ["lost", "succeeded", "succeeded"]
    user.run("retry", "1")
    assert [job["attempts"] for job in user.wait()] == [2, 1, 1]


def test_a_shutdown_loses_the_running_job_and_no_waiting_one(user):
    user.submit("--count=2", "--each=n=1..3", "--retries=5")
    pid = user.first_line("1.1")
    send(list(user.all_processes()), signal.SIGTERM)
    wait_until(lambda: not is_alive(pid), "the job to end")
    user.go()
    assert [job["state"] for job in user.wait(status=1)] == ["lost", "succeeded", "succeeded"]


def test_submissions_at_one_moment_make_one_store_and_one_runner(user):
    submits = [user.start("submit", "--vram=1GiB", "--", "true") for _ in range(20)]
    printed = [each.communicate() for each in submits]
    assert sorted(int(output) for output, _ in printed) == list(range(1, 21)), printed
    assert len(user.processes("__runner")) <= 1
    assert len(user.wait(*range(1, 21))) == 20


def test_a_removed_folder_fails_its_jobs_and_no_others(user):
    (user.home / "gone").mkdir()
    user.submit("--count=2")
    user.submit("--after=1", "--each=n=1..9", command=["true"], folder=user.home / "gone")
    user.submit("--after=1", command=["true"])
    (user.home / "gone").rmdir()
    user.go()
    user.wait("3")
    for job in user.wait("2", status=1):
        assert "cannot enter" in job["reason"]


def test_jobs_wait_out_a_broken_driver(user, drivers):
    working = (drivers.folder / "scenario").read_text()
    user.submit("--accelerator=none")
    user.submit("--after=1", "--vram=1GiB", command=["true"])
    drivers.install(parts=["nvml"], init=18)
    user.go()
    wait_until(lambda: "no device meets" in user.jobs("2")[0]["reason"], "the reason")
    assert user.states("2") == ["waiting"]
    (drivers.folder / "scenario").write_text(working)
    user.wait("2")


def in_namespace(user, setup):
    """A shell in a world of its own, and the command as it runs there."""
    unshare = ["unshare", "--map-root-user", "--mount", "--uts"]
    if subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("this system does not allow user namespaces")
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    world = subprocess.Popen([*unshare, "sh", "-c", f"{setup} && echo; cat"], **pipes)
    assert world.stdout.readline() == b"\n"
    enter = f"nsenter -t {world.pid} --user --mount --uts --preserve-credentials --wd=/"
    script = f'#!/bin/sh\nexec {enter} env -C "$PWD" {user.berth.program} "$@"'
    program = write_program(user.home / "entered-berth", script)
    return world, Submitter(Berth(program, user.berth.environment), user.home)


def test_machines_that_share_a_home_keep_their_own_jobs(user):
    world, elsewhere = in_namespace(user, "hostname another-machine")
    with world:
        user.submit()
        user.first_line("1")
        assert elsewhere.jobs() == []
        assert elsewhere.submit("--accelerator=none", command=["true"]) == "1"
        assert_has(elsewhere.wait(), [{"node": "another-machine"}])
        assert user.states() == ["running"]


def test_a_full_disk_refuses_new_jobs_and_loses_no_result(user):
    (user.home / ".local").mkdir()
    world, cramped = in_namespace(user, f"mount -t tmpfs -o size=2m none {user.home}/.local")
    with world:
        cramped.submit("--count=2", "--each=n=1..3")
        pid = cramped.first_line("1.1")
        filler = Path(f"/proc/{world.pid}/root{user.home}/.local/filler")
        with contextlib.suppress(OSError):
            filler.write_bytes(bytes(4 << 20))
        refused = cramped.run("submit", "--each=n=1..999", "--", "true", status=3)
        assert refused.stdout == ""
        assert "full" in refused.stderr
        user.go()
        wait_until(lambda: not is_alive(pid), "the job to end")
        assert len(cramped.jobs()) == 3
        filler.unlink()
        assert [(job["id"], job["attempts"]) for job in cramped.wait()] == [
            (f"1.{number}", 1) for number in (1, 2, 3)
        ]


def test_clean_makes_room_on_a_full_disk_while_nothing_runs(user):
    (user.home / ".local").mkdir()
    world, cramped = in_namespace(user, f"mount -t tmpfs -o size=2m none {user.home}/.local")
    with world:
        cramped.submit(command=["head", "-c", "500000", "/dev/zero"])
        cramped.wait()
        wait_until(lambda: not list(user.all_processes()), "the runner to exit")
        with contextlib.suppress(OSError):
            Path(f"/proc/{world.pid}/root{user.home}/.local/filler").write_bytes(bytes(4 << 20))
        assert cramped.states() == ["succeeded"]
        cramped.run("clean")
        cramped.wait(cramped.submit(command=["true"]))


@pytest.mark.parametrize("damage", ["later version", "not a database"])
def test_a_store_that_cannot_be_read_is_named_and_left_alone(user, damage):
    user.run("wait")
    file = user.store / "jobs.db"
    if damage == "later version":
        with contextlib.closing(sqlite3.connect(file)) as database:
            database.execute("PRAGMA user_version = 99")
    else:
        file.write_bytes(b"something else" * 1000)
    before = file.read_bytes()
    for arguments in ["jobs"], ["submit", "--", "true"], ["clean"]:
        said = user.run(*arguments, status=2 if damage == "later version" else 3).stderr
        assert "jobs.db" in said
    assert file.read_bytes() == before


def test_each_user_runs_and_sees_only_their_own_jobs(alice_and_bob):
    alice, bob = alice_and_bob
    for each in alice, bob:
        assert each.submit(command=["id", "-u"]) == "1"
        each.wait()
        assert each.logs("1") == f"{each.account}\n"
    for file in alice.store / "jobs.db", alice.store / "logs/1/1.log":
        assert subprocess.run(["cat", file], user=BOB, capture_output=True).returncode != 0


def test_a_long_sweep_takes_turns_with_another_users(alice_and_bob, two_users):
    journal = two_users / "journal"
    journal.touch()
    journal.chmod(0o666)
    note = f"id -u >> {journal}; until [ -e {two_users}/go ]; do sleep 0.02; done; sleep 0.15"
    for each in alice_and_bob:
        each.submit("--count=2", "--each=n=1..12", command=["sh", "-c", note])
    alice = alice_and_bob[0]
    wait_until(lambda: len(alice.json("leases")["leases"]) == 9, "both users to queue")
    (two_users / "go").touch()
    for each in alice_and_bob:
        each.wait()
    first_half = collections.Counter(journal.read_text().split()[:12])
    assert min(first_half[str(ALICE)], first_half[str(BOB)]) >= 5


# The shell's own commands alone, so that a kill leaves nothing behind. The cards have 24 GiB.
JOURNALLED = """
echo "start $1 $BERTH_JOB $$ $CUDA_VISIBLE_DEVICES $2" >> "$0"
until [ -e "$0.open" ]; do /bin/sleep 0.05; done
i=0; while [ $i -lt 300 ]; do i=$((i + 1)); done
echo "end $1 $BERTH_JOB $$" >> "$0"
"""


def kill_one(kind, chance, users, journal, killed):
    """Returns whether it found a process of that kind."""
    victim = chance.choice(users)
    workers = victim.processes("__worker")
    jobs = [child for worker in workers for child in children_of(worker)]
    pids = {"runner": victim.processes("__runner"), "worker": workers, "job": jobs}[kind]
    if not pids:
        return False
    pid = chance.choice(pids)
    if kind == "job":
        # Stopped first, so that the journal has its end before the card is free.
        send([pid], signal.SIGSTOP)
        with journal.open("a") as file:
            file.write(f"killed - - {pid}\n")
    send([pid], signal.SIGKILL)
    killed[kind] += 1
    return True


def read_journal(journal):
    """The starts and ends of each job. It asserts that no card ever held more than it has."""
    starts, ends = collections.Counter(), collections.Counter()
    running, gone = {}, set()
    for line in journal.read_text().splitlines():
        event, account, job, pid, *lease = line.split()
        if event == "start":
            starts[account, job] += 1
            if pid not in gone:
                running[pid] = (lease[0], int(lease[1]))
            assert sum(size for card, size in running.values() if card == lease[0]) <= 24, line
        else:
            ends[account, job] += 1
            running.pop(pid, None)
            gone = {pid} if event == "killed" else gone
    return starts, ends


@pytest.mark.slow
def test_thousands_of_jobs_with_random_kills(alice_and_bob, two_users, build):
    chance = random.Random(20261230)
    # A process with a sanitizer takes ten times as long to start.
    sweep = 40 if build.name == "sanitize" else 250
    journal = two_users / "journal"
    journal.touch()
    journal.chmod(0o666)
    for size in 5, 7, 11, 23:
        for each in alice_and_bob:
            command = ["sh", "-c", JOURNALLED, journal, each.account, size]
            flags = [f"--vram={size}GiB", f"--each=n=1..{sweep}", "--retries=1"]
            each.submit(*flags, command=command)

    killed = collections.Counter()
    waits = [each.start("wait", 1, 2, 3, 4) for each in alice_and_bob]

    def is_done():
        return all(wait.poll() is not None for wait in waits)

    def kill(kind):
        return kill_one(kind, chance, alice_and_bob, journal, killed)

    # The first jobs wait for one kill of each kind, so that none is missed on a busy machine.
    for kind in "job", "worker", "runner":
        wait_until(lambda kind=kind: kill(kind), f"a {kind} to kill")
    (two_users / "journal.open").touch()

    # Kills keep pace with the jobs. At a fixed rate they would starve a slow machine.
    while not is_done():
        kill(chance.choice(["runner", "worker", "job", "job"]))
        size = journal.stat().st_size
        wait_until(lambda size=size: is_done() or journal.stat().st_size > size, "another job")
        time.sleep(chance.uniform(0, 0.02))
    for wait in waits:
        wait.communicate()

    starts, ends = read_journal(journal)
    states = collections.Counter()
    for each in alice_and_bob:
        for job in each.jobs("--all"):
            key = (str(each.account), job["id"])
            states[job["state"]] += 1
            assert starts[key] <= job["attempts"] <= 2, job
            if job["state"] == "succeeded" and job["attempts"] == 1:
                assert starts[key] == ends[key] == 1, job
            assert ends[key] >= 1 or job["state"] != "succeeded", job
    assert states.total() == 8 * sweep
    assert states.keys() <= {"succeeded", "failed", "lost"}
    assert states["lost"] <= killed["worker"]
    assert 2 * states["failed"] <= killed["job"]


def test_a_store_of_version_1_opens_whole_and_its_jobs_go_on(user):
    store = user.home / ".local/state/berth" / os.uname().nodename
    store.mkdir(parents=True)
    file = shutil.copy(REPOSITORY / "tests/stores/jobs-1.db", store / "jobs.db")
    variables = "".join(f"{name}={value}\0" for name, value in user.environment.items())
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE submissions SET variables = ?", [variables])
    failed = {"state": "failed", "exit_status": 3, "last_line": "last words", "url": None}
    assert_has(user.jobs("sweep"), [{"state": "succeeded", "parameters": {"n": "0"}}, failed])
    user.run("cancel", "2.3")
    states = [job["state"] for job in user.wait("2", "3", status=1)]
    assert states == ["lost", "succeeded", "cancelled", "cancelled"]
    assert user.logs("2.2") == "job 2\n" and user.submit(command=["true"]) == "4"
