"""The store between users who do not trust each other, in trouble, and under stress."""

import contextlib
import fcntl
import os
import random
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from cli.harness import ALICE, BOB, GIB, Berth, diagnostic, wait_until


@pytest.fixture
def store(berth):
    folder = Path(berth.environment["BERTH_STATE_DIR"])
    folder.mkdir()
    folder.chmod(0o1777)
    return folder


@contextlib.contextmanager
def live_file(path, content):
    """A file that is locked as a holder locks its record."""
    with path.open("wb") as file:
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0))
        file.write(content)
        file.flush()
        path.chmod(0o644)
        yield


def test_users_take_turns(two_users, jobs):
    def queue(user, label):
        return jobs.queue("--count=2", "--label", label, user=user, USER=label[0])

    holder = jobs.hold("--count=2", user=ALICE, USER="a")
    a1, a2, a3 = (queue(ALICE, f"a{number}") for number in (1, 2, 3))
    b1, b2 = (queue(BOB, f"b{number}") for number in (1, 2))
    assert {lease["user"] for lease in jobs.leases()} == {f"a ({ALICE})", f"b ({BOB})"}
    line = [holder, a1, b1, a2, b2, a3]
    for place, job in enumerate(line):
        job.started()
        assert not any(later.has_started() for later in line[place + 1 :])
        job.end()


def test_a_user_can_neither_alter_nor_keep_anothers_lease(two_users, jobs):
    job = jobs.hold("--count=2", user=ALICE)
    (record,) = two_users.glob("berth-lease-*")
    for attempt in [f"rm -f {record}", f"echo >> {record}", f"mv {record} {record}x"]:
        assert subprocess.run(["/bin/sh", "-c", attempt], user=BOB, capture_output=True).returncode
    (lease,) = jobs.leases()
    assert jobs.start(user=BOB, BERTH_LEASE=lease["id"]).process.wait(timeout=60) == 125

    # A reader can take these two locks, and neither passes for the owner's.
    with record.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        os.killpg(job.pid, signal.SIGKILL)
        wait_until(lambda: jobs.leases() == [], "the lease to end")
        fcntl.lockf(file, fcntl.LOCK_SH)
        jobs.hold("--count=2", user=BOB)


def test_an_earlier_batch_does_not_count_against_its_user(two_users, jobs):
    line = [jobs.hold("--count=2", user=ALICE), *(jobs.queue(user=ALICE) for _ in range(3))]
    line[0].end()
    for job in line[1:3]:
        job.started().end()
    line[3].started()
    for label in ["b1", "b2", "b3", "a"]:
        jobs.queue("--count=2", "--label", label, user=ALICE if label == "a" else BOB)
    assert [lease["label"] for lease in jobs.leases()] == [None, "b1", "b2", "a", "b3"]


def test_a_store_that_cannot_be_read_is_not_taken_for_empty(two_users, jobs):
    (two_users / "closed").mkdir(mode=0o700)
    check = [jobs.berth.program, "check", "--vram=1GiB"]
    variables = jobs.berth.environment | {"BERTH_STATE_DIR": str(two_users / "closed")}
    result = subprocess.run(check, env=variables, user=BOB, capture_output=True, text=True)
    assert result.returncode == 3
    assert "Permission denied" in result.stderr


def test_links_and_pipes_in_the_store_are_left_alone(berth, jobs, store, tmp_path):
    victim = tmp_path / "victim"
    os.mkfifo(victim)
    reader = os.open(victim, os.O_RDONLY | os.O_NONBLOCK)
    (store / "berth-lease-000000000001").symlink_to(victim)
    os.mkfifo(store / "berth-lease-000000000002")
    (store / "berth-lease-000000000003").mkdir()
    most = berth.cpu()["memory"]["available_bytes"] * 2 // 3
    holder, first, second = (start("--ram", most) for start in (jobs.hold, jobs.queue, jobs.queue))
    (bell,) = store.glob(f"berth-bell-{jobs.leases()[2]['id']}*")
    bell.unlink()
    bell.symlink_to(victim)

    holder.end()
    first.started().end()
    second.started()
    assert os.read(reader, 10) == b""
    os.close(reader)


def test_what_a_reboot_left_is_dead(berth, jobs, store):
    job = jobs.hold("--ram=1MiB")
    (record,) = store.iterdir()
    content = record.read_bytes()
    job.end()
    record.write_bytes(content)
    (store / "berth-lease-00000000000f").write_bytes(b"\xff junk")
    (store / "notes.txt").write_text("not berth's")
    empty = {"leases": [], "gpus": [], "diagnostics": []}
    assert berth.json("leases") == {"schema": 1, "complete": True} | empty
    berth.run("run", "--", "/bin/true")
    assert [file.name for file in store.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    "content", [b"", b"{\n", b'{"format": 2}\n', b"\n" * (1 << 20)], ids=lambda each: len(each)
)
def test_a_live_record_that_cannot_be_read_is_not_lost(berth, store, content):
    record = store / "berth-lease-00000000000f"
    with live_file(record, content):
        listed = berth.json("list")
        assert str(record) in diagnostic(listed, "lease_unreadable")["message"]
        assert listed["devices"][-1]["memory"]["available_bytes"] is None
        refusal = berth.run("run", "--wait=0", "--", "/bin/true", status=125).stderr
        assert "cannot be read" in refusal
        assert record.exists()
    berth.run("run", "--wait=0", "--", "/bin/true")


