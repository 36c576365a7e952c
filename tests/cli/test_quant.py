"""`berth fit --quant`, against llama.cpp's converter and llama-quantize."""

import json
import re

import pytest

from cli import architectures
from cli.fitting import cpu, fit, gpu, memory
from cli.harness import MIB, REPOSITORY
from cli.model_files import write_checkpoint, write_model
from cli.test_fit_llama_cpp import run_for_log

TABLE = REPOSITORY / "tests/oracles/llama_quantize.jsonl"
RECORDS = {each["name"]: each for each in map(json.loads, TABLE.read_text().splitlines())}
MIXES = (
    *("Q2_K", "IQ3_S", "IQ3_M", "Q3_K_S", "Q3_K_M", "Q3_K_L", "IQ4_XS", "IQ4_NL", "Q4_0", "Q4_1"),
    *("Q4_K_S", "Q4_K_M", "Q5_0", "Q5_1", "Q5_K_S", "Q5_K_M", "Q6_K", "Q8_0", "MXFP4_MOE", "BF16"),
)


def write_recorded(folder, name="Qwen/Qwen3-8B", more=None, **changes):
    tensors = {key: ("BF16", shape) for key, shape in RECORDS[name]["tensors"].items()}
    write_checkpoint(folder, tensors | (more or {}), RECORDS[name]["config"] | changes)
    return folder


def loaded_twice(record, mix):
    """The MiB that are not in the file: llama.cpp loads Gemma 4's table again, for the output."""
    config = record["config"]
    if config["model_type"] != "gemma4_text":
        return 0
    bits = 8.5 if mix == "Q8_0" else 6.5625
    return config["vocab_size"] * config["hidden_size"] * bits / 8 / MIB


def refusal(berth, model, *options):
    error = berth.json("fit", model, "--assume", "RTX 4090", *options, status=2)["error"]
    return f"{error['message']}; {error['hint']}"


@pytest.mark.parametrize("name", RECORDS)
def test_a_checkpoint_is_sized_as_llama_cpps_tools_made_it(berth, tmp_path, name):
    record, model = RECORDS[name], write_recorded(tmp_path / "model", name)
    for mix, expected in record["mebibytes"].items():
        sizes = memory(berth, model, "--quant", mix, "--context", record["context"])
        in_file = sizes["weights_bytes"] / MIB - loaded_twice(record, mix)
        assert in_file == pytest.approx(expected, rel=0.002), mix
    assert sizes["kv_cache_bytes"] / MIB == pytest.approx(record["cache_mebibytes"], abs=1)


def unquantised(network):
    network.tensors = [
        (name, kind if kind in ("F32", "MXFP4") else "F16", shape)
        for name, kind, shape in network.tensors
    ]
    return network


@pytest.mark.servers
@pytest.mark.parametrize(
    "make",
    ["llama_70b", "mixtral", "phi3", "qwen3next", "deepseek2", "nemotron_h_moe", "gpt_oss"],
)
def test_every_mix_matches_llama_quantize(berth, tool, tmp_path, make):
    model = unquantised(getattr(architectures, make)()).write(tmp_path)
    for mix in ["MXFP4_MOE"] if make == "gpt_oss" else MIXES:
        command = [tool("llama.cpp") / "bin/llama-quantize", "--dry-run", model, mix]
        log = run_for_log(command, "quant size").stderr
        expected = float(re.search(r"quant size += +([\d.]+) MiB", log)[1])
        size = memory(berth, model, "--quant", mix)["weights_bytes"] / MIB
        # Later builds no longer take latent attention's stacks of matrices for experts.
        share = 0.002 if (make, mix) == ("deepseek2", "MXFP4_MOE") else 0
        assert size == pytest.approx(expected, abs=0.02, rel=share), mix


