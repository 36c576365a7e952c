"""What the benchmarks take from the tests: a made-up machine, model files and servers."""

import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
EXAMPLE_MACHINE = TESTS / "machines/grace-hopper"
# The tests import pytest, which ./dev installs for this Python. Another may be first on PATH.
SYSTEM_PYTHON = "/usr/bin/python3"


def run_fixture(module: str, *arguments: str | Path, quiet: bool = False) -> str:
    """Runs tests/cli/MODULE.py, and returns what it printed."""
    return subprocess.check_output(
        [SYSTEM_PYTHON, "-Bm", f"cli.{module}", *arguments],
        cwd=TESTS,
        stderr=subprocess.DEVNULL if quiet else None,
        text=True,
    ).strip()
