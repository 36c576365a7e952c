"""berth's sizes and commands, against llama.cpp itself."""

import json
import re
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from cli import architectures
from cli.fitting import cpu, fit, gpu, memory, value_of
from cli.gguf import vocabulary
from cli.harness import MIB, skip, wait_until

pytestmark = pytest.mark.servers

SETTINGS = (
    ("--context", 4096),
    ("--context", 131072, "--kv-type", "q8_0"),
    ("--context", 32768, "--flash-attention", "off"),
    ("--context", 50000, "--parallel", 4),
)
LAVAPIPE = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))


def environment(gpus=0):
    """Each GPU is Mesa's software one, which llama.cpp takes for a real one when it is named."""
    variables = {"GGML_NO_BACKTRACE": "1", "VK_ICD_FILENAMES": "/nonexistent"}
    if gpus and not LAVAPIPE:
        skip("Mesa's Vulkan drivers are not installed; ./dev test --all does that")
    if gpus:
        variables["VK_ICD_FILENAMES"] = str(LAVAPIPE[0])
        variables["GGML_VK_VISIBLE_DEVICES"] = ",".join("0" * gpus)
    return variables


def run_for_log(command, last_words, gpus=0):
    """llama.cpp's programs can exit before their log is written."""
    for _ in range(20):
        result = subprocess.run(
            command, env=environment(gpus), capture_output=True, text=True, timeout=120
        )
        if last_words in result.stderr:
            return result
    pytest.fail(result.stderr[-2000:])


def oracle(tool, placement, gpus=0):
    """(weights, cache, compute) in MiB by device, for the arguments that berth gives the server."""
    arguments = [each for each in placement["argv"][1:] if each != "--embeddings"]
    command = [tool("llama.cpp") / "bin/llama-fit-params", "--fit-print", "on", "--no-repack", "-v"]
    result = run_for_log(command + arguments, "reserve took", gpus)
    rows = (line.split() for line in result.stdout.splitlines())
    sizes = {name: [int(each) for each in figures] for name, *figures in rows}
    if not gpus:
        # Its summary counts the CPU's compute buffer twice.
        sizes["Host"][2] = float(re.findall(r"compute buffer size = *(\S+)", result.stderr)[-1])
    return sizes


def assert_same(size, expected, what):
    """The oracle rounds down to whole MiB."""
    assert expected * 0.995 <= size / MIB <= max(expected * 1.005, expected + 1), what


def assert_total(size, expected, tools, what):
    """The rules are for build 9222. ./dev oracles llama.cpp gives the tools of a newer one."""
    least, most, spare = (0.98, 1.08, 384) if tools.name == "newest" else (0.99, 1.03, 256)
    assert expected * least <= size / MIB <= max(expected * most, expected + spare), what


@pytest.mark.parametrize("make", architectures.ALL, ids=lambda make: make.__name__)
def test_sizes_match_llama_cpp(berth, tool, tools, tmp_path, make):
    model = make().write(tmp_path)
    for setting in SETTINGS:
        variant = fit(berth, model, [cpu(4096)], *setting)
        weights, cache, compute = oracle(tool, variant["placements"][0])["Host"]
        sizes, total = variant["memory"], weights + cache + compute
        assert variant["accuracy"] == "verified"
        assert_total(sizes["total_bytes"], total, tools, setting)
        if tools.name != "newest":
            assert_same(sizes["weights_bytes"], weights, setting)
            assert_same(sizes["kv_cache_bytes"], cache, setting)


# The software GPU takes no tensor above 128 MiB, so the vocabularies are small.
def dense(**options):
    return architectures.llama(vocabulary=32000, **options)


def sparse():
    return architectures.llama(24, 2048, 32, 4, 1024, 32000, experts=(64, 4))


