"""Records what vLLM plans, or that it refuses, in seeded settings, for the tests.

usage: record_vllm.py [--seed N] [--count N] [--output FOLDER]
"""

import argparse
import importlib
import importlib.metadata
import json
import multiprocessing
import os
import random
import sys
import tempfile
import warnings
from pathlib import Path

from served_models import MODELS, checkpoint_of

MIB = 1 << 20
CARDS = {
    "Tesla T4": ([7, 5], 15360 * MIB),
    "NVIDIA A100-SXM4-80GB": ([8, 0], 81920 * MIB),
    "NVIDIA GeForce RTX 3090": ([8, 6], 24576 * MIB),
    "NVIDIA L40S": ([8, 9], 46068 * MIB),
    "NVIDIA H100 80GB HBM3": ([9, 0], 81559 * MIB),
    "NVIDIA B200": ([10, 0], 183359 * MIB),
    "NVIDIA GeForce RTX 5090": ([12, 0], 32607 * MIB),
}


def any_setting(checkpoint, chance):
    longest = checkpoint["config"].get("max_position_embeddings", 1024)
    lengths = [length for length in (1000, 2048, 4096, 16384, 32768, 131072) if length <= longest]
    card = chance.choice(list(CARDS))
    return {
        "model": checkpoint["model"],
        "card": card,
        "capability": CARDS[card][0],
        "total_bytes": CARDS[card][1],
        "count": chance.choice([1, 1, 1, 1, 2, 2, 2, 3, 4, 4, 8, 8]),
        "length": chance.choice([*lengths * 3, longest, longest, longest + 1]),
        "parallel": chance.choice([1, 1, 4, 32]),
        "kv_type": chance.choice(["auto"] * 9 + ["fp8"] * 3 + ["fp8_e5m2"]),
    }


def flags_of(setting, config):
    """As berth is to print them, which the tests check."""
    flags = ["--max-model-len", setting["length"], "--max-num-seqs", setting["parallel"]]
    flags += ["--kv-cache-dtype", setting["kv_type"]] if setting["kv_type"] != "auto" else []
    flags += ["--tensor-parallel-size", setting["count"]] if setting["count"] > 1 else []
    has_groups = {"weight_block_size", "config_groups"} & set(config.get("quantization_config", {}))
    if has_groups and config.get("moe_intermediate_size", 0) % (128 * setting["count"]):
        flags += ["--enable-expert-parallel"]
    return list(map(str, flags))


def with_plan(case):
    setting, config = case
    vllm_planner = importlib.import_module("vllm_planner")
    vllm_planner.pose_as_several(setting["count"])
    row = setting | {"flags": flags_of(setting, config)}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        try:
            return row | vllm_planner.plan(["vllm", "serve", folder, *row["flags"]])
        except (ValueError, AssertionError, NotImplementedError, RuntimeError) as error:
            if "stub library" in str(error):
                print(f"left out, as vLLM asks a real GPU about it: {setting}", file=sys.stderr)
                return None
            words = " ".join(str(error).replace(folder, "MODEL").split())
            return row | {"refusal": f"{type(error).__name__}: {words[:200]}"}


def record_card(card, cases, path):
    os.environ["POSED_CARD"] = json.dumps([card, *CARDS[card]])
    importlib.import_module("vllm_planner")
    pool = multiprocessing.Pool(os.cpu_count(), maxtasksperchild=1)
    with pool, path.open("a") as table:
        rows = list(pool.imap(with_plan, [case for case in cases if case[0]["card"] == card]))
        table.writelines(json.dumps(row) + "\n" for row in rows if row)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=5 * len(MODELS))
    parser.add_argument("--output", type=Path, default=Path(__file__).parent)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    checkpoints = list(map(checkpoint_of, MODELS))
    lines = (json.dumps(each) + "\n" for each in checkpoints)
    (arguments.output / "vllm_models.jsonl").write_text("".join(lines))

    chance = random.Random(arguments.seed)
    chosen = [checkpoints[row % len(checkpoints)] for row in range(arguments.count)]
    cases = [(any_setting(each, chance), each["config"]) for each in chosen]
    versions = {
        name: importlib.metadata.version(name) for name in ("vllm", "torch", "transformers")
    }
    path = arguments.output / "vllm_plans.jsonl"
    path.write_text(json.dumps({"seed": arguments.seed, "versions": versions}) + "\n")
    multiprocessing.set_start_method("fork")
    for card in CARDS:
        process = multiprocessing.Process(target=record_card, args=(card, cases, path))
        process.start()
        process.join()
        if process.exitcode != 0:
            sys.exit(f"the planner failed on the {card}")


if __name__ == "__main__":
    main()
