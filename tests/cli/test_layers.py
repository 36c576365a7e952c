"""The linter that keeps each folder from including one above it."""

import subprocess
import sys

import pytest

from cli.harness import REPOSITORY, write_tree


@pytest.mark.parametrize(
    ("file", "included", "status"),
    [
        ("src/leases/a.cpp", "os/b.hpp", 0),
        ("src/os/a.cpp", "leases/b.hpp", 1),
        ("app/a.cpp", "leases/b.hpp", 1),
        ("src/novel/a.cpp", "os/b.hpp", 1),
    ],
)
def test_only_an_include_from_below_passes(tmp_path, file, included, status):
    write_tree(tmp_path, {file: f'#include "{included}"', f"src/{included}": ""})
    command = [sys.executable, REPOSITORY / "scripts/layers.py", tmp_path]
    assert subprocess.run(command, capture_output=True).returncode == status