def test_no_command_is_given_for_a_file_that_is_yet_to_be_made(berth, tmp_path):
    variant = fit(berth, write_recorded(tmp_path / "model"), [gpu(0, 8)], "--quant", "q4_k")
    assert variant["options"]["engine"] == "llama.cpp"
    assert variant["options"]["quant"] == variant["model"]["quantization"] == "Q4_K_M"
    assert [each["argv"] for each in variant["placements"]] == [[]]
    assert "convert_hf_to_gguf.py and llama-quantize" in variant["warnings"][0]


def test_towers_and_draft_layers_are_left_out_and_named(berth, tmp_path):
    more = {
        "model.visual.blocks.0.weight": ("BF16", [1 << 29]),
        "mtp.layers.0.mlp.up_proj.weight": ("BF16", [1 << 29]),
    }
    plain = memory(berth, write_recorded(tmp_path / "plain"), "--quant", "Q8_0")
    model = write_recorded(tmp_path / "more", more=more)
    variant = fit(berth, model, [cpu(64)], "--quant", "Q8_0")
    assert variant["memory"] == plain
    assert re.search("image or sound encoder.*--no-mtp", " ".join(variant["assumptions"]))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"model_type": "unheard_of"}, "no rule for how llama.cpp converts"),
        ({"intermediate_size": 13000}, "the files hold 8190735360"),
        ({"hidden_size": 1 << 40}, "hidden_size in config.json is over"),
        ({"num_hidden_layers": 100_000}, "needs the layers"),
        ({"quantization_config": {"quant_method": "awq"}}, "quantised already, as AWQ"),
        ({"architectures": ["Qwen3ForSequenceClassification"]}, "a text-generating model"),
    ],
)
def test_a_checkpoint_that_berth_cannot_follow_is_refused(berth, tmp_path, changes, words):
    model = write_recorded(tmp_path / "model", **changes)
    assert words in refusal(berth, model, "--quant", "Q4_K_M")


def test_options_that_do_not_go_with_it_are_refused(berth, tmp_path):
    model = write_recorded(tmp_path / "model")
    assert "berth can size Q2_K" in refusal(berth, model, "--quant", "IQ1_S")
    for other in (("--engine", "vllm"), ("--engine", "transformers"), ("--train", "lora")):
        assert "--quant is for llama.cpp" in refusal(berth, model, "--quant", "Q4_0", *other)
    quantised = write_model(tmp_path / "model.gguf", "Q8_0")
    assert "quantised already" in refusal(berth, quantised, "--quant", "Q4_0")


def test_experts_in_mxfp4_stay_so(berth, tmp_path):
    layers, width, experts = 24, 2880, 32
    config = {"model_type": "gpt_oss", "num_hidden_layers": layers, "hidden_size": width}
    config |= {"num_attention_heads": 64, "num_key_value_heads": 8, "head_dim": 64}
    config |= {"intermediate_size": width, "num_local_experts": experts, "vocab_size": 201088}
    config |= {"num_experts_per_tok": 4, "quantization_config": {"quant_method": "mxfp4"}}
    tensors = {
        "model.embed_tokens.weight": ("BF16", [201088, width]),
        "lm_head.weight": ("BF16", [201088, width]),
        "model.layers.0.self_attn.weight": ("BF16", [layers, 2 * (64 + 8) * 64, width]),
        "model.layers.0.mlp.experts.all_blocks": ("F8_E4M3", [layers, experts, 3 * width, 90, 16]),
        "model.layers.0.mlp.experts.all_scales": ("F8_E4M3", [layers, experts, 3 * width, 90]),
    }
    model = tmp_path / "model"
    write_checkpoint(model, tensors, config)
    gguf = architectures.gpt_oss(layers, experts, head="Q8_0").write(tmp_path)
    size = memory(berth, model, "--quant", "MXFP4_MOE")["weights_bytes"]
    assert size == pytest.approx(memory(berth, gguf)["weights_bytes"], rel=0.001)
    assert "--quant MXFP4_MOE keeps them" in refusal(berth, model, "--quant", "Q4_K_M")
