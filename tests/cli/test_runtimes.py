"""Runtimes: made-up installations and servers first, then the real ones."""

import json
import socket
import subprocess
import sys
import urllib.request

import pytest

from cli.harness import (
    TIMEOUT_BESIDE_A_HANG,
    assert_has,
    diagnostic,
    http_server,
    wait_until,
    write_program,
    write_tree,
)
from cli.model_files import write_tiny_ollama_store
from cli.nvidia import rtx_4090

MUST_NOT_RUN = "#!/bin/sh\nexit 99"


def make_environment(folder, packages):
    write_program(folder / "bin/python3", MUST_NOT_RUN)
    write_tree(folder, {"pyvenv.cfg": "home = /nowhere/bin\r\nversion_info = 3.12.4.final.0\r"})
    write_tree(folder / "lib/python3.12/site-packages", packages)
    return folder


def torch(version, cuda=None, hip=None):
    source = f"__version__ = {version!r}\ncuda: Optional[str] = {cuda!r}\nhip = {hip!r}"
    return {"torch/version.py": source}


def wheels(*names):
    return {f"{name}.dist-info/METADATA": "" for name in names}


@pytest.mark.parametrize(
    ("packages", "name", "version", "accelerators"),
    [
        (torch("2.5.1+cpu"), "torch", "2.5.1+cpu", ["none"]),
        (torch("2.5.1", cuda="12.4"), "torch", "2.5.1", ["none", "cuda"]),
        (torch("2.5.1+rocm6.2", hip="6.2.41-dd"), "torch", "2.5.1+rocm6.2", ["none", "rocm"]),
        (wheels("jax-0.6.0", "jaxtyping-1.0"), "jax", "0.6.0", ["none"]),
        (wheels("jax-0.6.0", "jax_cuda12_plugin-0.6.0"), "jax", "0.6.0", ["none", "cuda"]),
        (wheels("vllm-0.11.0"), "vllm", "0.11.0", ["cuda"]),
        (wheels("vllm-0.11.0+rocm700"), "vllm", "0.11.0+rocm700", ["rocm"]),
        (
            wheels("onnxruntime_gpu-1.20.1", "onnxruntime_genai-0.5")
            | {"onnxruntime/capi/libonnxruntime_providers_cuda.so": ""},
            "onnx",
            "1.20.1",
            ["none", "cuda"],
        ),
    ],
)
def test_packages_are_read_without_python(berth, tmp_path, packages, name, version, accelerators):
    runtimes = berth.runtimes(VIRTUAL_ENV=make_environment(tmp_path / "venv", packages))
    assert_has(runtimes[name], {"version": version, "accelerators": accelerators})
    assert runtimes["python"]["version"] == "3.12.4"


def test_pyenvs_choice_is_followed(berth, tmp_path):
    write_program(tmp_path / "pyenv/shims/python3", MUST_NOT_RUN)
    for version in ("3.12.9", "3.12.10"):
        chosen = make_environment(tmp_path / "pyenv/versions" / version, {})
    python = berth.runtimes(PATH=tmp_path / "pyenv/shims", PYENV_VERSION="3.12")["python"]
    assert python["path"] == f"{chosen}/bin/python3"


def test_a_device_lists_the_runtimes_built_for_it(berth, drivers, tmp_path):
    drivers.install(rtx_4090(1))
    venv = make_environment(tmp_path / "venv", torch("2.5.1+cpu") | wheels("vllm-0.11.0"))
    gpu, cpu = berth.json("list", VIRTUAL_ENV=venv)["devices"]
    assert_has(gpu, {"runtimes": ["python", "vllm"], "capabilities": ["inference", "evaluation"]})
    assert cpu["runtimes"] == ["python", "torch"]
    assert (
        berth.json("resolve", "--capability", "training", VIRTUAL_ENV=venv)["target"]["id"] == "cpu"
    )


def test_an_installed_ollama_shows_its_back_ends(berth, tmp_path):
    write_program(tmp_path / "bin/ollama", "#!/bin/sh\necho 'Warning: client version is 0.9.1'")
    write_tree(tmp_path, {"lib/ollama/cuda_v12/libggml-cuda.so": ""})
    expected = {"version": "0.9.1", "accelerators": ["none", "cuda"], "url": None}
    assert_has(berth.runtimes()["ollama"], expected)