def test_a_command_that_writes_to_its_record_keeps_its_lease(jobs, store):
    writes = "for fd in /proc/$$/fd/1??; do echo junk >&${fd##*/}; done"
    jobs.hold("--ram=1GiB", command=["/bin/bash", "-c", f"{writes}; echo $$; read -r"])
    (record,) = store.iterdir()
    assert "junk\n" in record.read_text()
    assert jobs.leases()[0]["devices"][0]["promised_bytes"] == GIB


def test_a_folder_that_is_open_to_all_is_reported(berth, jobs, store):
    store.chmod(0o777)
    jobs.hold("--ram=1MiB")
    assert "sticky" in diagnostic(berth.json("leases"), "store_unsafe")["message"]


@pytest.mark.parametrize(
    ("trouble", "words"),
    [("cat /dev/zero > $S/big", "No space left"), ("mount --bind -o remount,ro $S", "Read-only")],
)
def test_a_full_or_read_only_store_loses_no_lease(berth, store, trouble, words):
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode != 0:
        pytest.skip("this system does not allow user namespaces")
    inner = f"{trouble}; env -u BERTH_LEASE $B run -- true; echo status $?; $B leases"
    script = (
        "mkdir $S/all $S/seen; mount -t tmpfs -o size=64k none $S/all; mount --bind $S/all $S/seen;"
        f"BERTH_STATE_DIR=$S/all S=$S/seen $B run --ram 1GiB -- env BERTH_STATE_DIR=$S/seen"
        f" sh -c '{inner}'"
    )
    shell = Berth(shutil.which("unshare"), berth.environment)
    result = shell.run("-rm", "sh", "-c", script, S=store, B=berth.program, PATH=os.defpath)
    assert words in result.stderr.partition("cannot write to the lease store")[2]
    assert "status 125" in result.stdout
    assert "1 GiB" in result.stdout


def peak_use(log, sizes):
    """The most that each card held at once, by the jobs' own records."""
    running, ended, peaks = {}, set(), {}
    for event, number, *cards in map(str.split, log.read_text().splitlines()):
        if event == "end":
            ended.add(number)
            running.pop(number, None)
        elif number not in ended:
            running[number] = cards[0].split(",")
            for card in running[number]:
                now = sum(sizes[int(job)] for job, its in running.items() if card in its)
                peaks[card] = max(peaks.get(card, 0), now)
    return peaks


def test_two_hundred_clients_with_random_kills(berth, build, jobs, two_users):
    clients = 40 if build.name == "sanitize" else 200
    chance = random.Random(20261225)
    log = two_users / "log"
    log.touch()
    log.chmod(0o666)
    sizes, doomed = [], {}
    for number in range(clients):
        size = chance.choice([3, 5, 8, 10, 12, 20, 24])
        flags = [f"--vram={size}GiB"] if size < 24 else []
        flags += ["--count=2"] if chance.random() < 0.1 else []
        script = (
            f"echo start {number} $CUDA_VISIBLE_DEVICES >> {log};"
            f"/bin/sleep {chance.uniform(0.01, 0.1):.2f}; echo end {number} >> {log}"
        )
        jobs.start(*flags, command=["/bin/sh", "-c", script], user=chance.choice([ALICE, BOB]))
        sizes.append(size)
        if chance.random() < 0.25:
            doomed[number] = chance.choice(["at random", "wrapper", "both"])
    killed = set(doomed)

    def kill(number, how):
        job = jobs.all[number]
        if how != "wrapper":
            with log.open("a") as file:
                file.write(f"end {number}\n")
        (os.kill if how == "wrapper" else os.killpg)(job.pid, signal.SIGKILL)

    deadline = time.monotonic() + 600
    while doomed or any(job.process.poll() is None for job in jobs.all):
        assert time.monotonic() < deadline, berth.run("leases").stdout
        records = log.read_text()
        for number, how in list(doomed.items()):
            if jobs.all[number].process.returncode is not None:
                del doomed[number]
            elif f"start {number} " in records or (how == "at random" and chance.random() < 0.01):
                kill(number, doomed.pop(number))
        time.sleep(0.03)

    peaks = peak_use(log, sizes)
    assert set(peaks) == {"0", "1"}
    assert 12 < max(peaks.values()) <= 24
    spared = [number for number in range(clients) if number not in killed]
    assert [jobs.all[number].process.returncode for number in spared] == [0] * len(spared)
    assert all(f"end {number}\n" in log.read_text() for number in spared)
    wait_until(lambda: jobs.leases() == [], "the last orphan to end")
    berth.run("run", "--wait=0", "--count=2", "--", "/bin/true")
    assert not list(two_users.glob("berth-*"))
