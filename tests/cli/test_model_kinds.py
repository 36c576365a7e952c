"""Telling what a model is, and saying so where only its weights can be sized."""

import json

import pytest

from cli.fitting import ask, fit, gpu, value_of
from cli.harness import GIB, MIB, assert_has, write_tree
from cli.hub import Hub
from cli.model_files import LFS_POINTER, refusal, write_safetensors
from cli.training import write_published_model

CARD = [gpu(0, 24)]
SOME_WEIGHTS = {"blocks.0.weight": ("BF16", [1024, 1024])}
LAYERS = {"num_hidden_layers": 12, "hidden_size": 768, "num_attention_heads": 12}
LORA = {
    f"base_model.model.model.layers.0.self_attn.q_proj.lora_{half}.weight": ("BF16", [16, 32768])
    for half in "AB"
}


def write_folder(folder, config, tensors=SOME_WEIGHTS, name="model.safetensors"):
    write_safetensors(folder / name, tensors)
    return write_tree(folder, {"config.json": json.dumps(config)})


def write_hole(path, size):
    write_tree(path.parent, {path.name: b""})
    with path.open("r+b") as file:
        file.truncate(size)


def write_adapter(folder, base):
    write_safetensors(folder / "adapter_model.safetensors", LORA)
    config = {"peft_type": "LORA", "r": 64, "target_modules": ["q_proj"]}
    config["base_model_name_or_path"] = str(base)
    return write_tree(folder, {"adapter_config.json": json.dumps(config)})


@pytest.mark.parametrize(
    ("config", "kind", "engine"),
    [
        ({"model_type": "vit", "patch_size": 16, **LAYERS}, "vision", "transformers"),
        ({"architectures": ["ResNetForImageClassification"]}, "vision", "transformers"),
        ({"pretrained_cfg": {"input_size": [3, 224, 224]}}, "vision", "transformers"),
        ({"text_config": {"model_type": "clip_text_model", **LAYERS}}, "vision", "transformers"),
        ({"model_type": "wav2vec2", "vocab_size": 32, **LAYERS}, "speech", "transformers"),
        ({"model_type": "t5", "num_layers": 6, "d_model": 512}, "encoder_decoder", "transformers"),
        ({"is_encoder_decoder": True, **LAYERS}, "encoder_decoder", "transformers"),
        ({"_class_name": "AutoencoderKL", "_diffusers_version": "0.30"}, None, "diffusers"),
        ({"model_type": "rwkv", "vocab_size": 50277, **LAYERS}, "generator", "vllm"),
    ],
)
def test_what_cannot_be_sized_has_its_weights_and_no_verdict(berth, tmp_path, config, kind, engine):
    model = write_folder(tmp_path / "model", config)
    assert_has(
        fit(berth, model, CARD, status=1),
        {
            "model": {"kind": kind},
            "options": {"engine": engine},
            "memory": {"weights_bytes": 2 * MIB, "total_bytes": None},
            "fits": None,
            "placements": [],
        },
    )
    text = berth.run("fit", model, "--assume=RTX 4090", status=1).stdout
    assert "Unknown: berth can size only its weights" in text
    assert "tokens" not in text
    assert fit(berth, model, [gpu(0, 1 / 1024)], status=1)["fits"] is False


@pytest.mark.parametrize(
    ("name", "classes"),
    [("BERT-base", ["BertModel"]), ("Qwen3-0.6B", ["Qwen3ForSequenceClassification"])],
)
def test_a_model_that_writes_no_text_has_no_speed(berth, tmp_path, name, classes):
    variant = fit(berth, write_published_model(tmp_path, name, architectures=classes), CARD)
    assert variant["model"]["kind"] == "encoder"
    assert variant["placements"][0]["tokens_per_second"] is None


def test_the_lower_bound_is_the_weights_as_they_would_be_loaded(berth, tmp_path):
    model = write_folder(tmp_path / "m", {"model_type": "t5"}, {"w": ("F32", [10 * GIB])})
    for flags, size, fits in [
        ([], 40, None),
        (["--dtype=fp32"], 40, False),
        (["--dtype=bf16"], 20, None),
        (["--train=qlora"], 5, None),
    ]:
        variant = fit(berth, model, CARD, *flags, status=1)
        assert (variant["memory"]["weights_bytes"], variant["fits"]) == (size * GIB, fits)
    assert "--vram" in ask(berth, CARD, "resolve", "--model", model, status=1)["hints"][0]