def test_ollamas_models_are_listed_without_a_proxy(berth, closed_port):
    models = [{"name": "small:1b", "size": 1000}, {"name": "large:70b", "size": 2**36}]
    replies = {
        "/prefix/api/version": '{"version": "0.24.0"}',
        "/prefix/api/tags": json.dumps({"models": models}),
        "/prefix/api/ps": json.dumps({"models": models[:1]}),
    }
    with http_server(replies) as address:
        proxy = f"http://127.0.0.1:{closed_port}"
        ollama = berth.runtimes(OLLAMA_HOST=f"{address}/prefix", http_proxy=proxy)["ollama"]
    assert ollama["models"] == [
        {"name": "small:1b", "size_bytes": 1000, "loaded": True},
        {"name": "large:70b", "size_bytes": 2**36, "loaded": False},
    ]


@pytest.mark.parametrize(
    "body", ["<html>", "[]", "{}", '{"version": 1}', "[" * 999, "x" * 2**25], ids=len
)
def test_another_server_at_ollamas_address_is_no_ollama(berth, body):
    with http_server({"/api/version": body}) as address:
        inventory = berth.json("list", OLLAMA_HOST=address)
    assert "OLLAMA_HOST" in diagnostic(inventory, "bad_reply")["hint"]
    assert all(runtime["url"] is None for runtime in inventory["runtimes"])


def test_a_silent_server_costs_only_the_deadline(berth):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        timeout = ["--timeout", TIMEOUT_BESIDE_A_HANG]
        inventory = berth.json("list", *timeout, OLLAMA_HOST=address)
        berth.run("check", *timeout, "--ram", "1PiB", status=1, OLLAMA_HOST=address)
        berth.run("check", "--timeout", "1", "--runtime", "ollama", status=3, OLLAMA_HOST=address)
    assert diagnostic(inventory, "timed_out")["source"] == "ollama"
    assert inventory["devices"]


def test_a_program_that_cannot_start_serves_no_device(berth, tmp_path):
    write_program(tmp_path / "bin/llama-server", "#!/bin/sh\necho 'no libllama.so' >&2; exit 127")
    answer = berth.json("resolve", "--runtime", "llama.cpp", status=1)
    assert "no libllama.so" in diagnostic(answer, "library_unloadable")["message"]


@pytest.mark.servers
def test_real_ollama(berth, tool, tmp_path):
    berth.environment["PATH"] = str(tool("ollama") / "bin")
    assert_has(berth.runtimes()["ollama"], {"version": "0.24.0", "url": None})

    with socket.create_server(("127.0.0.1", 0)) as vacant:
        port = vacant.getsockname()[1]
    settings = {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    write_tiny_ollama_store(tmp_path)

    def answers():
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/api/version").status == 200
        except OSError:
            return False

    with subprocess.Popen(["ollama", "serve"], env=berth.environment | settings) as server:
        try:
            wait_until(answers, "Ollama")
            ollama = berth.runtimes(OLLAMA_HOST=f"0.0.0.0:{port}")["ollama"]
            berth.run("check", "--runtime", "ollama", "--capability", "inference", **settings)
            by_process = berth.runtimes(PATH=tmp_path / "bin")["ollama"]
        finally:
            server.terminate()
    models = [{"name": "tiny:latest", "size_bytes": 1234, "loaded": False}]
    assert_has(ollama, {"version": "0.24.0", "running": True, "models": models})
    assert_has(by_process, {"version": None, "running": True})


@pytest.mark.servers
def test_real_llama_cpp(berth, tool):
    folder = tool("llama.cpp") / "bin"
    said = subprocess.run([folder / "llama-server", "--version"], capture_output=True, text=True)
    llama = berth.runtimes(PATH=folder)["llama.cpp"]
    assert f"version: {llama['version']} " in said.stdout + said.stderr


@pytest.mark.servers
def test_real_onnx_runtime_package(berth, tool):
    venv = tool("onnx-package")
    script = (
        "import onnxruntime, platform; print(onnxruntime.__version__, platform.python_version())"
    )
    versions = subprocess.check_output([venv / "bin/python", "-c", script], text=True).split()
    runtimes = berth.runtimes(PATH=venv / "bin")
    assert [runtimes[name]["version"] for name in ("onnx", "python")] == versions
    assert runtimes["onnx"]["accelerators"] == ["none"]


@pytest.mark.servers
def test_real_onnx_runtime_library(berth, tool):
    assert berth.runtimes(CONDA_PREFIX=tool("onnx-library"))["onnx"]["version"] == "1.24.2"


def test_the_python_that_runs_these_tests(berth, tmp_path):
    (tmp_path / "bin/python3").symlink_to(sys.executable)
    assert sys.version.startswith(berth.runtimes()["python"]["version"])