@pytest.mark.parametrize(
    ("model", "sizes", "strategy"),
    [
        (dense(), [8], "one_gpu"),
        (dense(tied=True), [8], "one_gpu"),
        (dense(), [4, 2.5], "split"),
        (dense(), [2, 3, 2.5], "split"),
        (dense(), [3], "layers_on_cpu"),
        (dense(), [2, 1.5], "layers_on_cpu"),
        (sparse(), [3], "experts_on_cpu"),
        (sparse(), [2, 2], "experts_on_cpu"),
    ],
)
def test_llama_cpp_puts_on_each_gpu_what_berth_says(berth, tool, tmp_path, model, sizes, strategy):
    gpus = [gpu(index, size, accelerator="vulkan") for index, size in enumerate(sizes)]
    variant = fit(berth, model.write(tmp_path), [*gpus, cpu(64)], "--context", 8192)
    placement = variant["placements"][0]
    assert placement["strategy"] == strategy

    actual = oracle(tool, placement, len(sizes))
    parts = placement["devices"] + [placement["host"]] * (placement["host"] is not None)
    assert len(parts) == len(actual) == len(sizes) + 1
    for part, (name, (weights, cache, compute)) in zip(parts, actual.items(), strict=True):
        assert_same(part["weights_bytes"], weights, name)
        assert_same(part["kv_cache_bytes"], cache, name)
        assert compute <= part["compute_bytes"] / MIB <= compute + 256, name


def tiny():
    network = architectures.llama(2, 256, 4, 2, 512, 512)
    network.metadata |= vocabulary(512)
    return network


@pytest.mark.parametrize("flash", ["on", "off"])
def test_a_projector_takes_what_llama_cpp_gives_it(berth, tool, tmp_path, flash):
    model = tiny().write(tmp_path)
    alone = memory(berth, model, "--flash-attention", flash)
    projector = architectures.write_projector(tmp_path / "mmproj-F16.gguf", 256)
    seeing = memory(berth, model, "--flash-attention", flash)

    # It sizes its buffers, and then stops for want of the image.
    command = [tool("llama.cpp") / "bin/llama-mtmd-cli", "-m", model, "--mmproj", projector, "-v"]
    command += ["-fa", flash, "-c", "512", "-t", "1", "--chat-template", "gemma", "-p", "x"]
    log = run_for_log([*command, "--image", tmp_path / "absent.png"], "Unable to open").stderr
    weights = float(re.findall(r"model size: *(\S+)", log)[-1])
    compute = float(re.findall(r"compute buffer size = *(\S+)", log)[-1])
    assert_same(seeing["weights_bytes"] - alone["weights_bytes"], weights, "weights")
    assert compute <= (seeing["compute_bytes"] - alone["compute_bytes"]) / MIB <= compute + 100


@pytest.mark.parametrize("flash", ["on", "off"])
def test_an_encoder_gets_a_batch_as_long_as_its_input(berth, tool, tools, tmp_path, flash):
    model = architectures.bert(context=8192).write(tmp_path)
    variant = fit(berth, model, [cpu(64)], "--context", 8192, "--flash-attention", flash)
    placement = variant["placements"][0]
    assert value_of(placement, "--batch-size") == value_of(placement, "--ubatch-size") == "8192"
    total = sum(oracle(tool, placement)["Host"])
    assert_total(variant["memory"]["total_bytes"], total, tools, flash)


def test_the_server_starts_with_berths_command_and_answers(berth, tool, tmp_path):
    options = ("--context", 1024, "--parallel", 2, "--kv-type", "q8_0")
    placement = fit(berth, tiny().write(tmp_path), [cpu(4)], *options)["placements"][0]
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, body=None):
        data = json.dumps(body).encode() if body else None
        with opener.open(f"http://127.0.0.1:{port}/{path}", data, timeout=60) as reply:
            return json.load(reply)

    def is_ready():
        assert server.poll() is None, (tmp_path / "log").read_text()[-2000:]
        try:
            return call("health")["status"] == "ok"
        except OSError:
            return False

    variables = environment() | placement["environment"]
    variables |= {"PATH": str(tool("llama.cpp") / "bin"), "HOME": str(tmp_path)}
    command = [*placement["argv"], "--host", "127.0.0.1", "--port", str(port), "--threads", "1"]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, env=variables, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(is_ready, "llama-server")
            assert [slot["n_ctx"] for slot in call("slots")] == [512, 512]
            # Every weight is zero, so a bias picks the token.
            request = {"prompt": [1, 300], "n_predict": 3, "logit_bias": [[300, 100]]}
            assert call("completion", request)["tokens_predicted"] == 3
        finally:
            server.kill()