def test_the_plain_rule_is_never_used_silently(berth, tmp_path):
    model = write_published_model(tmp_path, "Llama-3.2-1B", model_type="unheard_of")
    assert "no rule for the type 'unheard_of'" in fit(berth, model, CARD)["assumptions"][0]


def test_whisper_has_its_own_length_and_caches_what_it_heard(berth, tmp_path):
    config = {"model_type": "whisper", "d_model": 1280, "decoder_layers": 4, "vocab_size": 51866}
    config |= {"decoder_attention_heads": 20, "max_source_positions": 1500}
    variant = fit(berth, write_folder(tmp_path, config | {"max_target_positions": 448}), CARD)
    assert variant["memory"]["kv_cache_bytes"] == 4 * 2 * 1280 * 2 * (448 + 1500)
    assert value_of(variant["placements"][0], "--max-model-len") == "448"
    assert variant["placements"][0]["tokens_per_second"] is None


def test_an_mlx_checkpoint_is_unpacked_and_for_mlx_alone(berth, tmp_path):
    tensors = {
        "model.layers.0.self_attn.k_proj.weight": ("U32", [4096, 512]),
        "model.layers.0.self_attn.k_proj.scales": ("BF16", [4096, 64]),
        "model.layers.0.self_attn.k_proj.biases": ("BF16", [4096, 64]),
    }
    config = {"model_type": "qwen3", "quantization": {"bits": 4, "group_size": 64}, **LAYERS}
    model = write_folder(tmp_path / "model", config, tensors)
    expected = {"model": {"parameters": 4096 * 4096}, "options": {"engine": "mlx"}, "fits": None}
    assert_has(fit(berth, model, CARD, status=1), expected)
    for flag in "--engine=vllm", "--train=lora":
        assert "is for mlx" in ask(berth, CARD, "fit", model, flag, status=2)["error"]["message"]


def test_a_pipeline_is_the_sum_of_its_parts_in_one_precision(berth, tmp_path):
    part = ["diffusers", "Part"]
    index = {"_class_name": "FluxPipeline", "safety_checker": [None, None], "scheduler": part}
    index |= dict.fromkeys(["transformer", "vae", "text_encoder"], part)
    model = write_tree(tmp_path / "flux", {"model_index.json": json.dumps(index)})
    write_folder(model / "transformer", {}, name="diffusion_pytorch_model.safetensors")
    write_folder(model / "transformer", {}, name="diffusion_pytorch_model.fp16.safetensors")
    write_folder(model / "vae", {}, name="diffusion_pytorch_model.fp16.safetensors")
    write_safetensors(model / "all-in-one.safetensors", SOME_WEIGHTS)
    assert '"text_encoder" has no weights' in refusal(berth, model)
    write_tree(model, {"text_encoder/config.json": "{}"})
    write_hole(model / "text_encoder/pytorch_model.bin", 5 * MIB)
    expected = {"model": {"kind": "pipeline", "architecture": "FluxPipeline"}, "fits": None}
    expected |= {"memory": {"weights_bytes": 9 * MIB}, "options": {"engine": "diffusers"}}
    for name in model, model / "model_index.json":
        assert_has(fit(berth, name, CARD, status=1), expected)


def test_a_copy_in_another_precision_is_not_counted(berth, tmp_path):
    model = write_published_model(tmp_path, "DistilBERT")
    alone = fit(berth, model, CARD)["memory"]
    (model / "model.safetensors").rename(model / "weights.safetensors")
    write_safetensors(model / "weights.fp16.safetensors", SOME_WEIGHTS)
    assert fit(berth, model, CARD)["memory"] == alone


def test_mistrals_own_layout_is_read(berth, tmp_path):
    params = {"dim": 512, "n_layers": 4, "n_heads": 8, "n_kv_heads": 2, "head_dim": 128}
    write_tree(tmp_path / "m", {"params.json": json.dumps(params | {"vocab_size": 1000})})
    write_safetensors(tmp_path / "m/consolidated.safetensors", SOME_WEIGHTS)
    variant = fit(berth, tmp_path / "m", CARD, "--context=1024")
    assert variant["memory"]["kv_cache_bytes"] == 1024 * 4 * 2 * 2 * 128 * 2
    assert variant["placements"][0]["argv"][2] == str(tmp_path / "m")


