"""Runs the commands and programs of the guides to devices, models and embedding, from their pages.

Qwen3-8B's checkpoint has its real config and tensors, so the output on the pages is what a reader
gets. Its GGUF files are small made-up models, and no page shows output for them.
"""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess

import pytest

from cli import architectures, manual, ollama_models
from cli.gguf import vocabulary
from cli.harness import wait_until, write_program, write_tree
from cli.hub import Hub, Reply
from cli.nvidia import EMPTY_24_GIB, rtx_4090, uuid
from cli.servers import Sandbox
from cli.training import write_published_model

SERVING, TRAINING = "docs/what-fits.md", "docs/training.md"
CHOOSING, EMBEDDING = "docs/choosing.md", "docs/embedding.md"
CARD = 1


class QwenHub(Hub):
    """Serves each folder as the repository Qwen/FOLDER, also to llama.cpp's downloader."""

    def answer(self, request):
        if request.target.endswith("/refs"):
            branches = [{"name": "main", "targetCommit": "c" * 40}]
            return Reply(200, {}, json.dumps({"branches": branches}).encode())
        target = re.sub(r"Qwen/([^/]+)/(tree|resolve)/\w+", r"org/model/\2/\1", request.target)
        return super().answer(request._replace(target=target))

    def answer_cdn(self, request):
        if "Range" in request.headers:
            return super().answer_cdn(request)
        return Reply(200, {}, (self.root / request.target[1:].partition("?")[0]).read_bytes())


@pytest.fixture
def hub(berth, tmp_path):
    root = tmp_path / "hub"
    write_published_model(root, "Qwen3-8B")
    tiny = architectures.llama(2, 256, 4, 2, 512, 512)
    tiny.metadata |= vocabulary(512)
    tiny.write(root / "Qwen3-8B-GGUF", "Qwen3-8B-Q4_K_M.gguf")
    with QwenHub(root).running() as running:
        berth.environment["HF_ENDPOINT"] = running.url
        yield running


@pytest.fixture
def ollama_store(tmp_path):
    store = tmp_path / ".ollama/models"
    # Every weight is zero, so the model would never end its answer.
    ollama_models.store_model(store, "qwen3", ollama_models.qwen3().write(tmp_path), num_predict=2)
    (manifest,) = store.glob("manifests/*/*/qwen3/latest")
    manifest.rename(manifest.with_name("8b"))


@pytest.fixture
def card(drivers):
    drivers.install(rtx_4090(CARD, **EMPTY_24_GIB), parts=["nvml"])


def only_block(page, holding, language="sh"):
    (block,) = (each for each in manual.blocks(page, language) if holding in each)
    return block


def assert_prints(berth, block):
    manual.check_output(berth, block, status=1 if "\nNo: " in block else 0)


@pytest.mark.parametrize("page", [SERVING, TRAINING, CHOOSING, "docs/facts.md"])
def test_commands_print_what_the_page_shows(berth, hub, page):
    for block in manual.blocks(page, "console"):
        assert_prints(berth, block)


def test_the_first_recipes_of_serving_need_no_network(berth):
    for heading in "Find what fits", "Check one model":
        assert_prints(berth, *manual.blocks(SERVING, "console", heading))


@pytest.mark.parametrize("page", [SERVING, TRAINING, CHOOSING, "docs/compute.md"])
def test_every_script_succeeds(berth, hub, ollama_store, card, tmp_path, page):
    """The engines and clients are stubs here. vLLM and the fine-tune would need a real GPU."""
    for program in "llama-server", "ollama", "vllm", "curl", "python":
        write_program(tmp_path / "bin" / program, f'#!/bin/sh\necho "{program} $*"')
    for block in manual.blocks(page, "sh"):
        assert manual.run(berth, block).stdout


@pytest.mark.parametrize(
    ("page", "holding", "program"),
    [
        (CHOOSING, "--shell", "python"),
        (TRAINING, "train.py", "python"),
        (SERVING, "--parallel 4", "vllm"),
    ],
)
def test_the_job_is_pinned_to_the_card(berth, hub, card, tmp_path, page, holding, program):
    write_program(tmp_path / "bin" / program, '#!/bin/sh\necho "on $CUDA_VISIBLE_DEVICES"')
    assert manual.run(berth, only_block(page, holding)).stdout.endswith("on 0\n")


def test_the_script_that_reads_json_prints_the_uuid(berth, card, tmp_path):
    write_program(tmp_path / "bin/python", "#!/bin/sh")
    assert manual.run(berth, only_block(CHOOSING, "jq")).stdout == f"{uuid(CARD)}\n"


