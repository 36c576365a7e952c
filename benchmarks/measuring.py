"""Times commands and prints the results."""

import contextlib
import json
import os
import subprocess
import tempfile
from pathlib import Path


def median_milliseconds(
    commands: list[str], runs: int, prepare: str = "", may_fail: bool = False
) -> list[float]:
    """Times the commands in one run of hyperfine."""
    with tempfile.NamedTemporaryFile() as results:
        options = ["-N", "--style=none", "--warmup=3", f"--runs={runs}"]
        options += [f"--prepare={prepare}"] if prepare else []
        options += ["--ignore-failure"] if may_fail else []
        subprocess.run(
            ["hyperfine", *options, "--export-json", results.name, *commands],
            check=True,
            stderr=subprocess.DEVNULL,
        )
        return [each["median"] * 1000 for each in json.load(results)["results"]]


def peak_mebibytes(command: list[str | Path], may_fail: bool = False) -> float:
    result = subprocess.run(
        ["/usr/bin/time", "--format=%M", *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=not may_fail,
    )
    return int(result.stderr.split()[-1]) / 1024


def processor_seconds(pids: list[int]) -> float:
    """Returns the CPU time of these processes and all their descendants, running or finished."""
    seconds = 0.0
    for pid in pids:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            seconds += sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        for thread in Path(f"/proc/{pid}/task").glob("*"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                children = (thread / "children").read_text().split()
                seconds += processor_seconds([int(child) for child in children])
    return seconds


def report(name: str, figure: str, target: str = "", met: bool = True) -> None:
    """Prints one result, and whether it meets its target if it has one."""
    verdict = f"target {'met' if met else 'MISSED'}: {target}" if target else ""
    print(f"  {name:<34}{figure:<30}{verdict}".rstrip(), flush=True)
