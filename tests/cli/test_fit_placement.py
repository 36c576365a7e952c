"""Where `berth fit` and `--model` put a model."""

import json
import os
import random
import re
import shlex
import subprocess

import pytest

from cli import architectures
from cli.fitting import ask, cpu, fit, gpu, layout, value_of
from cli.harness import GIB, MIB, assert_has
from cli.hub import Hub


@pytest.fixture
def small(tmp_path):
    """It takes 5.6 GiB of a GPU."""
    return architectures.llama().write(tmp_path / "small")


@pytest.fixture
def large(tmp_path):
    """It takes 39 GiB of a GPU."""
    return architectures.llama_70b().write(tmp_path / "large")


def best(*arguments):
    return fit(*arguments)["placements"][0]


def resolve(berth, model, devices, *need, **options):
    return ask(berth, devices, "resolve", "--model", model, *need, **options)


def chosen(answer):
    return [device["id"] for device in answer["devices"]]


def test_one_gpu_goes_before_a_split_and_the_cpu(berth, small):
    slow = gpu(0, 24, memory={"bandwidth_bytes_per_second": 10**11})
    variant = fit(berth, small, [slow, gpu(1, 8), gpu(2, 4), cpu(32)])
    assert [layout(each) for each in variant["placements"]] == [
        [("gpu1", 32)],
        [("gpu0", 32)],
        [("cpu", 32)],
    ]
    first, _, last = variant["placements"]
    assert first["environment"]["CUDA_VISIBLE_DEVICES"] == "1"
    assert first["argv"][:3] == ["llama-server", "--model", str(small)]
    assert first["devices"][0]["overhead_bytes"] == 512 * MIB
    assert last["environment"] == {"CUDA_VISIBLE_DEVICES": ""}


def test_the_faster_reader_of_memory_goes_first(berth, small):
    (variant,) = berth.json("fit", small, "--assume", "RTX 4090,A100 80GB PCIe")["variants"]
    assert [layout(each)[0][0] for each in variant["placements"]] == ["assumed-001", "assumed-000"]


def test_a_split_goes_before_a_gpu_that_shares_the_hosts_memory(berth, large):
    shared = gpu(2, 64, accelerator="vulkan", memory={"unified": True})
    placements = fit(berth, large, [gpu(0, 24), gpu(1, 24), shared, cpu(128)])["placements"]
    assert [each["strategy"] for each in placements] == ["split", "one_gpu", "cpu"]


def test_a_full_card_fits_only_when_idle(berth, small):
    for card in (gpu(0, 24, available=2), gpu(0, 24, status="busy")):
        variant = fit(berth, small, [card], status=1)
        assert variant["fits"] is False
        assert_has(variant["placements"], [{"fits_now": False, "fits_when_idle": True}])
        assert variant["reason"].startswith("it fits when idle")
    reserved = gpu(0, 6, available=1, memory={"reserved_bytes": GIB})
    assert fit(berth, small, [reserved], status=1)["placements"] == []


def test_unknown_memory_is_no_yes_and_no_no(berth, small):
    unread = gpu(0, 24, memory={"available_bytes": None})
    assert fit(berth, small, [unread], status=1)["fits"] is None


def test_layers_are_split_in_proportion_over_the_fewest_gpus(berth, large):
    placement = best(berth, large, [gpu(0, 32), gpu(1, 8), gpu(2, 16)])
    assert layout(placement) == [("gpu0", 55), ("gpu2", 25)]
    assert value_of(placement, "--tensor-split") == "55,26"
    assert placement["environment"]["CUDA_VISIBLE_DEVICES"] == "0,2"


@pytest.mark.parametrize(
    "other",
    [
        gpu(1, 24, node="far"),
        gpu(1, 24, accelerator="rocm"),
        gpu(1, 24, id="MIG-1"),
        gpu(1, 24, status="hidden"),
    ],
)
def test_gpus_that_cannot_work_together_are_not_summed(berth, large, other):
    assert fit(berth, large, [gpu(0, 24), other], status=1)["fits"] is False


def test_memory_that_the_gpu_shares_with_the_host_counts_once(berth, large):
    shared = gpu(0, 30, accelerator="metal", memory={"unified": True})
    assert fit(berth, large, [shared, cpu(32)], status=1)["fits"] is False
    assert best(berth, large, [shared, cpu(48)])["strategy"] == "layers_on_cpu"


