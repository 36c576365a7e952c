"""Compares submitting a sweep to a real Slurm with a plain `sbatch --array`."""

import json
import os
from pathlib import Path

from fixtures import run_fixture
from measuring import report

JOBS = 1000
# Delay the jobs, so that they take no CPU time from the commands being measured.
LATER = "--begin=now+1days"


def bench_slurm(programs: Path, scratch: Path) -> None:
    print(f"Submitting {JOBS:,} jobs to Slurm")
    home = scratch / "slurm"
    config = home / ".config/berth/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(f'[[nodes]]\nurl = "slurm:"\nsbatch_options = ["{LATER}"]\n')
    sweep = f"--location network --vram 12GiB --each n=1..{JOBS} -- true {{n}}"
    commands = [
        f"sbatch {LATER} --gres=gpu:1 --array=1-{JOBS} --wrap 'true $SLURM_ARRAY_TASK_ID'",
        "sinfo --Node",
        f"{programs.resolve()}/berth submit {sweep}",
    ]
    results = home / "results.json"
    hyperfine = ["hyperfine", "-N", "--style=none", "--warmup=3", "--runs=40"]
    hyperfine += ["--prepare=scancel --me", f"--export-json={results}", *commands]
    slurm = f"{os.environ['BERTH_TOOLS_DIR']}/slurm"
    run_fixture("slurm_for_benchmark", slurm, home, *hyperfine, quiet=True)
    bare, sinfo, ours = (
        each["median"] * 1000 for each in json.loads(results.read_text())["results"]
    )
    report("sbatch --array", f"{bare:.1f} ms")
    report("sinfo, which berth also runs", f"{sinfo:.1f} ms")
    ratio = f"{ours:.1f} ms, ratio {ours / bare:.2f}"
    report("berth submit", ratio, "ratio at most 2", ours <= 2 * bare)
