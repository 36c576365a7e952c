"""The queue loses no job, whatever the drivers, the store and the other jobs do."""

import contextlib
import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from cli.harness import GIB, http_server, is_alive, wait_until
from cli.nvidia import uuid
from cli.test_lease_store import live_file
from cli.test_leases import card, granted, refused

TRUE = ["/bin/true"]
NVML = {"parts": ["nvml"]}


@pytest.fixture
def store(berth):
    return Path(berth.environment["BERTH_STATE_DIR"])


def probe_begins(drivers):
    before = len(drivers.calls("nvml_init"))
    wait_until(lambda: len(drivers.calls("nvml_init")) > before, "a probe")


def statuses(jobs):
    return [job.process.wait(timeout=120) for job in jobs]


@pytest.mark.threads
def test_a_sweep_gets_one_card_a_job(jobs, drivers):
    drivers.install(*(card(bus, total=80 * GIB) for bus in range(1, 9)))
    sweep = [jobs.start("--vram=10GiB") for _ in range(8)]
    assert sorted(job.started().visible for job in sweep) == list("01234567")
    for job in sweep:
        job.end()


def test_jobs_that_start_together_share_their_probes_and_outlast_a_busy_driver(
    jobs, drivers, store
):
    drivers.install(card(1), card(2), nvml_init_ms=400, serial=1, **NVML)
    sweep = [jobs.start("--vram=1GiB", command=TRUE) for _ in range(24)]
    assert statuses(sweep) == [0] * 24
    assert len(drivers.calls("nvml_init")) <= 12
    assert not list(store.iterdir())


def test_no_job_starts_on_a_probe_from_before_the_job_ahead_ended(jobs, drivers):
    drivers.install(card(1), nvml_init_ms=700, **NVML)
    holder, large, small = jobs.hold(), jobs.queue("--vram=20GiB"), jobs.queue("--vram=8GiB")
    probe_begins(drivers)
    drivers.install(card(1, used=10 * GIB), **NVML)
    holder.end()
    small.started()
    assert not large.has_started()


@pytest.mark.parametrize("fault", ["hang", "crash", 999])
def test_a_job_that_may_wait_outlasts_a_driver_that_fails_at_first(jobs, drivers, fault):
    drivers.install(card(1), nvml_init=fault, **NVML)
    job = jobs.queue("--vram=1GiB", timeout=0.5)
    assert "nvml" in job.said.lower()
    drivers.install(card(1), **NVML)
    assert job.started().visible == "0"


def test_a_waiter_neither_fails_nor_takes_the_cpu_while_its_driver_is_broken(jobs, drivers):
    drivers.install(card(1), **NVML)
    holder, waiter = jobs.hold(), jobs.queue()
    drivers.install(card(1), nvml_init=999, **NVML)
    holder.end()
    for _ in range(3):
        probe_begins(drivers)
    assert waiter.process.poll() is None
    assert not waiter.has_started()
    drivers.install(card(1), **NVML)
    assert waiter.started().visible == "0"


def test_a_job_that_names_no_gpu_still_gives_a_failing_driver_time(jobs, drivers):
    drivers.install(card(1), nvml_init=999, **NVML)
    job = jobs.queue()
    drivers.install(card(1), **NVML)
    assert job.started().visible == "0"


def test_waiters_whose_own_driver_fails_hold_up_no_others(jobs, drivers, tmp_path):
    drivers.install(card(1), **NVML)
    theirs = shutil.copy(drivers.folder / "scenario", tmp_path / "theirs")
    holder = jobs.hold()
    for _ in range(6):
        jobs.queue(STAND_IN_SCENARIO=str(theirs), timeout=59)
    healthy = jobs.queue()
    theirs.write_text("nvml_init=999\n")
    holder.end()
    healthy.started()


def test_a_waiter_keeps_its_overtakes_when_a_card_appears(berth, jobs, drivers):
    small = card(2, total=2 * GIB)
    drivers.install(card(1), **NVML)
    holder, large = jobs.hold("--vram=10GiB"), jobs.queue("--vram=20GiB")
    for _ in range(8):
        granted(berth, "--vram=4GiB")
    later = jobs.queue("--vram=4GiB")
    before = jobs.leases()[1]["id"]
    drivers.install(card(1), small, card(3, used=23 * GIB), **NVML)
    wait_until(lambda: before not in [each["id"] for each in jobs.leases()], "a new demand")
    assert "is reserved for an earlier job" in refused(berth, "--vram=4GiB")
    assert not later.has_started()
    holder.end()
    large.started()


def test_a_job_starts_behind_many_that_wait_for_its_own_memory(jobs, drivers, host_pids):
    drivers.install(card(1, used=20 * GIB, processes=f"{os.getpid()} {20 * GIB}"), **NVML)
    for _ in range(9):
        jobs.queue("--vram=20GiB")
    jobs.hold("--vram=20GiB", "--adopt", os.getpid())


