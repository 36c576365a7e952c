"""berth's sizes and commands for Ollama's models, against the real Ollama and llama.cpp."""

import contextlib
import json
import re
import socket
import subprocess
import urllib.request

import pytest

from cli import ollama_models
from cli.fitting import ask, cpu, fit
from cli.harness import MIB, wait_until
from cli.nvidia import EMPTY_24_GIB, rtx_4090
from cli.ollama_models import store_model
from cli.ollama_registry import Registry
from cli.servers import Sandbox

pytestmark = pytest.mark.servers

SETTINGS = (
    (),
    ("--context", 16384, "--flash-attention", "off"),
    ("--context", 32768, "--kv-type", "q8_0"),
    ("--context", 32768, "--parallel", 2),
)
UNITS = {"B": 1 / MIB, "KiB": 1 / 1024, "MiB": 1, "GiB": 1024}


class Server:
    def __init__(self, address, log):
        self.address, self.log = address, log
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, path, **body):
        data = json.dumps(body | {"stream": False}).encode() if body else None
        with self.opener.open(f"http://{self.address}/api/{path}", data, timeout=120) as reply:
            return json.load(reply)

    def answers(self):
        with contextlib.suppress(OSError):
            return self.call("version")

    def sizes(self):
        """(weights, cache, compute) in MiB, as allocated."""
        log = self.log.read_text()

        def from_llama_cpp(*names):
            pattern = rf"(?:{'|'.join(names)}) buffer size = *(\S+)"
            return sum(map(float, re.findall(pattern, log)))

        def from_own_engine(name):
            size, unit = re.findall(rf'msg="{name}" device=CPU size="(\S+) (\w+)"', log)[-1]
            return float(size) * UNITS[unit]

        if "buffer size" in log:
            return from_llama_cpp("model"), from_llama_cpp("KV", "RS"), from_llama_cpp("compute")
        return tuple(map(from_own_engine, ("model weights", "kv cache", "compute graph")))


