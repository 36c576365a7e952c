"""Runs the GoogleTest suite of tests/unit."""

import os
import re
import subprocess


def test_the_unit_tests_pass(build):
    result = subprocess.run(
        [build / "bin/berth_unit_tests", "--gtest_brief=1"],
        env={"RC_PARAMS": "seed=20261225 max_success=200"} | os.environ,
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"PASSED  \] [1-9]", result.stdout)
