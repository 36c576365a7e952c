"""Ollama's models: their engine, the names that people paste, and a stand-in for the registry."""

import socket

import pytest

from cli import architectures, ollama_models
from cli.fitting import ask, cpu, fit, gpu
from cli.harness import MIB
from cli.hub import Reply
from cli.model_files import (
    WEB_PAGE,
    gguf_bytes,
    refusal,
    variant,
    weights,
    write_model,
    write_projector,
)
from cli.ollama_models import store_model
from cli.ollama_registry import Registry


@pytest.fixture
def stored(tmp_path):
    def store(network, name="m", **parameters):
        return store_model(tmp_path / ".ollama/models", name, network.write(tmp_path), **parameters)

    return store


@pytest.fixture
def registry(berth, tmp_path):
    with Registry().running() as running:
        running.add("library/tiny:8b", model=write_model(tmp_path / "m.gguf").read_bytes())
        berth.environment["BERTH_OLLAMA_REGISTRY"] = running.url
        yield running


def test_the_command_is_a_server_on_the_chosen_gpu(berth, stored):
    options = ("--context", 16384, "--parallel", 2, "--kv-type", "q8_0")
    found = fit(berth, stored(architectures.llama()), [gpu(0, 2), gpu(1, 12), cpu(64)], *options)
    placement = found["placements"][0]
    assert (found["options"]["engine"], placement["argv"]) == ("ollama", ["ollama", "serve"])
    assert placement["environment"].items() >= {
        ("CUDA_VISIBLE_DEVICES", "1"),
        ("OLLAMA_HOST", "127.0.0.1:11436"),
        ("OLLAMA_CONTEXT_LENGTH", "8192"),
        ("OLLAMA_NUM_PARALLEL", "2"),
        ("OLLAMA_KV_CACHE_TYPE", "q8_0"),
        ("OLLAMA_VULKAN", "0"),
    }
    assert "OLLAMA_SCHED_SPREAD" not in placement["environment"]
    assert "`OLLAMA_HOST=127.0.0.1:11436 ollama run m` loads" in found["hints"][0]


def test_a_gpu_without_an_index_still_has_a_port_of_its_own(berth, stored):
    second = gpu(1, 12) | {"driver_index": None, "ordinals": {"cuda": 1}}
    found = fit(berth, stored(architectures.llama()), [gpu(0, 2), second, cpu(64)])
    assert found["placements"][0]["environment"]["OLLAMA_HOST"] == "127.0.0.1:11436"


def test_a_split_is_spread_as_it_was_leased(berth, stored):
    found = fit(berth, stored(architectures.llama()), [gpu(0, 24), gpu(1, 24)], "--count=2")
    assert found["placements"][0]["environment"]["OLLAMA_SCHED_SPREAD"] == "1"


def test_vulkan_is_turned_on_where_it_is_the_only_way(berth, stored):
    model = stored(architectures.llama())
    placement = fit(berth, model, [gpu(0, 12, accelerator="vulkan")])["placements"][0]
    assert placement["environment"]["OLLAMA_VULKAN"] == "1"
    hints = fit(berth, model, [gpu(0, 12, accelerator="oneapi")], status=1)["hints"]
    assert "ollama cannot use" in " ".join(hints)


@pytest.mark.parametrize("make", [architectures.mixtral, architectures.qwen35moe])
@pytest.mark.parametrize("sizes", [[8], [8, 6], [24, 12]])
def test_whole_layers_are_offloaded_and_each_part_fits(berth, stored, make, sizes):
    gpus = [gpu(index, size, accelerator="vulkan") for index, size in enumerate(sizes)]
    found = fit(berth, stored(make()), [*gpus, cpu(64)])
    assert "experts_on_cpu" not in {each["strategy"] for each in found["placements"]}
    best = found["placements"][0]
    assert best["devices"][0]["id"].startswith("gpu")
    assert all(part["bytes"] <= part["available_bytes"] for part in best["devices"])
    cache = sum(part["kv_cache_bytes"] for part in best["devices"])
    assert cache == pytest.approx(found["memory"]["kv_cache_bytes"], abs=8)


def test_the_context_that_ollama_would_take_by_itself_is_told(berth, stored):
    model = stored(architectures.llama_70b())
    found = fit(berth, model, [gpu(0, 48), cpu(64)])
    assert "23 GiB of GPU memory or more takes 32768 tokens" in " ".join(found["assumptions"])
    assert "Ollama takes 131072 tokens" in found["warnings"][0]
    assert not fit(berth, model, [gpu(0, 180), cpu(64)])["warnings"]


def test_a_modelfiles_context_is_the_default(berth, stored):
    model = stored(architectures.llama(), num_ctx=8192)
    found = fit(berth, model, [gpu(0, 24)])
    assert (found["options"]["context"], found["warnings"]) == (8192, [])
    assert "send num_ctx 2048" in fit(berth, model, [cpu(64)], "--context", 2048)["warnings"][0]


@pytest.mark.parametrize(
    ("make", "options", "cause"),
    [
        (ollama_models.llama, ["--kv-type=q5_0"], "ollama has no cache type"),
        (ollama_models.llama, ["--kv-type=q8_0", "--flash-attention=off"], "needs flash attention"),
        (ollama_models.llama, ["--quant=Q4_K_M"], "quantised already"),
        (ollama_models.gemma2, ["--kv-type=q8_0"], "no flash attention for this model"),
        (ollama_models.qwen35, ["--parallel=2"], "one sequence"),
        (ollama_models.gptoss, ["--engine=llama.cpp"], "no architecture 'gptoss'"),
    ],
)
def test_what_the_engine_would_ignore_or_fail_on_is_refused(berth, stored, make, options, cause):
    error = ask(berth, [cpu(64)], "fit", stored(make()), *options, status=2)["error"]
    assert cause in error["message"]


