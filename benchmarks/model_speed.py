"""Times `berth fit --train`, and compares `berth fit` with llama.cpp's llama-fit-params."""

import os
import subprocess
import sys
from pathlib import Path

from fixtures import run_fixture
from measuring import median_milliseconds, peak_mebibytes, report


def bench_training(programs: Path, scratch: Path) -> None:
    print("`berth fit --train` on a 70B checkpoint, on 8 GPUs")
    run_fixture("training", scratch)
    fit = f"{programs / 'berth'} fit {scratch}/Llama-2-70B --assume '8x H100 SXM' --json --train"
    commands = {
        "fits, with the largest batch": f"{fit} qlora --gradient-checkpointing",
        "does not fit, with advice": f"{fit} full --batch 32 --sequence 4096",
    }
    times = median_milliseconds(list(commands.values()), runs=100, may_fail=True)
    for name, time in zip(commands, times, strict=True):
        report(name, f"{time:.1f} ms", "under 20 ms", time < 20)


def bench_fit(programs: Path, scratch: Path) -> None:
    peer = Path(os.environ.get("BERTH_TOOLS_DIR", ""), "llama.cpp/bin/llama-fit-params")
    if not peer.exists():
        print("`berth fit` is skipped: llama.cpp is not installed")
        return
    run_fixture("large_models", scratch)
    for name, merges in (("merges", "280,147"), ("no-merges", "no")):
        print(f"`berth fit` on a 70B GGUF with 128,256 tokens and {merges} merges")
        model = scratch / f"{name}.gguf"
        ours = f"{programs / 'berth'} fit {model} --context 8192 --json"
        theirs = f"{peer} --model {model} --ctx-size 8192 --fit-print on --no-repack"
        # Both "fits" and "does not fit" are valid answers. An error would give a misleading time.
        if subprocess.run(ours.split(), stdout=subprocess.DEVNULL).returncode not in (0, 1):
            sys.exit("berth fit failed")
        (time,) = median_milliseconds([ours], runs=100, may_fail=True)
        (peers_time,) = median_milliseconds([theirs], runs=10)
        report("berth", f"{time:.1f} ms")
        ratio = f"{peers_time:.0f} ms, ratio 1/{peers_time / time:.0f}"
        report("llama-fit-params", ratio, "ratio at most 1/20", time <= peers_time / 20)
        memory = peak_mebibytes([*ours.split()], may_fail=True)
        report("memory", f"{memory:.1f} MiB", "at most 32 MiB", memory <= 32)
