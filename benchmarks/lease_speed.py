"""Compares the cost of a lease with a warm `berth list` and with task-spooler."""

import itertools
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from measuring import median_milliseconds, report

# Prints its start and end times. Only builtins are used, so no process start is measured.
STAMPS = ["bash", "-c", "echo $EPOCHREALTIME; read -r -t 0.2; echo $EPOCHREALTIME"]


def most_of_the_memory() -> str:
    available = Path("/proc/meminfo").read_text().partition("MemAvailable:")[2].split()[0]
    return f"--ram={int(available) * 2 // 3}KiB"


def start_waiter(berth: Path, command: list[str]) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    job = subprocess.Popen(
        [berth, "run", "--accelerator=none", most_of_the_memory(), "--", *command],
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env=os.environ | {"LC_ALL": "C"},
    )
    assert job.stderr is not None
    job.stderr.readline()
    return job


def queue_up(berth: Path, count: int) -> list[subprocess.Popen[bytes]]:
    """Starts a lease holder and `count` waiters. Closing the holder's stdin releases its lease."""
    holder = start_waiter(berth, ["sh", "-c", "echo >&2; cat"])
    return [holder, *(start_waiter(berth, STAMPS) for _ in range(count))]


def handover_milliseconds(jobs: list[subprocess.Popen[bytes]], count: int) -> float:
    jobs[0].communicate()
    stamps = []
    for job in jobs[1 : count + 1]:
        job.wait()
        stamps.append([float(word) for word in job.communicate()[0].split()])
    for job in reversed(jobs[count + 1 :]):
        job.terminate()
        job.communicate()
    gaps = [after[0] - before[1] for before, after in itertools.pairwise(stamps)]
    return statistics.median(gaps) * 1000


def processor_seconds(jobs: list[subprocess.Popen[bytes]]) -> float:
    """Returns the jobs' CPU time. It is exact for main threads, and in clock ticks for the rest."""
    total = 0.0
    for job in jobs:
        main = int(Path(f"/proc/{job.pid}/schedstat").read_text().split()[0]) / 1e9
        fields = Path(f"/proc/{job.pid}/stat").read_text().rpartition(")")[2].split()
        user, system, *children = (int(each) / os.sysconf("SC_CLK_TCK") for each in fields[11:15])
        total += max(main, user + system) + sum(children)
    return total


def with_stand_in_gpus(programs: Path, scratch: Path) -> dict[str, str]:
    """Returns an environment in which berth finds the tests' stand-in driver, with 8 GPUs."""
    folder = scratch / "stand-in"
    folder.mkdir(exist_ok=True)
    shutil.copy(programs.parent / "stand_ins/libnvidia-ml.so.1", folder)
    cards = (
        f"[card]\nname=Stand-in\nuuid=GPU-{bus:08x}-0000-4000-8000-000000000000\n"
        f"pci=00000000:{bus:02x}:00.0\ntotal={80 << 30}\n"
        for bus in range(1, 9)
    )
    (folder / "scenario").write_text("log=/dev/null\n" + "".join(cards))
    return os.environ | {
        "LD_LIBRARY_PATH": str(folder),
        "STAND_IN_SCENARIO": str(folder / "scenario"),
    }


def cost_of_a_queue(berth: Path, variables: dict[str, str], count: int) -> tuple[float, float]:
    """Returns the private memory of `count` queued jobs in MiB, and their total CPU seconds."""
    pipe = subprocess.PIPE
    blocks = [str(berth), "run", "--count=8", "--", "sh", "-c", "echo; cat"]
    holder = subprocess.Popen(blocks, stdin=pipe, stdout=pipe, env=variables)
    assert holder.stdout is not None
    holder.stdout.readline()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    reader, writer = os.pipe()
    command = [str(berth), "run", "--", "true"]
    jobs = [subprocess.Popen(command, stderr=writer, env=variables) for _ in range(count)]
    with open(reader) as messages:
        for _ in jobs:
            messages.readline()
        kibibytes = 0
        for job in jobs:
            status = Path(f"/proc/{job.pid}/status").read_text()
            kibibytes += int(status.partition("RssAnon:")[2].split()[0])
        holder.communicate()
        assert not any(job.wait() for job in jobs)
    os.close(writer)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return kibibytes / 1024, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def bench_growth(programs: Path, scratch: Path) -> None:
    print("Waiters for 8 stand-in GPUs")
    variables = with_stand_in_gpus(programs, scratch)
    few, many = (
        [statistics.median(figures) for figures in zip(*runs, strict=True)]
        for runs in (
            [cost_of_a_queue(programs / "berth", variables, count) for _ in range(3)]
            for count in (100, 1000)
        )
    )
    for what, unit, small, large in zip(["memory", "CPU"], ["MiB", "s"], few, many, strict=True):
        figure = f"{small:.3g}, {large:.3g} {unit}, ratio {large / small:.1f}"
        report(f"{what} of 100 and of 1,000", figure, "ratio at most 12", large <= 12 * small)


def seconds_of(script: str, variables: dict[str, str]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(["bash", "-c", script], env=variables, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def bench_throughput(programs: Path, scratch: Path) -> None:
    print("500 jobs that start together, in 8 slots")
    variables = with_stand_in_gpus(programs, scratch)
    variables |= {"TS_SOCKET": str(scratch / "spooler"), "TMPDIR": str(scratch)}
    subprocess.run(["tsp", "-S", "8"], env=variables, check=True)
    try:
        spooler = seconds_of("for _ in {1..500}; do tsp -f -n true & done; wait", variables)
    finally:
        subprocess.run(["tsp", "-K"], env=variables, check=True)
    ours = seconds_of(
        f"for _ in {{1..500}}; do {programs}/berth run -- true & done; wait", variables
    )
    report("task-spooler", f"{spooler:.2f} s")
    report(
        "berth run",
        f"{ours:.2f} s, ratio {ours / spooler:.1f}",
        "ratio at most 5",
        ours <= 5 * spooler,
    )


def bench_host_memory(berth: Path) -> None:
    print("Leases of host memory")
    commands = [f"{berth} list", f"{berth} run --ram 1MiB -- true"]
    listing, run = median_milliseconds(commands, runs=300)
    report("berth list", f"{listing:.2f} ms")
    ratio = f"{run:.2f} ms, ratio {run / listing:.2f}"
    report("berth run --ram 1MiB -- true", ratio, "ratio at most 2", run <= 2 * listing)

    def report_handover(jobs: list[subprocess.Popen[bytes]]) -> None:
        gap = handover_milliseconds(jobs, 30)
        figure = f"{gap:.2f} ms, ratio {gap / listing:.2f}"
        report(f"handover, {len(jobs) - 1} waiters", figure, "ratio at most 5", gap <= 5 * listing)

    report_handover(queue_up(berth, 30))
    jobs = queue_up(berth, 200)
    time.sleep(5)
    before = processor_seconds(jobs)
    time.sleep(30)
    share = (processor_seconds(jobs) - before) / 30
    report("200 idle waiters", f"{share:.2%} of a core", "under 2%", share < 0.02)
    report_handover(jobs)


def bench_leases(programs: Path, scratch: Path) -> None:
    # Keep the lease store in memory, like the default store in /run/lock.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as store:
        os.environ["BERTH_STATE_DIR"] = store
        bench_host_memory(programs / "berth")
        bench_growth(programs, scratch)
        bench_throughput(programs, scratch)
