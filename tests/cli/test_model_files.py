"""Models on disk: GGUF, safetensors, Ollama's store and the Hugging Face cache."""

import ctypes
import json
import os
import socket
import subprocess

import pytest

from cli.gguf import Tensor, vocabulary, write_gguf, write_shards
from cli.harness import GIB, wait_until, write_tree
from cli.model_files import (
    CONFIG,
    METADATA,
    WIDTH,
    gguf_bytes,
    gguf_tensors,
    refusal,
    safetensors_bytes,
    safetensors_tensors,
    variant,
    variants,
    weights,
    write_checkpoint,
    write_model,
    write_projector,
    write_safetensors,
)


@pytest.mark.parametrize(
    "options",
    [{}, {"version": 2}, {"order": ">"}, {"metadata": {"general.alignment": 4096}}],
    ids=str,
)
def test_a_gguf_is_sized_by_its_tensors(berth, tmp_path, options):
    assert weights(berth, write_model(tmp_path / "m.gguf", **options)) == gguf_bytes()


def test_a_files_name_gives_neither_size_nor_format(berth, tmp_path):
    found = variant(berth, write_model(tmp_path / "tiny-0.5B-Q2_K.bin", vocabulary=1 << 25))
    assert found["model"]["quantization"] == "Q8_0"
    assert found["memory"]["weights_bytes"] == gguf_bytes(vocabulary=1 << 25) > 16 * GIB


def test_the_stated_mix_of_types_names_the_quantisation(berth, tmp_path):
    model = write_model(tmp_path / "m.gguf", "Q4_K", metadata={"general.file_type": 15})
    assert variant(berth, model)["model"]["quantization"] == "Q4_K_M"


def test_an_unknown_tensor_type_is_sized_by_its_offsets(berth, tmp_path):
    found = variant(berth, write_model(tmp_path / "m.gguf", (139, 256, 96)))
    assert found["memory"]["weights_bytes"] == gguf_bytes((139, 256, 96))
    assert any("TYPE_139" in note for note in found["assumptions"])


def test_any_shard_gives_them_all_though_the_first_is_a_stub(berth, tmp_path):
    tensors = gguf_tensors(vocabulary=1 << 25)
    shards = write_shards(tmp_path / "m", METADATA, [[], tensors[:5], tensors[5:]])
    for path in (*shards, tmp_path):
        found = variant(berth, path)
        assert found["memory"]["weights_bytes"] == gguf_bytes(vocabulary=1 << 25)
        assert str(shards[0]) in found["placements"][0]["argv"]


def test_a_projector_and_a_draft_beside_the_model_count(berth, tmp_path):
    model = write_model(tmp_path / "Q8_0/m-Q8_0.gguf")
    write_projector(tmp_path / "mmproj-F32.gguf", "F32")
    projector = write_projector(tmp_path / "mmproj-F16.gguf")
    assert weights(berth, model) == weights(berth, tmp_path) == gguf_bytes() + projector
    alone = variant(berth, model)
    assert str(tmp_path / "mmproj-F16.gguf") in alone["placements"][0]["argv"]

    write_model(tmp_path / "mtp-m-Q4_0.gguf", "Q4_0")
    total = variant(berth, model)["memory"]["total_bytes"]
    assert total >= alone["memory"]["total_bytes"] + gguf_bytes("Q4_0")


def test_another_models_projector_does_not_count(berth, tmp_path):
    text, vision = (write_model(tmp_path / f"{name}-Q8_0.gguf") for name in ("text", "vision"))
    projector = write_projector(tmp_path / "mmproj-vision-f16.gguf")
    assert weights(berth, vision) == gguf_bytes() + projector
    assert weights(berth, text) == gguf_bytes()

    write_projector(tmp_path / "mmproj-model-f16.gguf", width=2 * WIDTH)
    found = variant(berth, text)
    assert found["memory"]["weights_bytes"] == gguf_bytes()
    assert any("different hidden size" in note for note in found["assumptions"])


