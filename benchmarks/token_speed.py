"""Compares the speed that `berth fit` estimates for this CPU with llama-bench's measurement.

Set BERTH_LLAMA_BENCH to use another llama-bench, and BERTH_BENCH_LAYERS to change the model's size.
"""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from fixtures import run_fixture
from measuring import report


def write_model(folder: Path, kind: str, layers: str) -> Path:
    return Path(run_fixture("filled_model", folder, kind, layers))


def output_json(*command: str | Path) -> Any:
    return json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def bench_tokens(programs: Path, scratch: Path) -> None:
    tools = Path(os.environ.get("BERTH_TOOLS_DIR", ""))
    peer = Path(os.environ.get("BERTH_LLAMA_BENCH", tools / "newest/llama.cpp/bin/llama-bench"))
    if not peer.exists():
        # conda-forge's build cannot be used: without AVX, arithmetic limits it instead of memory.
        print("Tokens a second are skipped: run ./dev oracles llama.cpp first")
        return
    print("Tokens a second on the CPU: `berth fit` after `berth bench`, and llama-bench")
    berth = programs / "berth"
    output_json(berth, "bench", "cpu", "--accelerator", "cpu", "--json")
    devices = output_json(berth, "list", "--json")["devices"]
    (cpu,) = (each for each in devices if each["type"] == "cpu")
    report("read rate", f"{cpu['measured']['read_bytes_per_second'] / 1e9:.1f} GB/s")
    inventory = scratch / "cpu.json"
    inventory.write_text(json.dumps({"schema": 1, "devices": [cpu]}))
    layers = os.environ.get("BERTH_BENCH_LAYERS", "16")
    for kind in ("Q4_0", "Q4_K_M", "Q8_0"):
        model = write_model(scratch, kind, layers)
        (variant,) = output_json(berth, "fit", model, "--from", inventory, "--json")["variants"]
        estimate = variant["placements"][0]["tokens_per_second"]
        flags = f"-p 0 -n 32 -r 3 -ngl 0 -dev none -t {cpu['compute_units']} -o json".split()
        (result,) = output_json(peer, "-m", model, *flags)
        error = estimate / result["avg_ts"] - 1
        figures = f"{estimate:.1f} and {result['avg_ts']:.1f}, {error:+.0%}"
        name = f"{kind}, {model.stat().st_size >> 20} MiB"
        report(name, figures, "within 30%", abs(error) < 0.3)
        model.unlink()