def test_pickles_are_sized_by_their_files_and_config(berth, tmp_path):
    model = write_published_model(tmp_path, "Llama-3.2-1B")
    expected = fit(berth, model, CARD, "--train=lora")
    (model / "model.safetensors").unlink()
    for shard in 1, 2:
        name = f"pytorch_model-0000{shard}-of-00002.bin"
        write_hole(model / name, expected["model"]["parameters"])
    write_hole(model / "training_args.bin", GIB)
    variant = fit(berth, model, CARD, "--train=lora")
    assert variant["memory"] == expected["memory"]
    assert variant["model"] == expected["model"] | {"format": "pytorch"}
    assert any("does not open" in each for each in variant["assumptions"])
    write_tree(model, {name: LFS_POINTER})
    assert "Git LFS" in refusal(berth, model)
    (model / name).unlink()
    assert f"{name} is missing" in refusal(berth, model)


def test_each_onnx_file_is_a_variant_with_its_data(berth, tmp_path):
    sizes = {"model.onnx": 1, "model.onnx_data": 89, "model_q4.onnx": 20}
    for name, size in sizes.items():
        write_hole(tmp_path / "m/onnx" / name, size * MIB)
    write_tree(tmp_path / "m", {"config.json": json.dumps({"model_type": "bert", **LAYERS})})
    variants = ask(berth, CARD, "fit", tmp_path / "m", status=1)["variants"]
    assert [each["memory"]["weights_bytes"] for each in variants] == [20 * MIB, 90 * MIB]
    expected = {
        "model": {"format": "onnx", "kind": "encoder"},
        "options": {"engine": "onnxruntime"},
    }
    assert_has(variants, [expected] * 2)
    for name in "encoder_model", "decoder_model", "decoder_with_past_model":
        write_hole(tmp_path / f"pair/{name}.onnx", 3 * MIB)
    assert fit(berth, tmp_path / "pair", CARD, status=1)["memory"]["weights_bytes"] == 6 * MIB


def test_an_adapter_is_sized_with_its_base(berth, tmp_path):
    base = write_published_model(tmp_path, "Llama-3.2-1B")
    adapter = write_adapter(tmp_path / "adapter", base)
    alone = fit(berth, base, CARD, "--engine=transformers")["memory"]["weights_bytes"]
    for name in adapter, adapter / "adapter_model.safetensors", adapter / "adapter_config.json":
        variant = fit(berth, name, CARD)
        assert variant["memory"]["weights_bytes"] == alone + 4 * MIB
        assert variant["model"]["base"] == str(base)
    trained = fit(berth, adapter, CARD, "--train=lora")["options"]
    assert_has(trained, {"lora_rank": 64, "lora_targets": ["q_proj"]})
    (placement,) = fit(berth, adapter, CARD, "--engine=vllm")["placements"]
    assert placement["argv"][2] == str(base)
    assert value_of(placement, "--lora-modules") == f"adapter={adapter}"


def test_an_adapter_without_its_base_is_refused_by_name(berth, tmp_path):
    adapter = write_adapter(tmp_path / "adapter", "org/large")
    write_tree(adapter, {"config.json": json.dumps({"model_type": "llama", **LAYERS})})
    with Hub(tmp_path / "hub").running() as hub:
        for name in adapter, adapter / "adapter_model.safetensors":
            assert 'an adapter for "org/large"' in refusal(berth, name, HF_ENDPOINT=hub.url)
        assert not hub.requests
    style = write_safetensors(tmp_path / "style.safetensors", LORA)
    assert "needs a base model" in refusal(berth, style)


def test_an_adapter_on_the_hub_finds_its_base_there_and_not_here(berth, tmp_path):
    with Hub(tmp_path / "hub").running() as hub:
        base = write_published_model(tmp_path, "Qwen3-0.6B")
        write_adapter(hub.main.with_name("local"), base)
        assert "cannot be read" in refusal(berth, "org/model@local", HF_ENDPOINT=hub.url)
        write_adapter(hub.main.with_name("tuned"), "org/model")
        base.rename(hub.main)
        answer = berth.json("fit", "org/model@tuned", "--assume=RTX 4090", HF_ENDPOINT=hub.url)
    assert_has(answer["variants"][0]["model"], {"base": "org/model", "architecture": "qwen3"})


def test_a_repository_needs_no_prefix_and_a_path_wins(berth, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Hub(tmp_path / "hub").running() as hub:
        berth.environment["HF_ENDPOINT"] = hub.url
        write_folder(hub.main, {"model_type": "t5"})
        for name in "org/model", "https://huggingface.co/org/model/tree/main", "hf.co/org/model":
            assert fit(berth, name, CARD, status=1)["model"]["reference"] == "hf:org/model"
        (tmp_path / "org").mkdir()
        assert "no such file or folder" in refusal(berth, "org/model")