def test_a_folder_gives_each_whole_quantisation(berth, tmp_path):
    for kind in ("Q8_0", "Q4_0", "F16"):
        write_model(tmp_path / f"m.{kind}.gguf", kind)
    os.truncate(tmp_path / "m.F16.gguf", 100_000)
    write_tree(tmp_path, {"imatrix.gguf": "no model", "._m.Q4_0.gguf": "no model"})
    small, large = variants(berth, tmp_path)
    assert [each["model"]["quantization"] for each in (small, large)] == ["Q4_0", "Q8_0"]
    text = berth.run("fit", tmp_path, "--assume", "RTX 4090", COLUMNS=200).stderr
    assert "m.F16.gguf: the file is cut off" in text


def test_a_checkpoint_is_found_from_any_of_its_files(berth, tmp_path):
    folder = write_checkpoint(tmp_path / "m")
    write_safetensors(folder / "consolidated.safetensors", safetensors_tensors())
    for path in (folder, *folder.glob("*.json"), folder / "model-00002-of-00004.safetensors"):
        found = variant(berth, path)
        assert found["memory"]["weights_bytes"] == safetensors_bytes(safetensors_tensors())
        assert str(folder) in found["placements"][0]["argv"]
    (folder / "model.safetensors.index.json").unlink()
    assert weights(berth, folder) == safetensors_bytes(safetensors_tensors())


def test_shards_counted_from_zero_and_an_index_left_over(berth, tmp_path):
    folder = write_checkpoint(tmp_path / "m")
    for number, shard in enumerate(sorted(folder.glob("*.safetensors"))):
        shard.rename(folder / f"model-{number:05}-of-00003.safetensors")
    joined = write_safetensors(folder / "model.safetensors", safetensors_tensors("F8_E4M3"))
    assert weights(berth, folder) == safetensors_bytes(safetensors_tensors("F8_E4M3"))
    joined.unlink()
    (folder / "model.safetensors.index.json").unlink()
    for path in (folder, *folder.glob("*.safetensors")):
        assert weights(berth, path) == safetensors_bytes(safetensors_tensors())
    (folder / "model-00003-of-00003.safetensors").unlink()
    assert "missing: model-00003" in refusal(berth, folder)


def test_weights_without_a_config_never_fit(berth, tmp_path):
    model = write_safetensors(tmp_path / "m.safetensors", safetensors_tensors())
    result = berth.run("fit", model, "--assume", "RTX 4090", "--json", status=1)
    (found,) = json.loads(result.stdout)["variants"]
    assert found["memory"]["weights_bytes"] == safetensors_bytes(safetensors_tensors())
    assert found["fits"] is None


@pytest.mark.parametrize(
    ("name", "kind", "settings", "file"),
    [
        ("AWQ", "I32", {"quant_method": "awq", "bits": 4}, None),
        ("GPTQ", "I32", {"quant_method": "gptq", "bits": 4}, None),
        ("FP8", "F8_E4M3", {"quant_method": "fp8"}, None),
        ("GPTQ", "I32", {"bits": 4}, "quantize_config.json"),
        ("FP8", "F8_E4M3", {"quantization": {"quant_algo": "FP8"}}, "hf_quant_config.json"),
    ],
)
def test_quantised_checkpoints(berth, tmp_path, name, kind, settings, file):
    tensors = safetensors_tensors(kind)
    config = CONFIG | ({} if file else {"quantization_config": settings})
    folder = write_checkpoint(tmp_path / "m", tensors, config)
    found = variant(berth, write_tree(folder, {file or "unused": json.dumps(settings)}))
    assert found["model"]["quantization"] == name
    assert found["memory"]["weights_bytes"] == safetensors_bytes(tensors)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"model_type": "llava", "num_hidden_layers": 9, "text_config": CONFIG}).encode(),
        json.dumps(CONFIG | {"time_step_limit": [0.0, float("inf")]}).encode(),
        json.dumps(CONFIG, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(CONFIG).encode("utf-16"),
        json.dumps(CONFIG | {"num_hidden_layers": "2"}).encode(),
    ],
    ids=["nested", "infinity", "notepad", "powershell", "quoted"],
)
def test_a_config_as_it_is_really_written(berth, tmp_path, content):
    folder = write_checkpoint(tmp_path / "m")
    expected = variant(berth, folder)["memory"]["kv_cache_bytes"]
    found = variant(berth, write_tree(folder, {"config.json": content}))
    assert found["memory"]["kv_cache_bytes"] == expected > 0


