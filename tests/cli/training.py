"""The models and peaks that tests/oracles/ has recorded from PyTorch, and their flags."""

import json
import sys
from pathlib import Path

from cli.harness import REPOSITORY
from cli.model_files import write_safetensors

ORACLES = REPOSITORY / "tests/oracles"


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_published_model(folder, name, table=ORACLES, **changes):
    """With its real tensors' names and shapes. The weights are a hole."""
    (model,) = (m for m in read_lines(table / "pytorch_models.jsonl") if m["model"] == name)
    tensors = {
        tensor.format(layer): ("BF16", shape)
        for tensor, shape in model["tensors"].items()
        for layer in range(model["layers"])
    }
    write_safetensors(folder / name / "model.safetensors", tensors)
    (folder / name / "config.json").write_text(json.dumps(model["config"] | changes))
    return folder / name


def flags_of(row):
    flags = [
        "--dtype",
        row["dtype"],
        "--flash-attention",
        "on" if row["flash_attention"] else "off",
    ]
    flags += ["--packed"] * row["packed"]
    if not row["train"]:
        return [*flags, "--parallel", row["batch"], "--context", row["batch"] * row["sequence"]]
    keys = ["train", "batch", "sequence", "optimizer", "accumulation", "lora_rank", "lora_targets"]
    flags += [f"--{key.replace('_', '-')}={row[key]}" for key in keys]
    return flags + ["--gradient-checkpointing"] * row["gradient_checkpointing"]


if __name__ == "__main__":
    write_published_model(Path(sys.argv[1]), "Llama-2-70B")