def test_a_file_of_ollamas_that_is_named_by_its_path(berth, tmp_path):
    path = ollama_models.gptoss().write(tmp_path)
    assert "llama.cpp cannot load" in berth.run("fit", path, "--assume", "L4").stderr
    error = ask(berth, [cpu(64)], "fit", path, "--engine=ollama", status=2)["error"]
    assert "ollama create" in error["hint"]


@pytest.mark.parametrize(
    ("pasted", "name"),
    [
        ("tiny:8b", "tiny:8b"),
        ("https://ollama.com/library/tiny:8b", "tiny:8b"),
        ("https://www.ollama.com/library/tiny:8b/blobs/667b0c1932bc?tab=x", "tiny:8b"),
        ("ollama.com/library/tiny/tags", "tiny"),
        ("ollama:https://ollama.com/me/tiny#readme", "me/tiny"),
    ],
)
def test_what_people_paste(berth, registry, pasted, name):
    for other in ("library/tiny:latest", "me/tiny:latest"):
        registry.manifests[other] = registry.manifests["library/tiny:8b"]
    assert variant(berth, pasted)["model"]["reference"] == f"ollama:{name}"


def test_a_file_wins_and_a_mistyped_path_sends_no_request(berth, registry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_model(tmp_path / "tiny:8b", "F16")
    assert weights(berth, "tiny:8b") == gguf_bytes("F16")
    for path in ("tiny", "m.gguf:Q4", "C:model", "./tiny:7b"):
        assert "no such file" in refusal(berth, path)
    for name in ("a/b/c/d", "a:b?c", "../tiny", "tiny:", "x" * 81):
        assert "not the name" in refusal(berth, f"ollama:{name}")
    assert not registry.requests


def test_a_model_is_sized_before_it_is_pulled(berth, registry, tmp_path):
    model = write_model(tmp_path / "large.gguf", vocabulary=65536).read_bytes()
    projector = write_projector(tmp_path / "p.gguf")
    layers = {"projector": (tmp_path / "p.gguf").read_bytes(), "params": b'{"num_ctx": 256}'}
    registry.add("library/large:latest", model=model, **layers)
    found = variant(berth, "ollama:large", HF_TOKEN="hf_secret")
    assert found["memory"]["weights_bytes"] == gguf_bytes(vocabulary=65536) + projector
    assert found["options"]["context"] == 256
    assert "downloads the model" in found["hints"][0]
    assert registry.sent < MIB < len(model) / 30
    assert not any("Authorization" in request.headers for request in registry.requests)

    registry.requests.clear()
    assert variant(berth, "ollama:large") == found
    assert [each.target for each in registry.requests] == ["/v2/library/large/manifests/latest"]
    error = ask(berth, [cpu(8)], "fit", "ollama:large", "--engine=llama.cpp", status=2)["error"]
    assert "not pulled yet" in error["message"]


def test_a_stored_model_sends_no_request(berth, registry, stored):
    variant(berth, stored(ollama_models.llama()))
    assert "ollama pull" in refusal(berth, "tiny:8b", BERTH_OLLAMA_REGISTRY="off")
    assert not registry.requests


@pytest.mark.parametrize(
    ("part", "reply", "status", "cause"),
    [
        ("/manifests/", Reply(404, {}), 2, "registry.ollama.ai does not have it; check the name"),
        ("/manifests/", Reply(401, {}), 2, "once `ollama pull` has stored it"),
        ("/manifests/", Reply(503, {}), 3, "try again later"),
        ("/manifests/", Reply(200, {}, WEB_PAGE.encode()), 2, "the registry's manifest"),
        ("/manifests/", Reply(200, {}, b'{"layers": null}'), 2, "Ollama's cloud"),
        ("/blobs/", Reply(404, {}), 2, "a layer that the manifest lists"),
        ("/blobs/", Reply(206, {"Content-Range": "bytes 0-3/4"}, b"GGUF"), 2, "has 4 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_of_the_registry_is_named(berth, registry, part, reply, status, cause):
    registry.interrupt = lambda request: reply if part in request.target else None
    message = refusal(berth, "tiny:8b", status)
    assert message.startswith("ollama:tiny:8b: ")
    assert cause in message


def test_a_node_that_holds_the_model_is_chosen_whatever_the_registry_does(
    berth, registry, closed_port
):
    def chosen(held):
        server = {"id": "ollama", "node": "far", "status": "available", "location": "network"}
        devices = [gpu(0, 80), server | {"runtimes": ["ollama"]}]
        runtimes = [{"name": "ollama", "node": "far", "models": [{"name": held}]}]
        model = ("--model", "tiny:8b", "--timeout", 1)
        return ask(berth, devices, "resolve", *model, runtimes=runtimes)["devices"][0]["id"]

    assert (chosen("tiny:8b"), chosen("other:8b")) == ("ollama", "gpu0")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port, cause in (
            (closed_port, "BERTH_OLLAMA_REGISTRY"),
            (silent.getsockname()[1], "--timeout"),
        ):
            berth.environment["BERTH_OLLAMA_REGISTRY"] = f"http://127.0.0.1:{port}"
            assert chosen("tiny:8b") == "ollama"
            error = ask(berth, [gpu(0, 80)], "fit", "tiny:8b", "--timeout", 0.3, status=3)["error"]
            assert cause in error["hint"]