def add_to_ollama(store, name, **layers):
    entries = []
    for kind, path in layers.items():
        digest = f"{len(list(store.glob('blobs/*'))):064x}"
        write_tree(store, {f"blobs/sha256-{digest}": path.read_bytes()})
        media_type = f"application/vnd.ollama.image.{kind}"
        entries.append({"mediaType": media_type, "digest": f"sha256:{digest}"})
    write_tree(store, {f"manifests/{name}": json.dumps({"layers": entries or None})})


def test_ollamas_store(berth, tmp_path):
    store, model = tmp_path / ".ollama/models", write_model(tmp_path / "m.gguf")
    projector = write_projector(tmp_path / "p.gguf")
    add_to_ollama(store, "registry.ollama.ai/library/tiny/latest", model=model)
    add_to_ollama(store, "hf.co/Org/Repo/Q8_0", model=model, projector=tmp_path / "p.gguf")
    for name in ("tiny", "Tiny:latest", "library/tiny"):
        assert weights(berth, f"ollama:{name}") == gguf_bytes()
    elsewhere = {"OLLAMA_MODELS": store.rename(tmp_path / "elsewhere")}
    assert weights(berth, "ollama:hf.co/org/repo:q8_0", **elsewhere) == gguf_bytes() + projector


def test_what_ollamas_store_cannot_give(berth, tmp_path):
    store, library = tmp_path / "store", "registry.ollama.ai/library"
    berth.environment["OLLAMA_MODELS"] = str(store)
    model = write_model(tmp_path / "m.gguf")
    add_to_ollama(store, f"{library}/m/cut", model=model)
    os.truncate(next(store.glob("blobs/*")), 100_000)
    add_to_ollama(store, f"{library}/m/cloud")
    add_to_ollama(store, f"{library}/m/mlx", tensor=model)
    layer = {"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:../../m.gguf"}
    write_tree(store, {f"manifests/{library}/m/out": json.dumps({"layers": [layer]})})
    for name, cause in {
        "absent": "ollama pull",
        "m": "its tags are cloud, cut, mlx, out",
        "m:cut": "cut off",
        "m:cloud": "cloud",
        "m:mlx": "MLX",
        "m:out": "64 hexadecimal digits",
        "../../..:m.gguf": "not the name",
        "m:": "not the name",
    }.items():
        assert cause in refusal(berth, f"ollama:{name}")


def test_the_hugging_face_cache_serves_without_the_hub(berth, tmp_path, closed_port):
    repository = tmp_path / "hf/hub/models--org--model"
    snapshot = write_tree(repository, {"refs/main": b"abc123"}) / "snapshots/abc123"
    tensors = gguf_tensors()
    shards = write_shards(snapshot / "m-Q8_0", METADATA, [tensors[:5], tensors[5:]])
    (repository / "blobs").mkdir()
    for index, shard in enumerate(shards):
        shard.rename(repository / f"blobs/{index}")
        shard.symlink_to(f"../../blobs/{index}")
    berth.environment["HF_HOME"] = str(tmp_path / "hf")
    berth.environment["HF_ENDPOINT"] = f"http://127.0.0.1:{closed_port}"
    for model in (repository, shards[1], "hf:org/model", "hf:org/model@abc123:q8_0"):
        assert weights(berth, model) == gguf_bytes()
    offline = berth.run("fit", "hf:org/model", "--assume", "RTX 4090", HF_HUB_OFFLINE=1)
    assert "HF_HUB_OFFLINE" in offline.stderr
    assert "cannot read from" in refusal(berth, "hf:org/model:Q4_0", 3)
    assert "not in the Hugging Face cache" in refusal(berth, "hf:org/other", HF_HUB_OFFLINE=1)