def test_experts_move_to_the_cpu_before_whole_layers(berth, tmp_path):
    model = architectures.qwen3moe().write(tmp_path)
    placement = best(berth, model, [gpu(0, 12), cpu(32)])
    assert placement["strategy"] == "experts_on_cpu"
    assert layout(placement) == [("gpu0", 48), ("cpu", 0)]
    one_layers_experts = 324 * MIB
    assert 0 <= 12 * GIB - placement["devices"][0]["bytes"] < one_layers_experts
    assert best(berth, model, [gpu(0, 1.8), cpu(32)])["strategy"] == "layers_on_cpu"


@pytest.mark.parametrize("devices", [[gpu(0, 8)], [gpu(0, 5), gpu(1, 4)], [cpu(8)]])
def test_the_largest_context_is_exact(berth, small, devices):
    most = best(berth, small, devices)["max_context"]
    assert 4096 < most < 131072
    assert fit(berth, small, devices, "--context", most)["fits"]
    assert not fit(berth, small, devices, "--context", most + 256, status=1)["fits"]


def test_a_no_says_by_how_much_and_its_hints_work(berth, small):
    variant = fit(berth, small, [gpu(0, 8)], "--context", "32k", status=1)
    enough = gpu(0, 8 + variant["short_by_bytes"] / GIB)
    assert fit(berth, small, [enough], "--context", "32k")["fits"]
    flags = dict(re.findall(r"with (--\S+) (\S+)", " ".join(variant["hints"])))
    assert list(flags) == ["--kv-type", "--context"]
    assert fit(berth, small, [gpu(0, 8)], "--context", flags["--context"])["fits"]
    assert fit(berth, small, [gpu(0, 8)], "--context", "32k", "--kv-type", flags["--kv-type"])[
        "fits"
    ]


def test_an_unknown_host_takes_no_layers_but_is_named(berth, large):
    (variant,) = berth.json("fit", large, "--assume", "RTX 4090", status=1)["variants"]
    assert "of RAM available would run it" in variant["hints"][0]


def test_the_best_of_a_folders_quantisations_is_chosen(berth, tmp_path):
    for kind in ("Q2_K", "Q4_K", "Q8_0", "F16"):
        architectures.llama(kind=kind).write(tmp_path / "all", f"llama-{kind}.gguf")
    for devices, index in (([gpu(0, 80)], 2), ([gpu(0, 8), cpu(64)], 1), ([cpu(64)], 1)):
        answer = ask(berth, devices, "fit", tmp_path / "all")
        assert answer["best"] == index
        name = answer["variants"][index]["model"]["reference"]
        assert resolve(berth, tmp_path / "all", devices)["reason"].startswith(name)
    text = berth.run("fit", tmp_path / "all", "--assume", "RTX 3070").stdout
    assert re.search(r"^\* Q4_K .* now +cuda:0", text, re.MULTILINE)
    assert "\n\nThe best that fits\n" in text
    assert re.search(r"^  F16 .* no +[\d.]+ GiB short", text, re.MULTILINE)


def test_experts_on_the_cpu_go_before_a_crude_quantisation(berth, tmp_path):
    for kind in ("Q2_K", "Q4_K", "Q8_0"):
        architectures.qwen3moe(kind).write(tmp_path / "all", f"qwen-{kind}.gguf")
    assert ask(berth, [gpu(0, 12), cpu(64)], "fit", tmp_path / "all")["best"] == 1
    assert ask(berth, [gpu(0, 12), cpu(4)], "fit", tmp_path / "all")["best"] == 0


def test_the_text_has_bars_and_a_command_that_a_shell_reads_back(berth, tmp_path):
    model = architectures.llama().write(tmp_path, "it's $(a) model.gguf")
    arguments = ("fit", model, "--assume", "RTX 3080 Ti", "--context", "16k")
    text = berth.run(*arguments, COLUMNS=80).stdout
    assert re.search("█+▓+▒+░+", text)
    assert "estimated" in text
    (command,) = (line for line in text.splitlines() if "llama-server" in line)
    placement = berth.json(*arguments)["variants"][0]["placements"][0]
    assert shlex.split(command)[2:] == placement["argv"]


def test_a_repository_shows_progress_on_a_terminal_and_a_command_that_fetches(berth, tmp_path):
    with Hub(tmp_path / "hub").running() as hub:
        for kind in ("Q4_K", "Q8_0"):
            architectures.llama(kind=kind).write(hub.main, f"llama-{kind}.gguf")
        berth.environment["HF_ENDPOINT"] = hub.url
        arguments = ("fit", "hf:org/model", "--assume", "RTX 3070")
        screen, terminal = os.openpty()
        with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "wb") as stderr:
            text = subprocess.check_output(
                [berth.program, *arguments], env=berth.environment, stderr=stderr, timeout=120
            )
            assert b"\rReading headers" in shown.read(4096)
        assert b"llama-server --hf-repo org/model --hf-file llama-Q4_K.gguf " in text
        assert berth.run(*arguments).stderr == ""


