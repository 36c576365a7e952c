"""Compares `berth submit` with task-spooler, pueue and gflow."""

import contextlib
import json
import os
import shlex
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from lease_speed import seconds_of, with_stand_in_gpus
from measuring import median_milliseconds, processor_seconds, report

JOBS = 1000
SLOTS = 8
LARGEST_SWEEP = 100_000
# A tool that takes longer is stopped, and its time is printed as "over" the elapsed time.
TIMEOUT_SECONDS = 120

Variables = dict[str, str]


def run(variables: Variables, *command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, env=variables, check=True, capture_output=True, text=True).stdout


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.2)


def with_private_home(variables: Variables, home: Path) -> Variables:
    """Returns an environment in which no tool finds the user's own config, socket or server."""
    home.mkdir()
    foreign = ("XDG_", "TMUX", "DBUS_", "PUEUE_", "GFLOW_", "TS_")
    kept = {name: value for name, value in variables.items() if not name.startswith(foreign)}
    return kept | dict.fromkeys(["HOME", "TMPDIR", "TMUX_TMPDIR", "XDG_RUNTIME_DIR"], str(home))


def time_task_spooler(variables: Variables, _tools: Path) -> float:
    run(variables, "tsp", "-S", SLOTS)
    try:
        script = f"tsp -C; for n in {{1..{JOBS}}}; do tsp true $n; done; tsp -w || true"
        return seconds_of(script, variables)
    finally:
        run(variables, "tsp", "-K")


def time_pueue(variables: Variables, tools: Path) -> float:
    pueue = tools / "pueue/bin/pueue"
    with subprocess.Popen([f"{pueue}d"], env=variables) as daemon:
        try:
            wait_until(lambda: list(Path(variables["HOME"]).glob("*.socket")))
            run(variables, pueue, "parallel", SLOTS)
            start = time.perf_counter()
            for number in range(JOBS):
                run(variables, pueue, "add", "true", number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                wait = [str(pueue), "wait", "--quiet"]
                subprocess.run(wait, env=variables, timeout=TIMEOUT_SECONDS, check=True)
            return time.perf_counter() - start
        finally:
            daemon.terminate()


def time_gflow(variables: Variables, tools: Path) -> float:
    variables = variables | {"PATH": f"{tools}/gflow/bin:{variables['PATH']}"}
    # A gflow job reports its exit from a login shell, which must find gflow on its PATH.
    Path(variables["HOME"], ".profile").write_text(f"PATH={shlex.quote(variables['PATH'])}\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    run(variables, "gflowd", "init", "--yes", "--host=127.0.0.1", f"--port={port}")
    run(variables, "gflowd", "start")

    def ask_queue() -> subprocess.CompletedProcess[str]:
        command = ["gqueue", "--output=json", "--limit=1"]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    try:
        wait_until(lambda: ask_queue().returncode == 0)
        start = time.perf_counter()
        flags = [f"--array=1-{JOBS}", f"--max-concurrent={SLOTS}", "--auto-close"]
        run(variables, "gbatch", *flags, "true")
        wait_until(lambda: '"id"' not in ask_queue().stdout)
        return time.perf_counter() - start
    finally:
        run(variables, "gflowd", "stop")
        subprocess.run(["tmux", "kill-server"], env=variables, capture_output=True)


PEERS = {"task-spooler": time_task_spooler, "pueue": time_pueue, "gflow": time_gflow}


def bench_sweep(berth: Path, variables: Variables, scratch: Path) -> None:
    print(f"{JOBS:,} trivial jobs with a log each, in {SLOTS} slots")
    tools = Path(os.environ["BERTH_TOOLS_DIR"])
    times = []
    for name, measure in PEERS.items():
        times.append(measure(with_private_home(dict(os.environ), scratch / name), tools))
        report(name, f"{'over ' if times[-1] > TIMEOUT_SECONDS else ''}{times[-1]:.2f} s")
    script = f"{berth} submit --each n=1..{JOBS} -- true {{n}} && {berth} wait"
    ours = seconds_of(script, variables)
    figure = f"{ours:.2f} s, ratio {ours / min(times):.2f}"
    report("berth", figure, "ratio at most 2", ours <= 2 * min(times))


def processes_of(kind: str, variables: Variables) -> list[int]:
    found = subprocess.run(
        ["pgrep", "-f", f"^berth {kind} {variables['HOME']}/"], capture_output=True, text=True
    )
    return [int(pid) for pid in found.stdout.split()]


def bench_largest_sweep(berth: Path, variables: Variables) -> None:
    print(f"A sweep of {LARGEST_SWEEP:,} jobs")
    times, peaks = [], []
    for _ in range(3):
        start = time.perf_counter()
        sweep = run(variables, berth, "submit", f"--each=n=1..{LARGEST_SWEEP}", "--", "true", "{n}")
        times.append(time.perf_counter() - start)
        time.sleep(5)
        (runner,) = processes_of("__runner", variables)
        status = Path(f"/proc/{runner}/status").read_text()
        peaks.append(int(status.partition("VmHWM:")[2].split()[0]) / 1024)
        run(variables, berth, "cancel", sweep.strip())
    seconds = statistics.median(times)
    report("berth submit", f"{seconds:.2f} s", "under 2 s", seconds < 2)
    report("the runner's memory", f"{max(peaks):.1f} MiB", "under 50 MiB", max(peaks) < 50)
    command = f"env HOME={variables['HOME']} XDG_STATE_HOME= {berth} jobs"
    figures = median_milliseconds([command, command + " --json"], runs=30)
    for name, figure in zip(["berth jobs", "berth jobs --json"], figures, strict=True):
        report(f"{name}, 3 sweeps", f"{figure:.1f} ms", "at most 50 ms", figure <= 50)


def bench_sampling(berth: Path, variables: Variables) -> None:
    print(f"Measuring {SLOTS} running jobs")
    sweep = run(variables, berth, "submit", f"--each=n=1..{SLOTS}", "--", "sleep", 999).strip()
    time.sleep(15)
    pids = processes_of("__runner", variables)  # the workers are the runner's children
    before = processor_seconds(pids)
    time.sleep(60)
    share = (processor_seconds(pids) - before) / 60
    jobs = json.loads(run(variables, berth, "cancel", sweep, "--json"))["jobs"]
    assert all(job["peak_ram_bytes"] for job in jobs)
    report("the runner and the workers", f"{share:.2%} of a core", "under 1%", share < 0.01)


def bench_jobs(programs: Path, scratch: Path) -> None:
    variables = with_private_home(with_stand_in_gpus(programs, scratch), scratch / "berth")
    # Keep the lease store in memory, like the default store in /run/lock.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as store:
        variables["BERTH_STATE_DIR"] = store
        bench_sweep(programs / "berth", variables, scratch)
        bench_largest_sweep(programs / "berth", variables)
        bench_sampling(programs / "berth", variables)