@pytest.mark.parametrize(
    "variables",
    [
        {"HF_HUB_CACHE": "~/big/hub", "HUGGINGFACE_HUB_CACHE": "/nonexistent"},
        {"HUGGINGFACE_HUB_CACHE": "$HOME/big/hub", "HF_HOME": "/nonexistent"},
        {"HF_HOME": "~/${DISK}", "DISK": "big"},
    ],
    ids=lambda variables: next(iter(variables)),
)
def test_the_cache_is_where_hugging_faces_client_looks(berth, tmp_path, variables):
    repository = write_tree(tmp_path / "big/hub/models--org--model", {"refs/main": b"abc123"})
    write_model(repository / "snapshots/abc123/m.gguf")
    assert weights(berth, "hf:org/model", HF_HUB_OFFLINE=1, **variables) == gguf_bytes()


@pytest.mark.parametrize("kind", ["eagle3", "dflash", "dspark"])
def test_a_draft_for_speculation_is_no_variant(berth, tmp_path, kind):
    write_model(tmp_path / "m/Big-Q8_0.gguf")
    write_model(tmp_path / f"m/{kind}-Big-F16.gguf", "F16")
    assert weights(berth, tmp_path / "m") == gguf_bytes()


@pytest.mark.servers
def test_every_tensor_type_has_the_size_that_ggml_gives_it(berth, tool, tmp_path):
    ggml = ctypes.CDLL(tool("llama.cpp") / "lib/libggml-base.so")
    ggml.ggml_type_name.restype = ctypes.c_char_p
    expected = {}
    for number in range(42):
        if block := ggml.ggml_blck_size(number):
            kind = (number, block, ggml.ggml_type_size(number))
            write_model(tmp_path / f"m{number}.gguf", kind)
            expected[ggml.ggml_type_name(number).decode().upper()] = gguf_bytes(kind)
    found = variants(berth, tmp_path)
    assert len(expected) == 34
    assert {v["model"]["quantization"]: v["memory"]["weights_bytes"] for v in found} == expected


@pytest.mark.servers
def test_shards_that_llama_cpp_made(berth, tool, tmp_path):
    options = ["--split-max-tensors", "8", "--no-tensor-first-split"]
    files = [write_model(tmp_path / "whole.gguf"), tmp_path / "part"]
    subprocess.run([tool("llama.cpp") / "bin/llama-gguf-split", *options, *files], check=True)
    assert weights(berth, tmp_path / "part-00003-of-00004.gguf") == gguf_bytes()


@pytest.mark.servers
def test_a_model_that_the_real_ollama_stored(berth, tool, tmp_path):
    tensors = [Tensor(*each[:3], bytes(each.bytes)) for each in gguf_tensors()]
    write_gguf(tmp_path / "m.gguf", METADATA | vocabulary(512), tensors)
    write_tree(tmp_path, {"Modelfile": "FROM ./m.gguf"})
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        host = f"127.0.0.1:{vacant.getsockname()[1]}"
    ollama = tool("ollama") / "bin/ollama"
    how = {
        "env": berth.environment | {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"},
        "cwd": tmp_path,
    }
    with subprocess.Popen([ollama, "serve"], **how) as server:
        try:
            wait_until(lambda: subprocess.run([ollama, "list"], **how).returncode == 0, "Ollama")
            subprocess.run([ollama, "create", "me/tiny:8bit"], check=True, timeout=120, **how)
        finally:
            server.terminate()
    assert weights(berth, "ollama:me/tiny:8bit") == gguf_bytes()
