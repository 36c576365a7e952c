"""What `berth fit` says a model needs."""

import json
import math
import struct

import pytest

from cli import architectures
from cli.fitting import cpu, fit, gpu, layout, memory, value_of
from cli.gguf import write_gguf
from cli.harness import GIB, MIB, assert_has

LLAMA_8B = {
    "model_type": "llama",
    "num_hidden_layers": 32,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "max_position_embeddings": 131072,
}


def checkpoint(folder, config, tensors=None, gib=15):
    """A folder of safetensors whose weights are a hole."""
    tensors = tensors or {"model.layers.0.mlp.weight": ("BF16", [int(gib * 1024), MIB // 2])}
    header, end = {}, 0
    for name, (kind, shape) in tensors.items():
        start, end = end, end + math.prod(shape) * (4 if kind.endswith("32") else 2)
        header[name] = {"dtype": kind, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    folder = folder / "checkpoint"
    folder.mkdir(exist_ok=True)
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.truncate(file.tell() + end)
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def cache(berth, model, context, *options):
    return memory(berth, model, "--context", context, *options)["kv_cache_bytes"]


def test_a_hybrid_model_caches_its_attention_layers_and_a_fixed_state(berth, tmp_path):
    model = architectures.qwen35moe().write(tmp_path)
    state = 30 * (3 * 8192 + 128 * 4096) * 4
    for context in (4096, 262144):
        assert cache(berth, model, context) == 10 * 2 * 512 * 2 * context + state
    assert cache(berth, model, 4096, "--parallel", 4) == 10 * 2 * 512 * 2 * 4096 + 4 * state


def test_each_layer_has_its_own_heads_and_window(berth, tmp_path):
    model = architectures.gemma4().write(tmp_path)
    windowed, full = 40 * 8 * 512 * 2 * (1024 + 512), 8 * 1 * 1024 * 2 * 131072
    assert cache(berth, model, "128k") == windowed + full
    assert fit(berth, model, [gpu(0, 24)], "--context", "128k")["fits"]


def test_head_lengths_and_latent_attention_come_from_the_file(berth, tmp_path):
    assert cache(berth, architectures.qwen3().write(tmp_path), 40960) == 4.375 * GIB
    sizes = memory(berth, architectures.deepseek2().write(tmp_path), "--context", 163840)
    assert sizes["kv_cache_bytes"] == 61 * 576 * 2 * 163840
    assert sizes["compute_bytes"] > 500 * MIB
    assert sizes["total_bytes"] * 2 == sum(filter(None, sizes.values()))


def test_sizes_come_from_the_tensors_and_never_from_a_name(berth, tmp_path):
    network = architectures.deepseek2()
    network.metadata |= {"general.name": "Tiny 7B", "general.size_label": "7B"}
    variant = fit(berth, network.write(tmp_path, "tiny-7b.gguf"), [gpu(0, 80), cpu(64)], status=1)
    assert variant["model"]["parameters"] == network.parameters() > 670e9
    assert 36e9 < variant["model"]["active_parameters"] < 38e9
    assert variant["fits"] is False


def test_a_projector_and_a_draft_model_are_counted(berth, tmp_path):
    model = architectures.gemma3().write(tmp_path, "gemma-Q4_K.gguf")
    alone = memory(berth, model)
    tight = [gpu(0, alone["total_bytes"] / GIB + 0.6)]
    assert fit(berth, model, tight)["fits"]

    projector = architectures.write_projector(tmp_path / "mmproj-gemma-F16.gguf", 5376, 27)
    seeing = memory(berth, model)
    assert seeing["weights_bytes"] > alone["weights_bytes"] + 800 * MIB
    assert seeing["compute_bytes"] > alone["compute_bytes"] + 120 * MIB
    assert fit(berth, model, tight, status=1)["accuracy"] == "approximate"

    draft = architectures.llama(1).write(tmp_path, "mtp-gemma-Q4_K.gguf")
    variant = fit(berth, model, [gpu(0, 80)])
    assert variant["memory"]["weights_bytes"] > seeing["weights_bytes"] + 800 * MIB
    assert variant["memory"]["kv_cache_bytes"] == seeing["kv_cache_bytes"] + 16 * MIB
    assert value_of(variant["placements"][0], "--mmproj") == str(projector)
    assert value_of(variant["placements"][0], "--model-draft") == str(draft)


def test_a_built_in_draft_head_is_loaded_and_its_buffers_are_named(berth, tmp_path):
    without = memory(berth, architectures.qwen35moe().write(tmp_path))
    variant = fit(berth, architectures.qwen35moe(predicted=1).write(tmp_path), [cpu(64)])
    assert variant["memory"]["weights_bytes"] > without["weights_bytes"] + 450 * MIB
    assert variant["memory"]["kv_cache_bytes"] == without["kv_cache_bytes"]
    assert "draft head is off" in " ".join(variant["assumptions"])


def test_an_untested_architecture_is_approximate(berth, tmp_path):
    variant = fit(berth, architectures.llama(name="novel").write(tmp_path), [gpu(0, 24)])
    assert_has(variant, {"accuracy": "approximate", "memory": {"kv_cache_bytes": 512 * MIB}})
    assert "'novel'" in variant["assumptions"][0]


@pytest.mark.parametrize(("gib", "fits"), [(24, None), (0.5, False)])
def test_a_model_that_cannot_be_sized_never_fits(berth, tmp_path, gib, fits):
    tensors = [("w", "F16", (1024, 512 * 1024))]
    model = write_gguf(tmp_path / "model.gguf", {"general.architecture": "flux"}, tensors)
    expected = {"weights_bytes": GIB, "kv_cache_bytes": None, "total_bytes": None}
    assert_has(
        fit(berth, model, [gpu(0, gib)], status=1),
        {"accuracy": "unknown", "fits": fits, "placements": [], "memory": expected},
    )


@pytest.mark.parametrize("value", [0, 1, 2**32 - 1, 2**53, -1, 0.5, "many", [], [-1.0, 1e38]])
def test_absurd_shapes_give_an_answer(berth, tmp_path, value):
    network = architectures.qwen35("qwen35moe", 4)
    numbers = [key for key, each in network.metadata.items() if type(each) is int]
    for spared in ((), ("block_count", "embedding_length", "nextn_predict_layers")):
        changed = {key: value for key in numbers if not key.endswith(spared)}
        model = write_gguf(tmp_path / "model.gguf", network.metadata | changed, network.tensors)
        assert fit(berth, model, [gpu(0, 0.2), gpu(1, 0.2), cpu(0.2)], status=1)["fits"] is False


def test_a_draft_head_without_any_heads_is_sized_by_its_weights(berth, tmp_path):
    network = architectures.glm4moe()
    network.heads(0, 0)
    assert fit(berth, network.write(tmp_path), [cpu(999)], status=1)["accuracy"] == "unknown"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--kv-type", "q3"), "q8_0"),
        (("--kv-type", "q8_0", "--flash-attention", "off"), "needs flash attention"),
        (("--parallel", 257), "256 sequences"),
        (("--context", 2, "--parallel", 4), "all sequences"),
        (("--context", "lots"), "32k"),
        (("--context", "9999m"), "between"),
        (("--flash-attention", "maybe"), "on or off"),
        (("--engine", "sglang"), "vllm"),
    ],
)
def test_options_that_the_engine_would_refuse_are_refused(berth, tmp_path, options, cause):
    assert (
        cause in berth.run("fit", architectures.llama(1).write(tmp_path), *options, status=2).stderr
    )


def test_options_may_be_typed_in_several_ways(berth, tmp_path):
    model = architectures.llama(1).write(tmp_path)
    sizes = {cache(berth, model, each, "--kv-type", "Q8_0") for each in (32768, "32K", "32,768")}
    assert sizes == {2048 * 34 // 32 * 32768}


def test_vllm_takes_a_share_of_the_total_memory(berth, tmp_path):
    model = checkpoint(tmp_path, LLAMA_8B)
    variant = fit(berth, model, [gpu(0, 80)], "--context", "32k", "--parallel", 4)
    assert_has(variant, {"options": {"engine": "vllm"}, "accuracy": "approximate"})
    (placement,) = variant["placements"]
    assert placement["argv"][:3] == ["vllm", "serve", str(model)]
    assert value_of(placement, "--max-model-len") == "8192"
    share = float(value_of(placement, "--gpu-memory-utilization")) * 80 * GIB
    assert variant["memory"]["total_bytes"] < share < placement["devices"][0]["bytes"] < 23 * GIB

    assert "GGUF" in berth.run("fit", model, "--engine", "llama.cpp", status=2).stderr


def test_vllm_splits_every_layer_among_a_number_that_divides_the_heads(berth, tmp_path):
    model = checkpoint(tmp_path, LLAMA_8B | {"num_key_value_heads": 2}, gib=40)
    assert not fit(berth, model, [gpu(index, 24) for index in range(3)], status=1)["fits"]
    (placement,) = fit(berth, model, [gpu(index, 24) for index in range(5)])["placements"]
    assert layout(placement) == [(f"gpu{index}", 32) for index in range(4)]
    assert value_of(placement, "--tensor-parallel-size") == "4"


def test_packed_weights_count_as_parameters_and_wide_ones_are_narrowed(berth, tmp_path):
    config = LLAMA_8B | {"quantization_config": {"quant_method": "awq", "bits": 4}}
    tensors = {"layers.0.q.qweight": ("I32", [4096, 512]), "layers.0.q.scales": ("F16", [32, 4096])}
    variant = fit(berth, checkpoint(tmp_path, config, tensors), [gpu(0, 24)])
    assert variant["model"]["parameters"] == 4096 * 4096
    model = checkpoint(tmp_path, LLAMA_8B, {"layers.0.q.weight": ("F32", [1024, 1024])})
    assert memory(berth, model)["weights_bytes"] == 2 * MIB