def test_a_waiter_takes_a_card_that_was_broken_when_it_came(jobs, drivers):
    drivers.install(card(1, handle=999), card(2), **NVML)
    jobs.hold()
    waiter = jobs.queue()
    drivers.install(card(1), card(2), **NVML)
    assert waiter.started().visible == "0"


def test_a_waiters_short_timeout_holds_up_neither_itself_nor_others(jobs, drivers):
    drivers.install(card(1), card(2), **NVML)
    holder, hasty, patient = jobs.hold("--count=2"), jobs.queue(timeout=0.5), jobs.queue()
    drivers.install(card(1), card(2), nvml_init_ms=700, **NVML)
    holder.end()
    assert {patient.started().visible, hasty.started().visible} == {"0", "1"}


def test_a_job_waits_only_for_the_sources_that_it_depends_on(berth, jobs, drivers):
    class Asked(dict):
        def get(self, path, default):
            return self.setdefault(path, default)

    drivers.install(card(1), **NVML)
    asked = Asked()
    with http_server(asked) as ollama:
        berth.run("run", "--", *TRUE, OLLAMA_HOST=ollama)
        assert not asked
        berth.run("run", "--runtime=ollama", "--", *TRUE, OLLAMA_HOST=ollama, status=125)
        assert asked

    drivers.install(card(1), nvml_init="hang", **NVML)
    shows_mask = ["/bin/sh", "-c", 'echo "$$ <${CUDA_VISIBLE_DEVICES-unset}>"']
    job = jobs.hold("--accelerator=none", "--ram=1MiB", timeout=600, command=shows_mask)
    assert job.visible == "<>"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signalled_waiters_leave_nothing_behind(jobs, drivers, store, ending):
    drivers.install(card(1), **NVML)
    jobs.hold()
    (record,) = store.iterdir()
    waiters = [jobs.queue() for _ in range(5)]
    for job in waiters:
        job.process.send_signal(ending)
    assert statuses(waiters) == [-ending] * 5
    assert list(store.iterdir()) == [record]


@pytest.mark.threads
def test_the_next_job_starts_when_all_before_it_are_killed(jobs, drivers):
    drivers.install(card(1), **NVML)
    *ahead, last = [jobs.hold(), *(jobs.queue() for _ in range(12))]
    for job in reversed(ahead):
        os.killpg(job.pid, signal.SIGKILL)
    last.started().end()


@pytest.mark.threads
def test_holders_and_waiters_survive_the_store_being_emptied(berth, jobs, drivers, store):
    drivers.install(card(1), **NVML)
    line = [jobs.hold("--label=0"), *(jobs.queue("--label", number) for number in (1, 2, 3))]
    subprocess.run(["rm", "-rf", store], check=False)
    wait_until(lambda: [each["label"] for each in jobs.leases()] == list("0123"), "their return")
    refused(berth, "--vram=1GiB")
    for place, job in enumerate(line):
        job.started()
        assert not any(later.has_started() for later in line[place + 1 :])
        job.end()


def test_a_holder_whose_record_is_removed_keeps_its_gpu(jobs, drivers, store):
    drivers.install(card(1), **NVML)
    holder = jobs.hold()
    (record,) = store.iterdir()
    waiter = jobs.queue()
    record.unlink()
    wait_until(record.exists, "the record's return")
    assert not waiter.has_started()
    holder.end()
    waiter.started()


def test_only_the_arrival_past_the_limit_is_refused(berth, jobs, drivers, store):
    drivers.install(card(1), **NVML)
    holder, waiter = jobs.hold(), jobs.queue()
    content = (store / f"berth-lease-{jobs.leases()[1]['id']}").read_bytes()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with contextlib.ExitStack() as stack:
        for number in range(4094):
            stack.enter_context(live_file(store / f"berth-lease-ffffffff{number:04x}", content))
        said = berth.run("run", "--timeout=60", "--", *TRUE, status=125).stderr
        assert "already has 4096 holders and waiters" in said
        holder.end()
        waiter.started()


def test_a_store_that_dead_records_have_filled_sweeps_itself(berth):
    script = (
        "mkdir $S; mount -t tmpfs -o size=16k none $S; cd $S;"
        "for id in 1 2 3 4; do echo dead > berth-lease-00000000000$id; done;"
        "$B run --ram 1MiB -- true && ls"
    )
    if subprocess.run(["unshare", "-rm", "true"]).returncode != 0:
        pytest.skip("this system does not allow user namespaces")
    variables = {"S": berth.environment["BERTH_STATE_DIR"], "B": berth.program, "PATH": os.defpath}
    assert berth.run("-rm", "sh", "-c", script, program="unshare", **variables).stdout == ""


def test_a_dry_run_heeds_the_queue(berth, jobs, drivers):
    drivers.install(card(1))
    jobs.hold("--vram=10GiB")
    jobs.queue("--vram=20GiB")
    for _ in range(8):
        granted(berth, "--dry-run", "--vram=8GiB")
        granted(berth, "--vram=8GiB")
    assert "earlier jobs come first" in refused(berth, "--dry-run", "--vram=8GiB")


