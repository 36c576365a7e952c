"""What `berth fit` and `--model` say of repositories, configs and references as users meet them."""

import json
import re
import shlex

import pytest

from cli import architectures
from cli.fitting import ask, cpu, fit, gpu, memory, value_of
from cli.gguf import Tensor, write_gguf
from cli.harness import diagnostic, write_tree
from cli.hub import Hub
from cli.model_files import (
    CONFIG,
    LFS_POINTER,
    METADATA,
    WIDTH,
    gguf_bytes,
    gguf_tensors,
    refusal,
    safetensors_tensors,
    weights,
    write_checkpoint,
    write_model,
    write_projector,
)

ROOMY = [gpu(0, 80), cpu(64)]


def screen(berth, devices, *arguments, status=0):
    """Both streams, with the lines joined."""
    inventory = json.dumps({"schema": 1, "devices": devices})
    result = berth.run(*arguments, "--from", "-", stdin=inventory, status=status)
    return " ".join((result.stdout + result.stderr).split())


def heavy_checkpoint(folder, gib):
    return write_checkpoint(folder, {"model.layers.0.w": ("BF16", [int(gib * 512), 1 << 20])})


def unread(device):
    return device | {"memory": {"total_bytes": device["memory"]["total_bytes"]}}


@pytest.mark.parametrize("name", ["eagle3-big", "dflash-big", "big-speculator"])
def test_a_draft_is_no_quantisation(berth, tmp_path, name):
    model = write_model(tmp_path / "big-Q4_0.gguf", "Q4_0", vocabulary=1 << 16)
    write_model(tmp_path / f"{name}-Q8_0.gguf")
    answer = ask(berth, ROOMY, "fit", tmp_path)
    assert len(answer["variants"]) == (2 if "speculator" in name else 1)
    assert answer["variants"][answer["best"]]["memory"]["weights_bytes"] == weights(berth, model)
    room_for_the_draft = [cpu(0.3)]
    assert "No: it needs" in screen(berth, room_for_the_draft, "fit", tmp_path, status=1)
    ask(berth, room_for_the_draft, "resolve", "--model", tmp_path, status=1)


def test_llama_cpp_is_promised_no_more_than_the_trained_context(berth, tmp_path):
    model = write_model(tmp_path / "m.gguf", metadata={"llama.context_length": 8192})
    assert fit(berth, model, ROOMY, "--context", "32k")["placements"][0]["max_context"] == 8192
    text = screen(berth, ROOMY, "fit", model, "--context", "32k")
    assert "Warning: the model was trained for 8192 tokens" in text
    assert "up to 8192 tokens, all that" in text
    hints = fit(berth, model, [gpu(0, 1)], "--context", "1m", status=1)["hints"]
    assert re.findall(r"--context (\d+)", " ".join(hints)) == ["8192"]


@pytest.mark.parametrize(
    ("scaling", "most"),
    [
        (None, 512),
        ({"rope_type": "llama3", "factor": 8}, 512),
        ({"type": "linear", "factor": 2}, 1024),
        ({"rope_type": "yarn", "factor": 8, "original_max_position_embeddings": 256}, 512),
    ],
)
def test_vllm_refuses_more_than_the_config_allows(berth, tmp_path, scaling, most):
    model = write_checkpoint(tmp_path / "m", config=CONFIG | {"rope_scaling": scaling})
    assert fit(berth, model, ROOMY, "--context", most)["placements"][0]["max_context"] == most
    error = ask(berth, ROOMY, "fit", model, "--context", most + 1, status=2)["error"]
    assert f"--context {most} " in error["hint"]


def layers_with_keys(*rows):
    name = "model.layers.{}.self_attn.k_proj.weight"
    return {name.format(index): ("BF16", [each, WIDTH]) for index, each in enumerate(rows)}


GEMMA3_4B = {"model_type": "gemma3_text", "hidden_size": 2560, "num_hidden_layers": 34}
GEMMA3_12B = GEMMA3_4B | {"hidden_size": 3840, "num_hidden_layers": 48}
GEMMA3_12B |= {"num_attention_heads": 16, "num_key_value_heads": 8}
BY_BLOCK = CONFIG | {"num_key_value_heads": None, "block_configs": [{}, {}]}


@pytest.mark.parametrize(("text", "kv_heads"), [(GEMMA3_4B, 4), (GEMMA3_12B, 8)])
def test_what_gemmas_config_omits_comes_from_defaults(berth, tmp_path, text, kv_heads):
    def cache(name, **stated):
        config = {"model_type": "gemma3", "text_config": text | stated}
        variant = fit(berth, write_checkpoint(tmp_path / name, None, config), ROOMY)
        assert "head_dim" not in " ".join(variant["assumptions"])
        return variant["memory"]["kv_cache_bytes"]

    assert cache("short") == cache("full", head_dim=256, num_key_value_heads=kv_heads)
    assert cache("short") != cache("other", head_dim=128)