def test_the_references_saved_inventory_can_be_pinned(berth):
    (saved,) = manual.blocks("docs/reference.md", "json")
    answer = berth.json("resolve", "--vram=8GiB", "--from=-", stdin=saved)
    assert answer["environment"]["CUDA_VISIBLE_DEVICES"] == "0"


@contextlib.contextmanager
def started(command, environment, log):
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


def put_on_path(tmp_path, berth, program):
    for each in berth.program, program:
        (tmp_path / "bin" / each.name).symlink_to(each)
    return berth.environment | {"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}


@pytest.mark.servers
def test_llama_cpp_downloads_the_model_and_answers(berth, hub, tool, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        port = vacant.getsockname()[1]
    environment = put_on_path(tmp_path, berth, tool("llama.cpp") / "bin/llama-server")
    environment |= {"LLAMA_ARG_PORT": str(port), "LLAMA_ARG_THREADS": "1"}
    log = tmp_path / "log"
    with started(
        ["/bin/sh", "-c", "exec " + only_block(SERVING, ":Q4_K_M")], environment, log
    ) as job:

        def is_listening():
            assert job.poll() is None, log.read_text()[-3000:]
            return "server is listening" in log.read_text()

        wait_until(is_listening, "llama-server")
        assert len(berth.json("leases")["leases"]) == 1
        request = only_block(SERVING, "curl").replace(":8080", f":{port}")
        assert json.loads(manual.run(berth, request).stdout)["usage"]["completion_tokens"] > 0
    assert berth.json("leases")["leases"] == []


@pytest.mark.servers
@pytest.mark.parametrize(("holding", "port"), [("--model qwen3:8b\n", 11435), (":11500", 11500)])
def test_ollama_answers_on_the_pages_port(berth, ollama_store, card, tool, tmp_path, holding, port):
    with Sandbox(tmp_path, "localhost") as box:
        box.environment |= put_on_path(tmp_path, berth, tool("ollama") / "bin/ollama")
        box.environment["OLLAMA_NO_CLOUD"] = "1"
        box.clients["sh"] = box.inside("/bin/sh", "-c")
        log = tmp_path / "log"
        server = box.inside("/bin/sh", "-c", "exec " + only_block(SERVING, holding))
        with started(server, box.environment, log):
            box.wait_until(lambda: f"Listening on 127.0.0.1:{port}" in log.read_text())
            box.run("sh", only_block(SERVING, "ollama run").replace("11435", str(port)), stdin="")
            assert "qwen3:8b" in box.run("sh", f"OLLAMA_HOST=127.0.0.1:{port} ollama ps")


@pytest.fixture
def installed(berth, build, tmp_path):
    """berth in an unusual prefix, with the variables that the guide names for one."""
    prefix = tmp_path / "prefix"
    subprocess.run(["cmake", "--install", build, "--prefix", prefix], check=True)
    (packages,) = prefix.glob("lib*/**/pkgconfig")
    libraries = [str(packages.parent), berth.environment.get("LD_LIBRARY_PATH")]
    berth.environment |= {
        # A static library from a newer compiler does not link with an older one.
        "PATH": berth.environment["PATH"] + os.pathsep + os.path.dirname(shutil.which("c++")),
        "PKG_CONFIG_PATH": str(packages),
        "CMAKE_PREFIX_PATH": str(prefix),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries)),
    }


@pytest.mark.packages
@pytest.mark.parametrize(("language", "source"), [("cpp", "choose.cpp"), ("c", "choose.c")])
def test_the_program_builds_with_pkg_config(berth, installed, tmp_path, language, source):
    write_tree(tmp_path, {source: manual.blocks(EMBEDDING, language)[0]})
    assert_prints(berth, only_block(EMBEDDING, f" {source} ", "console"))


@pytest.mark.packages
def test_the_program_that_reserves_builds_with_cmake(berth, card, installed, tmp_path):
    """test_packages.py builds a project with the remaining block, which uses FetchContent."""
    project = "cmake_minimum_required(VERSION 3.25)\nproject(choose CXX)\n"
    project += only_block(EMBEDDING, "find_package", "cmake")
    project += only_block(EMBEDDING, "berth::command", "cmake")
    (program,) = manual.blocks(EMBEDDING, "cpp", "Reserve a GPU")
    write_tree(tmp_path, {"CMakeLists.txt": project, "choose.cpp": program})
    manual.run(berth, "cmake -G Ninja -B build && cmake --build build")
    manual.run(berth, "cmake --install build --prefix shipped && shipped/bin/berth --version")
    assert "\nCUDA_VISIBLE_DEVICES=0\n" in manual.run(berth, "build/choose").stdout
