"""Records what PyTorch allocates in seeded settings. The tests compare berth with that table.

usage: record_pytorch.py [--seed N] [--count N] [--output FOLDER]
       record_pytorch.py --rows ROW...    prints the peaks of those rows of the table anew
"""

import argparse
import importlib.metadata
import json
import multiprocessing
import os
import random
import re
import warnings
from pathlib import Path

import transformers
from published_models import MODELS
from pytorch_step import head_of, on_meta_device, peak_of

PACKAGES = ["torch", "transformers", "peft", "accelerate", "bitsandbytes"]
OPTIMIZERS = ["adamw_torch_fused"] * 3 + ["adamw_torch", "adamw_bnb_8bit", "adafactor", "sgd"]
MIXTURES = {"mixtral", "qwen2_moe", "qwen3_moe", "olmoe"}
FUSED_ATTENTION = {"gpt2": "c_attn", "gpt_neox": "query_key_value", "phi3": "qkv_proj,o_proj"}


def attention_targets(name):
    kind = MODELS[name]["model_type"]
    if head_of(name) != "CausalLM":
        return "q_lin,v_lin" if kind == "distilbert" else "query,value"
    return FUSED_ATTENTION.get(kind, "q_proj,v_proj")


def any_setting(name, chance):
    train = chance.choice(["full"] * 3 + ["lora"] * 3 + ["qlora"] * 3 + [None])
    # transformers 5 does not quantise experts, and berth assumes that they are.
    if train == "qlora" and MODELS[name]["model_type"] in MIXTURES:
        train = "lora"
    is_encoder = head_of(name) != "CausalLM"
    longest = on_meta_device(name).config.max_position_embeddings
    lengths = [128, 256, 384, 512] if is_encoder else [256, 512, 1024, 2048, 3000, 4096, 8192]
    return {
        "model": name,
        "train": train,
        "batch": chance.choice([1, 8, 32, 64] if is_encoder else [1, 1, 2, 4, 8]),
        "sequence": chance.choice([length for length in lengths if length <= longest]),
        "dtype": chance.choice(["bf16"] * 4 + ["fp32", "fp32" if train == "full" else "fp16"]),
        "gradient_checkpointing": train is not None and chance.random() < 0.5,
        "optimizer": chance.choice(OPTIMIZERS),
        "accumulation": chance.choice([1, 1, 4]),
        "lora_rank": chance.choice([8, 16, 16, 64]),
        "lora_targets": chance.choice(["all-linear", "all-linear", attention_targets(name)]),
        "packed": chance.random() < 0.5,
        "flash_attention": chance.random() < 0.8,
    }


def checkpoint_of(name):
    """Its config as it is saved, and its tensors with "{}" for the number of a layer."""
    model = on_meta_device(name)
    tensors = {}
    for key, parameter in model.named_parameters():
        tensors[re.sub(r"\.\d+\.", ".{}.", key, count=1)] = list(parameter.shape)
    config = json.loads(model.config.to_json_string())
    return {"config": config, "layers": model.config.num_hidden_layers, "tensors": tensors}


def with_peak(setting):
    return setting | {"peak_bytes": peak_of(setting)}


def write_lines(path, documents):
    path.write_text("".join(json.dumps(each) + "\n" for each in documents))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=10 * len(MODELS))
    parser.add_argument("--output", type=Path, default=Path(__file__).parent)
    parser.add_argument("--rows", type=int, nargs="+")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    table = arguments.output / "pytorch_peaks.jsonl"
    if arguments.rows:
        rows = table.read_text().splitlines()[1:]
        print(json.dumps([peak_of(json.loads(rows[row])) for row in arguments.rows]))
        return

    checkpoints = ({"model": name} | checkpoint_of(name) for name in MODELS)
    write_lines(arguments.output / "pytorch_models.jsonl", checkpoints)
    chance = random.Random(arguments.seed)
    names = list(MODELS)
    settings = [any_setting(names[row % len(names)], chance) for row in range(arguments.count)]
    with multiprocessing.get_context("fork").Pool(os.cpu_count()) as pool:
        rows = pool.map(with_peak, settings, chunksize=1)
    versions = {name: importlib.metadata.version(name) for name in PACKAGES}
    write_lines(table, [{"seed": arguments.seed, "versions": versions}, *rows])


if __name__ == "__main__":
    main()