@pytest.mark.parametrize(
    ("config", "tensors", "keys"),
    [(CONFIG, layers_with_keys(512, 512), 2 * 512), (BY_BLOCK, layers_with_keys(64), 64)],
)
def test_what_a_config_omits_comes_from_its_tensors(berth, tmp_path, config, tensors, keys):
    model = write_checkpoint(tmp_path / "m", tensors, config)
    variant = fit(berth, model, ROOMY, "--context", 512)
    assert variant["memory"]["kv_cache_bytes"] == keys * 4 * 512
    assert "head_dim" not in " ".join(variant["assumptions"])


def test_a_head_size_that_nothing_states_is_named_as_assumed(berth, tmp_path):
    model = write_checkpoint(tmp_path / "m", config=BY_BLOCK)
    assumptions = " ".join(fit(berth, model, ROOMY)["assumptions"])
    assert "no head_dim" in assumptions
    assert "block_configs" in assumptions


@pytest.mark.parametrize("name", ["model.layers.2.eh_proj.weight", "mtp.layers.0.up.weight"])
def test_vllm_loads_no_prediction_layers(berth, tmp_path, name):
    config = CONFIG | {"num_nextn_predict_layers": 1}
    plain = write_checkpoint(tmp_path / "plain", config=config)
    tensors = safetensors_tensors() | {name: ("BF16", [4096, 4096])}
    assert memory(berth, write_checkpoint(tmp_path / "m", tensors, config)) == memory(berth, plain)


def test_a_projector_of_another_name_or_width_is_left_out(berth, tmp_path):
    model = write_model(tmp_path / "Llama-3-8B-Q8_0.gguf")
    write_projector(tmp_path / "mmproj-llava-mistral-7b-f16.gguf")
    write_model(tmp_path / "mtp-gemma-Q8_0.gguf")
    assert weights(berth, model) == gguf_bytes()
    # Its number of patches is the model's width.
    tensors = [("v.position_embd.weight", "F16", (64, WIDTH)), ("mm.0.weight", "F16", (64, 5376))]
    write_gguf(tmp_path / "mmproj-F16.gguf", {"general.architecture": "clip"}, tensors)
    assert weights(berth, model) == gguf_bytes()


def test_an_encoder_in_the_models_own_file_is_sized_or_named(berth, tmp_path):
    tensors = [*gguf_tensors(), Tensor("v.blk.0.attn_q.weight", "F16", (1024, 1024))]
    bare = fit(berth, write_gguf(tmp_path / "bare.gguf", METADATA, tensors), ROOMY)
    assert "image buffer is not counted" in " ".join(bare["assumptions"])
    shape = {"image_size": 896, "patch_size": 14, "embedding_length": 1152}
    keys = {f"llama.vision.{key}": value for key, value in shape.items()}
    sized = memory(berth, write_gguf(tmp_path / "sized.gguf", METADATA | keys, tensors))
    assert sized["compute_bytes"] - bare["memory"]["compute_bytes"] == 4096 * 3 * 1152 * 4


@pytest.mark.parametrize(
    "devices",
    [[unread(gpu(0, 24)), unread(gpu(1, 24))], [unread(cpu(64))], [cpu(1) | {"memory": {}}]],
)
def test_unknown_available_memory_is_no_no(berth, tmp_path, devices):
    variant = fit(berth, heavy_checkpoint(tmp_path / "m", 32), devices, status=1)
    assert variant["fits"] is None
    assert "nothing else ran" not in " ".join(variant["hints"])


def test_variants_that_are_left_out_are_diagnostics(berth, tmp_path):
    folder = write_checkpoint(tmp_path / "m")
    write_model(folder / "m-Q8_0.gguf")
    for options in (("--kv-type", "q8_0"), ("--engine", "llama.cpp")):
        answer = ask(berth, ROOMY, "fit", folder, *options)
        assert [each["model"]["format"] for each in answer["variants"]] == ["gguf"]
        assert "is left out" in diagnostic(answer, "model_files")["message"]
    write_tree(folder, {"m-Q6_K.gguf": LFS_POINTER})
    assert "Git LFS pointer" in screen(berth, ROOMY, "fit", folder)
    assert "Git LFS pointer" in screen(berth, ROOMY, "resolve", "--model", folder)


@pytest.mark.parametrize(("value", "count"), [([], 70_000), (True, 70_000)])
def test_every_kind_of_value_counts_towards_a_configs_limit(berth, tmp_path, value, count):
    model = write_checkpoint(tmp_path / "m", config=dict.fromkeys(range(count), value))
    assert "more than the limit" in refusal(berth, model)