def test_text_from_the_file_cannot_steer_a_terminal(berth, tmp_path):
    model = architectures.llama(1, name="\x1b[2Jevil").write(tmp_path)
    assert "\x1b" not in berth.run("fit", model, "--assume", "RTX 4090").stdout


def test_resolve_gives_the_devices_and_bytes_of_the_best_placement(berth, large):
    devices = [gpu(0, 24), gpu(1, 24), gpu(2, 24, available=1), cpu(8)]
    answer, placement = resolve(berth, large, devices), best(berth, large, devices)
    assert chosen(answer) == ["gpu0", "gpu1"]
    assert answer["environment"] == placement["environment"]
    parts = [*placement["devices"], placement["host"]]
    assert answer["model_bytes"] == {part["id"]: part["bytes"] for part in parts}
    assert [each["id"] for each in answer["rejected"]] == ["gpu2", "cpu"]


def test_the_rest_of_the_need_still_holds(berth, small, large):
    devices = [gpu(0, 24), gpu(1, 8), cpu(32)]
    assert chosen(resolve(berth, small, devices, "--policy", "pack")) == ["gpu1"]
    assert chosen(resolve(berth, small, devices, "--exclude", "gpu0")) == ["gpu1"]
    assert chosen(resolve(berth, small, devices, "--count", 2)) == ["gpu0", "gpu1"]
    assert chosen(resolve(berth, small, devices, "--total-vram", "30G")) == ["gpu0", "gpu1"]
    assert chosen(resolve(berth, small, devices, "--accelerator", "none")) == ["cpu"]
    assert resolve(berth, large, devices)["model_bytes"]["cpu"] > 8 * GIB
    for need in (("--exclude", "cpu"), ("--ram", "30G"), ("--context", "128k")):
        assert "more to fit" in resolve(berth, large, devices, *need, status=1)["hints"][0]
    assert "without a model" in berth.run("check", "--context", "8k", status=2).stderr


def test_an_ollama_server_meets_the_models_that_it_holds(berth):
    server = {"id": "ollama", "node": "far", "status": "available", "location": "network"}
    devices = [gpu(0, 80), server | {"runtimes": ["ollama"]}]
    runtimes = [{"name": "ollama", "node": "far", "models": [{"name": "llama3:latest"}]}]
    answer = resolve(berth, "ollama:llama3", devices, runtimes=runtimes)
    assert (chosen(answer), answer["model_bytes"]) == (["ollama"], {})
    resolve(berth, "ollama:llama3:70b", devices, runtimes=runtimes, status=1)
    resolve(berth, "ollama:llama3", devices, "--vram", "1G", runtimes=runtimes, status=1)
    assert "llama3" in resolve(berth, "ollama:llama3", devices[:1], status=2)["error"]["message"]


def test_a_thousand_nodes_give_the_best_twenty_placements(berth, large):
    devices = [gpu(index, 24, node=f"n{node}") for node in range(1000) for index in range(8)]
    placements = fit(berth, large, [*devices, gpu(0, 80, node="z")])["placements"]
    assert [len(each["devices"]) for each in placements] == [1] + [2] * 19


@pytest.mark.parametrize("seed", range(25))
def test_every_placement_holds_the_whole_model_within_its_devices(berth, tmp_path, seed):
    draw = random.Random(seed)
    network = draw.choice([architectures.llama, architectures.qwen3moe, architectures.gemma3])()
    devices = []
    for node in "ab":
        totals = draw.choices([2, 4, 8, 12, 24], k=draw.randrange(5))
        devices += [gpu(i, size, size * draw.random(), node) for i, size in enumerate(totals)]
        devices.append(cpu(32, 32 * draw.random(), node))
    arguments = ("fit", network.write(tmp_path), "--context", draw.choice([512, 8192, 40000]))
    # A node that always has room keeps the exit status the same.
    devices.append(cpu(999, node="c"))
    (variant,) = ask(berth, devices, *arguments)["variants"]

    for placement in variant["placements"]:
        parts = [part for part in (*placement["devices"], placement["host"]) if part]
        room = "available_bytes" if placement["fits_now"] else "idle_bytes"
        assert all(part["bytes"] <= part[room] for part in parts), json.dumps(placement)
        assert sum(part["layers"] for part in parts) == network.layers
        assert sum(part["kv_cache_bytes"] for part in parts) == variant["memory"]["kv_cache_bytes"]
        assert sum(part["weights_bytes"] for part in parts) >= variant["memory"]["weights_bytes"]
    draw.shuffle(devices)
    assert ask(berth, devices, *arguments)["variants"] == [variant]