@pytest.mark.parametrize("child", ["/bin/sleep 100", "/usr/bin/setsid /bin/sleep 100"])
def test_a_signal_ends_the_commands_whole_tree_before_the_lease(jobs, drivers, child):
    drivers.install(card(1), **NVML)
    wrapper = jobs.hold(command=["/bin/sh", "-c", f"{child} & echo $!; wait"])
    checks = f"kill -0 {wrapper.command_pid} 2>/dev/null && echo 0 alive || echo 0 gone"
    following = jobs.queue(command=["/bin/sh", "-c", checks])
    wrapper.process.terminate()
    assert wrapper.process.wait(timeout=60) == -signal.SIGTERM
    assert not is_alive(wrapper.command_pid)
    assert following.started().visible == "gone"


def test_lines_do_not_tear_when_jobs_start_together(berth, jobs, drivers, tmp_path):
    drivers.install(card(1), **NVML)
    jobs.hold()
    with (tmp_path / "errors").open("a") as errors:
        command = [berth.program, "run", "--timeout=60", "--wait=1ms", "--", *TRUE]
        crowd = [subprocess.Popen(command, env=berth.environment, stderr=errors) for _ in range(30)]
    assert [job.wait(timeout=120) for job in crowd] == [125] * 30
    lines = (tmp_path / "errors").read_text().splitlines()
    assert sum(line.startswith("berth: waiting: no GPU is free") for line in lines) == 30
    assert sum(line.startswith("berth: error: after") for line in lines) == 30


def test_a_whole_lease_takes_no_full_card_though_no_process_is_listed(berth, drivers):
    drivers.install(card(1, used=22 * GIB), card(2, used=2 * GIB))
    assert "CUDA_VISIBLE_DEVICES=1 " in berth.run("run", "--dry-run", "--", "x").stdout
    assert "cuda:0 (NVIDIA GeForce RTX 4090): is busy: 22 GiB" in refused(berth, "--only", uuid(1))


@pytest.mark.parametrize(
    ("version", "module", "used"),
    [
        ("580.65.06", "Open Kernel Module", 6 * GIB),
        ("580.65.06", "Kernel Module", None),
        ("550.54.14", "Open Kernel Module", None),
        ("535.104.05", "Open Kernel Module", None),
    ],
)
def test_use_is_attributed_in_a_container_where_the_driver_allows(
    berth, drivers, version, module, used
):
    contained = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*contained, "true"]).returncode != 0:
        pytest.skip("this system does not allow user and PID namespaces")
    # berth itself is process 1 there.
    drivers.install(card(1, used=6 * GIB, processes=f"1 {6 * GIB}"), version=version, **NVML)
    script = (
        "mount -t tmpfs none /proc/driver; mkdir /proc/driver/nvidia;"
        f"echo 'NVRM version: NVIDIA UNIX {module} {version}' > /proc/driver/nvidia/version;"
        f"exec {berth.program} run --vram=10GiB -- {berth.program} leases --json"
    )
    printed = berth.run(*contained[1:], "sh", "-c", script, program="unshare", PATH=os.defpath)
    assert json.loads(printed.stdout)["leases"][0]["devices"][0]["used_bytes"] == used


def test_a_lease_adopts_any_number_of_processes_in_turn(python):
    code = """
        import subprocess
        with berth.reserve(ram="1MiB") as lease:
            for _ in range(700):
                with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE) as child:
                    lease.adopt(child.pid)
            print(berth.discover().leases[0].id == lease.id)
    """
    assert python.script(code) == "True\n"


@pytest.mark.servers
def test_the_released_program_shares_the_store_and_the_queue(berth, jobs, drivers, tools):
    released = tools / "berth-0.1.0/bin/berth"
    if not released.exists():
        pytest.skip("./dev test --all builds release 0.1.0 where the clone has its commit")
    drivers.install(card(1), **NVML)
    programs = [None, released, released, None, None, released, None]
    line = [jobs.hold("--vram=20GiB", "--label=0", program=released)]
    for number, program in enumerate(programs, 1):
        line.append(jobs.queue("--vram=20GiB", "--label", number, program=program))
    for program in released, berth.program:
        listed = json.loads(berth.run("leases", "--json", program=program).stdout)["leases"]
        assert [lease["label"] for lease in listed] == list("01234567")
    for place, job in enumerate(line):
        job.started()
        assert not any(later.has_started() for later in line[place + 1 :])
        job.end()

    script = "set -C; echo > $HOME/turn || exit; /bin/sleep 0.02; /bin/rm $HOME/turn"
    command = ["/bin/sh", "-c", script]
    crowd = [jobs.start(command=command, program=each) for each in programs * 6]
    assert statuses(crowd) == [0] * len(crowd)