def test_resolve_passes_on_the_plan(berth, tmp_path):
    model, devices = architectures.qwen3moe().write(tmp_path), [gpu(0, 12), cpu(32)]
    need = ("--model", model, "--context", "8k")
    argv = ask(berth, devices, "resolve", *need)["argv"]
    assert argv == fit(berth, model, devices, *need[2:])["placements"][0]["argv"]
    assert "--n-cpu-moe" in argv
    text = screen(berth, devices, "resolve", *need)
    assert re.search(r"Takes: [\d.]+ GiB of RAM, [\d.]+ GiB of cuda:0 Run: ", text)
    assert shlex.join(argv) in text


def test_run_starts_the_engine_or_says_what_the_lease_is_for(berth, tmp_path):
    write_tree(tmp_path, {"bin/llama-server": '#!/bin/sh\necho "${BERTH_LEASE:+leased} $*"\n'})
    (tmp_path / "bin/llama-server").chmod(0o755)
    model = write_model(tmp_path / "m.gguf")
    need = ("run", "--model", model, "--accelerator", "none", "--wait", "60s")
    started = berth.run(*need, PATH=tmp_path / "bin")
    assert started.stdout.startswith(f"leased --model {model} --ctx-size 512 ")
    assert f"llama-server --model {model}" in berth.run(*need, "--dry-run").stdout
    (line,) = berth.run(*need, "--", "/bin/true").stderr.splitlines()
    assert f"sized for llama-server --model {model}" in line
    assert "command is missing" in berth.run(*need, "--location", "any", status=125).stderr


def test_a_revision_is_shown_and_warned_of(berth, tmp_path):
    with Hub(tmp_path / "hub").running() as hub:
        write_model(hub.main.with_name("v2") / "m-Q8_0.gguf")
        berth.environment["HF_ENDPOINT"] = hub.url
        variant = fit(berth, "hf:org/model@v2:Q8_0", ROOMY)
    assert variant["model"]["reference"] == "hf:org/model@v2:Q8_0"
    assert "main branch, not v2" in variant["warnings"][0]
    assert "--no-mmproj" in variant["placements"][0]["argv"]


def test_the_screen_tells_idle_from_no_and_slack_from_a_limit(berth, tmp_path):
    model = architectures.llama_70b().write(tmp_path)
    busy = screen(berth, [gpu(0, 80, 10), cpu(16)], "fit", model, status=1)
    assert "Not now: it fits when idle, on Made-up GPU" in busy
    assert "Run when idle" in busy
    offloaded = screen(berth, [gpu(0, 16), cpu(64)], "fit", model)
    assert "may fit if more of the model moves to the CPU" in offloaded
    assert "bits per weight" not in offloaded
    assert re.search(
        r"needs [\d.]+ GiB of RAM, and 8 GiB is available",
        screen(berth, [gpu(0, 8), cpu(8)], "fit", model, status=1),
    )
    assert "driver" not in screen(berth, [cpu(64)], "fit", model)


def test_models_of_one_quantisation_are_told_apart(berth, tmp_path):
    for name in ("alpha", "beta"):
        write_model(tmp_path / f"{name}-Q8_0.gguf")
    assert re.search(r"alpha-Q8_0 .* beta-Q8_0 ", screen(berth, ROOMY, "fit", tmp_path))


def test_a_no_under_vllm_has_a_remedy(berth, tmp_path):
    model = heavy_checkpoint(tmp_path / "m", 39)
    metal = screen(berth, [gpu(0, 96, accelerator="metal")], "fit", model, status=1)
    assert "cannot use Made-up GPU; llama.cpp can, with a GGUF" in metal
    assert "flash attention" not in metal
    hints = " ".join(fit(berth, model, [gpu(i, 24) for i in range(3)], status=1)["hints"])
    assert "--enforce-eager" in hints
    assert "all 3 GPUs" in hints


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"m.gguf.crdownload": "GGUF"}, "unfinished download"),
        ({"config.json": "{}"}, "a config.json but no"),
        ({"m.gguf": "Invalid username or password."}, "with a token"),
        ({"m.gguf": "Entry not found"}, '"not found" message'),
    ],
)
def test_a_failed_download_is_named(berth, tmp_path, files, cause):
    assert cause in refusal(berth, write_tree(tmp_path / "m", files))


def test_a_projector_is_no_model(berth, tmp_path):
    write_projector(tmp_path / "mmproj-F16.gguf")
    assert "not a model" in refusal(berth, tmp_path / "mmproj-F16.gguf")


def test_a_cache_type_may_have_pytorchs_name(berth, tmp_path):
    model = write_model(tmp_path / "m.gguf")
    assert fit(berth, model, ROOMY, "--kv-type", "FP16")["options"]["kv_type"] == "f16"
    placement = fit(berth, model, ROOMY, "--kv-type", "bfloat16")["placements"][0]
    assert value_of(placement, "--cache-type-k") == "bf16"