@contextlib.contextmanager
def serving(tool, home, argv=("ollama", "serve"), environment=None):
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        address = f"127.0.0.1:{vacant.getsockname()[1]}"
    variables = {"PATH": str(tool("ollama") / "bin"), "HOME": str(home), "OLLAMA_NO_CLOUD": "1"}
    variables |= (environment or {}) | {"OLLAMA_HOST": address}
    server = Server(address, home / "log")
    with (
        server.log.open("w") as log,
        subprocess.Popen(argv, env=variables, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(server.answers, "Ollama")
            yield server
        finally:
            process.terminate()


@pytest.mark.parametrize("make", ollama_models.ALL, ids=lambda make: make.__name__)
def test_ollama_takes_what_berth_says(berth, tool, tmp_path, make):
    model = store_model(tmp_path / ".ollama/models", "m", make().write(tmp_path))
    refused = {
        "gemma2": "--kv-type",
        "deepseek2": "--kv-type",
        "qwen35": "--parallel",
        "lfm2": "--parallel",
    }.get(make.__name__)
    for setting in SETTINGS:
        if refused in setting:
            ask(berth, [cpu(64)], "fit", model, *setting, status=2)
            continue
        variant = fit(berth, model, [cpu(64)], *setting)
        placement = variant["placements"][0]
        with serving(tool, tmp_path, placement["argv"], placement["environment"]) as server:
            server.call("generate", model="m")
            real = server.sizes()
        ours = [
            variant["memory"][f"{key}_bytes"] / MIB for key in ("weights", "kv_cache", "compute")
        ]
        assert ours[0] == pytest.approx(real[0], rel=0.01, abs=0.1), setting
        assert real[1] - 0.1 <= ours[1] <= real[1] * 1.03 + 0.1, setting
        assert sum(real) * 0.99 <= sum(ours) <= sum(real) + 256, setting


def test_a_modelfiles_context_wins_and_the_trained_one_is_the_limit(berth, tool, tmp_path):
    store = tmp_path / ".ollama/models"
    store_model(store, "own", ollama_models.llama().write(tmp_path), num_ctx=2048)
    store_model(store, "short", ollama_models.llama(context=1024).write(tmp_path))
    with serving(tool, tmp_path, environment={"OLLAMA_CONTEXT_LENGTH": "4096"}) as server:
        for name in ("own", "short"):
            server.call("generate", model=name)
            loaded = {each["name"]: each["context_length"] for each in server.call("ps")["models"]}
            variant = fit(berth, f"ollama:{name}", [cpu(64)])
            assert variant["options"]["context"] == loaded[f"{name}:latest"] < 4096


def test_run_starts_a_pinned_server_beside_one_that_runs(berth, drivers, tool, tmp_path):
    store_model(tmp_path / ".ollama/models", "tiny", ollama_models.llama().write(tmp_path))
    drivers.install(*(rtx_4090(bus, **EMPTY_24_GIB) for bus in (1, 2)), parts=["nvml"])
    ollama = tool("ollama") / "bin/ollama"
    with Sandbox(tmp_path, "localhost") as box:
        box.environment |= berth.environment | {"OLLAMA_NO_CLOUD": "1"}
        box.environment |= {"PATH": f"{ollama.parent}:/usr/bin", "OLLAMA_HOST": "127.0.0.1:11434"}
        box.add_client(ollama)
        box.start(ollama, "serve")
        box.wait_until(lambda: "tiny:latest" in box.run("ollama", "list", check=False))

        model = ("--model", "tiny:latest", "--context", "2048")
        box.start(berth.program, "run", *model, "--exclude", "cuda:0")
        box.add_client(ollama, OLLAMA_HOST="127.0.0.1:11436")
        try:
            box.wait_until(lambda: "tiny:latest" in box.run("ollama", "list", check=False))
            box.run("ollama", "run", "tiny", "", stdin="")
            assert " 2048 " in box.run("ollama", "ps")
        finally:
            for daemon in box.daemons:
                daemon.terminate()
                daemon.wait()
    settings = re.findall(r'msg="server config".*', (tmp_path / "log").read_text())[-1]
    assert re.search(r"CUDA_VISIBLE_DEVICES:(1|GPU-\S+) ", settings)


def test_the_real_ollama_pulls_from_the_stand_in_what_berth_sized(berth, tool, tmp_path):
    with Registry().running() as registry:
        content = ollama_models.llama().write(tmp_path).read_bytes()
        registry.add("me/tiny:q4", model=content, params=b'{"num_ctx": 2048}')
        name = f"{registry.url.removeprefix('http://')}/me/tiny:q4"
        berth.environment["BERTH_OLLAMA_REGISTRY"] = registry.url
        before = fit(berth, f"ollama:{name}", [cpu(64)])
        with serving(tool, tmp_path) as server:
            assert server.call("pull", model=f"http://{name}", insecure=True)["status"] == "success"
    berth.environment["BERTH_OLLAMA_REGISTRY"] = "off"
    after = fit(berth, f"ollama:{name}", [cpu(64)])
    assert (before["memory"], before["options"]) == (after["memory"], after["options"])


def with_tensor(name):
    net = ollama_models.llama()
    net.floats(name, 32)
    return net


def without_epsilon():
    net = ollama_models.gemma3()
    del net.metadata["gemma3.attention.layer_norm_rms_epsilon"]
    return net


def named(architecture):
    return lambda: ollama_models.dense(architecture)


OLLAMAS_OWN = {
    "encoder": lambda: with_tensor("v.blk.0.attn_q.weight"),
    "draft": lambda: with_tensor("mtp.fc.weight"),
    "gemma3": without_epsilon,
    "qwen35": ollama_models.qwen35,
    "lfm2": ollama_models.lfm2,
    "gptoss": ollama_models.gptoss,
} | {
    name: named(name)
    for name in [
        "deepseekocr",
        "glm4moelite",
        "glmocr",
        "mllama",
        "nemotron_h_omni",
        "olmo3",
        "qwen25vl",
    ]
}
PLAIN = {"llama": ollama_models.llama, "plain_gemma3": ollama_models.gemma3}


@pytest.mark.parametrize("name", OLLAMAS_OWN | PLAIN)
def test_llama_cpp_is_refused_for_the_files_that_it_cannot_load(berth, tool, tmp_path, name):
    store = tmp_path / ".ollama/models"
    model = store_model(store, "m", (OLLAMAS_OWN | PLAIN)[name]().write(tmp_path))
    (blob,) = store.glob("blobs/*")
    command = [tool("llama.cpp") / "bin/llama-fit-params", "--fit-print", "on", "-m", blob]
    variables = {"GGML_NO_BACKTRACE": "1", "VK_ICD_FILENAMES": "/nonexistent"}
    loads = subprocess.run(command, env=variables, capture_output=True, timeout=120).returncode == 0
    assert loads == (name in PLAIN)
    answer = ask(berth, [cpu(64)], "fit", model, "--engine=llama.cpp", status=0 if loads else 2)
    if loads:
        assert str(blob) in answer["variants"][0]["placements"][0]["argv"]
    else:
        assert "llama.cpp cannot load" in answer["error"]["message"]
