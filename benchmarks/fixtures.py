"""Runs the tests' modules, which write model files and start servers."""

import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
# The modules import pytest, which ./dev installs for this Python. Another may be first on PATH.
SYSTEM_PYTHON = "/usr/bin/python3"


def run_fixture(module: str, *arguments: str | Path, quiet: bool = False) -> str:
    """Runs tests/cli/MODULE.py, and returns what it printed."""
    return subprocess.check_output(
        [SYSTEM_PYTHON, "-Bm", f"cli.{module}", *arguments],
        cwd=TESTS,
        stderr=subprocess.DEVNULL if quiet else None,
        text=True,
    ).strip()
