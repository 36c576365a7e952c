"""Records what llama.cpp's own tools make of some models of data/models.csv, with no weights.

usage: record_llama_quantize.py SOURCES_OF_LLAMA_CPP FOLDER_OF_ITS_PROGRAMS [NAME...]

transformers names the tensors of a checkpoint, llama.cpp's converter writes the GGUF header, and
`llama-quantize --dry-run` sizes each quantisation. It needs torch and transformers.
"""

import csv
import json
import math
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import transformers
from transformers.core_model_loading import revert_weight_conversion

HERE = Path(__file__).resolve().parent
SOURCES, PROGRAMS = map(Path, sys.argv[1:3])
sys.path[:0] = [str(SOURCES), str(SOURCES / "gguf-py")]

import gguf  # noqa: E402
from conversion import get_model_class  # noqa: E402

MODELS = (
    "allenai/Olmo-3.1-32B-Instruct",
    "deepseek-ai/DeepSeek-V3.1",
    "google/gemma-3-27b-it",
    "google/gemma-4-26B-A4B-it",
    "google/gemma-4-E2B-it",
    "ibm-granite/granite-4.1-3b",
    "meta-llama/Llama-3.2-1B-Instruct",
    "meta-llama/Llama-3.3-70B-Instruct",
    "meta-llama/Llama-4-Maverick-17B-128E-Instruct",
    "microsoft/Phi-4-mini-instruct",
    "MiniMaxAI/MiniMax-M2.7",
    "mistralai/Devstral-Small-2-24B-Instruct-2512",
    "nvidia/NVIDIA-Nemotron-3-Nano-30B-A3B-BF16",
    "Qwen/Qwen2.5-72B-Instruct",
    "Qwen/Qwen3-8B",
    "Qwen/Qwen3.5-4B",
    "Qwen/Qwen3.6-35B-A3B",
    "Qwen/Qwen3-30B-A3B-Instruct-2507",
    "Qwen/Qwen3-Coder-Next",
    "zai-org/GLM-4.7",
    "zai-org/GLM-4.7-Flash",
)
MIXES = ["Q2_K", "IQ3_M", "Q3_K_M", "IQ4_XS", "Q4_0", "Q4_K_S", "Q4_K_M", "Q5_K_M", "Q6_K", "Q8_0"]
CONTEXT = 32768


def config_of(row):
    cells = {key: row[key] for key in list(row)[3:-2] if row[key]}
    cells |= dict(entry.split("=") for entry in row["more"].split(";") if entry)
    config = {key: text if text.isupper() else json.loads(text) for key, text in cells.items()}
    if period := config.pop("sliding_window_pattern", None):
        kinds = ["sliding_attention"] * (period - 1) + ["full_attention"]
        config["layer_types"] = kinds * (config["num_hidden_layers"] // period)
    if row["model_type"] == "gemma4_text":
        config.setdefault("hidden_size_per_layer_input", 0)
        config["enable_moe_block"] = "num_experts" in config
    if row["model_type"] == "minimax_m2":
        config |= {"rotary_dim": 64, "scoring_func": "sigmoid"}
    return config


def write_safetensors(path, shapes):
    entries, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 2 * math.prod(shape)
        entries[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
    header = json.dumps(entries).encode()
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        file.truncate(8 + len(header) + end)


def write_checkpoint(folder, row):
    given = config_of(row)
    config = transformers.AutoConfig.for_model(row["model_type"], **given)
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(config)
    state = model.state_dict()
    if config.tie_word_embeddings:
        del state["lm_head.weight"]
    tensors = {
        name: list(tensor.shape) for name, tensor in revert_weight_conversion(model, state).items()
    }
    write_safetensors(folder / "model.safetensors", tensors)
    written = config.to_dict() | given | {"architectures": [type(model).__name__]}
    (folder / "config.json").write_text(json.dumps(written))
    return written, tensors


def convert(folder, config):
    """With no vocabulary, and a hole for the weights."""
    kind = get_model_class(config["architectures"][0])
    kind.no_mtp = kind.supports_mtp_export
    # Gemma's converter counts the tokens.
    tokens = {"model": {"vocab": [0] * config["vocab_size"]}, "added_tokens": []}
    (folder / "tokenizer.json").write_text(json.dumps(tokens))
    path = folder / "model.gguf"
    converter = kind(folder, gguf.LlamaFileType.MOSTLY_BF16, path)
    converter = getattr(converter, "impl", converter)
    converter.set_vocab = lambda: None
    converter.prepare_tensors()
    converter.prepare_metadata(vocab_only=False)
    writer = converter.gguf_writer
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_layer_norm_rms_eps(1e-5)
    writer.write_header_to_file(path=path)
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    size = sum(each.nbytes + 32 for each in writer.tensors[0].values())
    writer.close()
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size + size + 32)
    return path


def figure(command, pattern):
    for _ in range(5):  # these programs can exit before their log is written
        result = subprocess.run(command, capture_output=True, text=True)
        if found := re.search(pattern, result.stdout + result.stderr):
            return float(found[1])
    raise RuntimeError(result.stderr[-600:])


def folded(tensors):
    """Those that differ only in their numbers stand as one, under the last one's name."""
    groups = {}
    for name in sorted(tensors, key=lambda name: list(map(int, re.findall(r"\.(\d+)\.", name)))):
        shape = tensors[name]
        key = re.sub(r"\.\d+\.", ".", name), *shape
        count = groups[key][1][0] + 1 if key in groups else 1
        groups[key] = name, [count, *shape]
    return dict(groups.values())


def record(row):
    with tempfile.TemporaryDirectory() as scratch:
        config, tensors = write_checkpoint(Path(scratch), row)
        path = convert(Path(scratch), config)
        quantize = [PROGRAMS / "llama-quantize", "--dry-run", path]
        sizes = {mix: figure([*quantize, mix], r"quant size += +([\d.]+) MiB") for mix in MIXES}
        fit = [PROGRAMS / "llama-fit-params", "--model", path, "--ctx-size", str(CONTEXT)]
        cache = figure([*fit, "--fit-print", "on", "--flash-attn", "on"], r"Host +\d+ +(\d+)")
    kept = {"model_type", "architectures", *config_of(row)}
    return {
        "name": row["name"],
        "mebibytes": sizes,
        "context": CONTEXT,
        "cache_mebibytes": cache,
        "config": {key: value for key, value in config.items() if key in kept},
        "tensors": folded(tensors),
    }


def main():
    lines = (HERE.parents[1] / "data/models.csv").read_text().splitlines()
    rows = {row["name"]: row for row in csv.DictReader(x for x in lines if x[0] != "#")}
    table = HERE / "llama_quantize.jsonl"
    old = table.read_text().splitlines() if table.exists() else []
    records = {json.loads(line)["name"]: line for line in old}
    for name in sys.argv[3:] or MODELS:
        records[name] = json.dumps(record(rows[name]), separators=(",", ":"))
        table.write_text("".join(f"{records[each]}\n" for each in sorted(records)))


if __name__ == "__main__":
    main()
