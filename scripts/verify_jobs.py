"""Runs a PyTorch sweep under `--vram auto` for verify_gpu.py.

As a script, this file is one job of that sweep.

usage: verify_jobs.py BATCH SEED
"""

import importlib
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from verify_compute import Expect

WIDTH = 4096
SWEEP = ["--each=batch=4096,65536", "--each=seed=1..4"]
# The CUDA context and the libraries' workspaces, which PyTorch does not count.
MOST_OUTSIDE_PYTORCH = 3 << 29


def train(batch: int, seed: int) -> None:
    """Trains for a few seconds, and prints PyTorch's peak reserved memory."""
    torch: Any = importlib.import_module("torch")
    torch.manual_seed(seed)
    model = torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH) for _ in range(4))).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    end = time.monotonic() + 6
    while time.monotonic() < end:
        model(torch.randn(batch, WIDTH, device="cuda")).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        torch.cuda.synchronize()
    print(torch.cuda.max_memory_reserved())


def run_sweep(berth: Path, gpu: Any, variables: dict[str, str]) -> list[Any]:
    flags = ["--only", gpu["id"], "--vram=auto", "--timeout=60", "--time-limit=5m", *SWEEP]
    command = [sys.executable, __file__, "{batch}", "{seed}"]
    subprocess.run([str(berth), "submit", *flags, "--", *command], env=variables, check=True)
    waited = subprocess.run([berth, "wait", "--json"], env=variables, stdout=subprocess.PIPE)
    return list(json.loads(waited.stdout)["jobs"])


def verify_sweep(berth: Path, gpu: Any, expect: Expect) -> None:
    if importlib.util.find_spec("torch") is None:
        print("note    the sweep under --vram auto is skipped: this Python has no torch")
        return
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"BERTH_STATE_DIR": folder, "XDG_STATE_HOME": folder}
        first = run_sweep(berth, gpu, variables)
        expect("the sweep's results", {job["state"] for job in first}, {"succeeded"})
        if any(job["state"] != "succeeded" for job in first):
            return
        if not any(job["peak_vram_bytes"] for job in first):
            print(f"note    memory use is not measured here: {first[0]['reason']}")
            reserved = {job["reserved_vram_bytes"] for job in first}
            expect("the sweep takes the whole GPU", reserved, {gpu["memory"]["total_bytes"]})
            return
        for job in first:
            outside = (job["peak_vram_bytes"] or 0) - int(Path(job["log"]).read_text().split()[-1])
            what = f"the peak of job {job['id']} is PyTorch's own and {outside >> 20} MiB"
            expect(what, 0 <= outside <= MOST_OUTSIDE_PYTORCH, True)
        again = run_sweep(berth, gpu, variables)
    outcomes = {(job["state"], job["attempts"]) for job in again}
    expect("the sweep on learned sizes", outcomes, {("succeeded", 1)})
    is_tight = all(
        job["peak_vram_bytes"] <= job["reserved_vram_bytes"] <= 2 * job["peak_vram_bytes"]
        for job in again
    )
    expect("each of its jobs reserves its peak and a margin", is_tight, True)


if __name__ == "__main__":
    train(int(sys.argv[1]), int(sys.argv[2]))
