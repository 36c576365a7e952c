"""Models on the Hub: a stand-in for it, and the real one where that can be reached."""

import contextlib
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import termios
import threading
import urllib.request

import pytest

from cli.gguf import write_shards
from cli.harness import MIB, write_tree
from cli.hub import Hub, Reply, content_hash, serving
from cli.model_files import (
    METADATA,
    WEB_PAGE,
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
)

MODEL = "hf:org/model"
LARGE = 1 << 24  # a vocabulary that makes gigabytes of weights


@pytest.fixture
def hub(berth, tmp_path):
    with Hub(tmp_path / "hub").running() as running:
        write_model(running.main / "m-Q8_0.gguf")
        berth.environment["HF_ENDPOINT"] = running.url + "/"
        yield running


def long_tokens(length=400):
    return {"tokenizer.ggml.tokens": ["x" * length] * 10_000, "tokenizer.ggml.model": "llama"}


def sizes(found):
    return {each["model"]["quantization"]: each["memory"]["weights_bytes"] for each in found}


def test_each_quantisation_is_a_variant(berth, hub):
    hub.page_size = 2
    tensors = gguf_tensors("Q4_K", LARGE)
    write_shards(hub.main / "UD-Q4_K_XL/m-UD-Q4_K_XL", METADATA, [[], tensors[:5], tensors[5:]])
    write_model(hub.main / "m #1?.q4_0.gguf", "Q4_0")
    projector = write_projector(hub.main / "mmproj-F16.gguf")
    found = variants(berth, MODEL)
    assert list(sizes(found).items()) == [
        ("Q4_0", gguf_bytes("Q4_0") + projector),
        ("Q8_0", gguf_bytes() + projector),
        ("UD-Q4_K_XL", gguf_bytes("Q4_K", LARGE) + projector),
    ]
    assert hub.sent < MIB
    for each in found:
        assert variant(berth, each["model"]["reference"]) == each
    assert variant(berth, MODEL + ":q4_k_xl") == found[2]
    assert "quantisations are UD-Q4_K_XL, Q4_0, Q8_0" in refusal(berth, MODEL + ":Q2_K")


def test_a_checkpoints_shards_are_read_side_by_side(berth, hub):
    write_checkpoint(hub.root / "refs/pr/1")
    all_four = threading.Barrier(4, timeout=30)

    def wait_for_the_others(request):
        if "Signature" in request.target:
            all_four.wait()

    hub.interrupt = wait_for_the_others
    found = variant(berth, MODEL + "@refs/pr/1", HF_HUB_DOWNLOAD_TIMEOUT=60)
    assert found["memory"]["weights_bytes"] == safetensors_bytes(safetensors_tensors())
    assert {"org/model", "refs/pr/1"} <= set(found["placements"][0]["argv"])
    assert "no such revision" in refusal(berth, MODEL + "@v2")


def test_a_vocabulary_is_downloaded_once_unless_it_differs(berth, hub):
    kinds = ("F16", "Q4_0", "Q5_0", "Q8_0")
    for kind in kinds:
        write_model(hub.main / f"m-{kind}.gguf", kind, LARGE, long_tokens())
    expected = {kind: gguf_bytes(kind, LARGE) for kind in kinds}
    assert sizes(variants(berth, MODEL)) == expected
    assert hub.sent < 8 * MIB

    write_model(hub.main / "m-Q4_0.gguf", "Q4_0", LARGE, long_tokens(399))
    write_model(hub.main / "m-Q5_0.gguf", "Q5_0", LARGE, long_tokens(401))
    assert sizes(variants(berth, MODEL, XDG_CACHE_HOME=hub.root / "empty")) == expected


def test_progress_is_shown_on_a_terminal_alone(berth, hub):
    write_checkpoint(hub.main)
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [berth.program, "fit", MODEL, "--assume", "RTX 4090"]
    subprocess.run(command, env=berth.environment, stderr=terminal, check=True, timeout=120)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as file, contextlib.suppress(OSError):
        while part := file.read(4096):
            shown += part
    assert re.findall(rb"(\d) of 5", shown) == [b"%d" % done for done in range(6)]
    assert not berth.run(*command[1:], XDG_CACHE_HOME=hub.root / "empty").stderr


def test_a_server_that_ignores_ranges(berth, hub):
    hub.honours_range = False
    write_model(hub.main / "m-Q8_0.gguf", vocabulary=LARGE, metadata=long_tokens())
    assert weights(berth, MODEL) == gguf_bytes(vocabulary=LARGE)


def test_headers_are_cached_until_the_file_changes(berth, hub, tmp_path):
    write_checkpoint(hub.main)
    every_kind = {"flag": True, "llama.attention.head_count_kv": [4, 2], "words": ["é"]}
    write_model(hub.main / "m-Q8_0.gguf", metadata=long_tokens(1) | every_kind)
    first = variants(berth, MODEL)
    hub.requests.clear()
    assert variants(berth, MODEL) == first
    assert len(hub.requests) == 1

    for entry in (tmp_path / ".cache/berth/hub.headers").iterdir():
        entry.write_bytes(entry.read_bytes().replace(b"256", b"512"))
    assert variants(berth, MODEL) == first
    assert variants(berth, MODEL, XDG_CACHE_HOME="/dev/null") == first
    write_model(hub.main / "m-Q8_0.gguf", vocabulary=1024)
    assert weights(berth, MODEL + ":Q8_0") == gguf_bytes(vocabulary=1024)


def test_a_file_that_was_downloaded_is_read_from_disk(berth, hub, tmp_path):
    model = hub.main / "m-Q8_0.gguf"
    blob = f".cache/huggingface/hub/models--org--model/blobs/{content_hash(model)}"
    write_tree(tmp_path, {blob: model.read_bytes()})
    assert weights(berth, MODEL) == gguf_bytes()
    assert not hub.cdn_requests


def test_the_token_goes_to_the_hub_and_to_no_other_host(berth, hub, tmp_path):
    hub.token = "hf_made_up"
    assert "set HF_TOKEN" in refusal(berth, MODEL)
    assert "HF_TOKEN is valid" in refusal(berth, MODEL, HF_TOKEN="hf_wrong")
    assert "invalid character" in refusal(berth, MODEL, HF_TOKEN="hf_a\r\nX-Other: b")
    hub.gated = True
    assert "gated" in refusal(berth, MODEL)
    assert weights(berth, "hf:old/name", HF_TOKEN=hub.token) == gguf_bytes()
    write_tree(tmp_path, {"hf/token": f"\ufeff{hub.token}\r\n"})
    assert weights(berth, MODEL, HF_HOME=tmp_path / "hf", XDG_CACHE_HOME=tmp_path) == gguf_bytes()
    assert [request.headers["Authorization"] for request in hub.cdn_requests] == [None, None]


def test_a_listing_cannot_page_the_token_to_another_host(berth, hub):
    link = {"Link": f'<{hub.cdn_url}/next>; rel="next"'}
    hub.interrupt = lambda request: Reply(200, {} if request.target == "/next" else link, b"[]")
    assert "holds no GGUF" in refusal(berth, MODEL, HF_TOKEN="hf_made_up")
    assert [request.headers["Authorization"] for request in hub.cdn_requests] == [None]


def test_a_proxy_is_used(berth, hub, closed_port):
    def forward(request):
        answer = hub.answer_cdn if request.target.startswith(hub.cdn_url) else hub.answer
        return answer(request)

    berth.environment["HF_ENDPOINT"] = f"http://127.0.0.1:{closed_port}"
    with serving(forward) as proxy:
        assert weights(berth, MODEL, http_proxy=proxy) == gguf_bytes()
        assert "cannot read" in refusal(berth, MODEL, 3, http_proxy=proxy, no_proxy="127.0.0.1")


def test_https_is_checked_and_never_left(berth, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "req -x509 -newkey ed25519 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([shutil.which("openssl"), *command.split(), *files], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Hub(tmp_path / "hub").running(tls) as hub:
        write_model(hub.main / "m.gguf")
        berth.environment["HF_ENDPOINT"] = hub.url
        assert "certificate" in refusal(berth, MODEL, 3)
        message = refusal(berth, MODEL, 3, SSL_CERT_FILE=certificate)
    assert "which berth does not follow" in message
    assert "secret" not in message
    assert not hub.cdn_requests


@pytest.mark.parametrize(
    "reply",
    [
        Reply(429, {"RateLimit": '"resolvers";r=0;t=0'}),
        Reply(429, {"Retry-After": "0"}),
        Reply(503, {}),
        Reply(200, {"Content-Length": 100}, b"broken off"),
    ],
    ids=str,
)
def test_a_passing_failure_is_tried_again(berth, hub, reply):
    # The listing, the redirect and the piece each fail once.
    failures = [reply, None, reply, None, reply]
    hub.interrupt = lambda request: failures.pop() if failures else None
    assert weights(berth, MODEL) == gguf_bytes()
    assert not failures


@pytest.mark.parametrize(
    ("part", "reply", "status", "cause"),
    [
        ("/api/", Reply(429, {"RateLimit": '"api";r=0;t=55'}), 3, "try again in 55 s"),
        ("/resolve/", Reply(429, {"Retry-After": "0"}), 3, "too many requests"),
        ("/api/", Reply(404, {}), 2, "not found"),
        ("/api/", Reply(403, {"X-Error-Message": "Disabled."}), 3, "403: Disabled."),
        ("/api/", Reply(200, {}, WEB_PAGE.encode()), 3, "HTML page"),
        ("/api/", Reply(200, {"Link": '<?again>; rel="next"'}, b"[]"), 2, "1000 pages"),
        ("/api/", Reply(302, {"Location": "?again"}), 3, "too many redirects"),
        ("/resolve/", Reply(302, {"Location": "file:///dev/null"}), 3, "does not follow"),
        ("/resolve/", Reply(404, {"X-Error-Code": "EntryNotFound"}), 2, "lists was not found"),
        ("Signature", Reply(200, {}, WEB_PAGE.encode()), 2, "m-Q8_0.gguf: an HTML page"),
        ("Signature", Reply(206, {"Content-Range": "bytes 0-3/4"}, b"GGUF"), 2, "has 4 bytes"),
        ("Signature", Reply(206, {"Content-Range": "bytes 9-9/*"}, b"x"), 3, "wrong part"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lasting_failure_is_named(berth, hub, part, reply, status, cause):
    hub.interrupt = lambda request: reply if part in request.target else None
    message = refusal(berth, MODEL, status)
    assert message.startswith(f"{MODEL}: ")
    assert cause in message


@pytest.mark.parametrize("status", [400, 401, 403, 404, 410, 429, 451, 500])
@pytest.mark.parametrize("part", ["/api/", "Signature"])
def test_an_http_error_names_the_repository_and_a_cure(berth, hub, part, status):
    reply = Reply(status, {"Retry-After": "0"})
    hub.interrupt = lambda request: reply if part in request.target else None
    is_absent = part == "/api/" and status in (401, 404)
    error = berth.json("fit", MODEL, "--assume", "L4", status=2 if is_absent else 3)["error"]
    assert "org/model" in error["message"]
    assert str(status) in error["message"]
    assert error["hint"]


@pytest.mark.parametrize(
    "pasted",
    [
        "hf:org/model/m-Q8_0.gguf",
        "hf:org/model/tree/main",
        "hf:https://huggingface.co/org/model",
        "hf:org/model:Q8_0@main",
        "https://huggingface.co/org/model#usage",
    ],
)
def test_a_reference_in_another_form_is_taken(berth, hub, pasted):
    assert weights(berth, pasted) == gguf_bytes()


def test_the_address_of_a_pull_request_or_a_dataset(berth, hub):
    address = "https://huggingface.co/org/model/tree/refs%2Fpr%2F1"
    berth.run("fit", address, status=2)
    assert "/tree/refs%2Fpr%2F1" in str(hub.requests)
    error = berth.json("fit", "https://huggingface.co/datasets/a/b", status=2)["error"]
    assert "not a model" in error["message"]


def test_a_stalled_reply_is_asked_for_again(berth, hub):
    # The listing stalls once, and the piece twice.
    stalled = Reply(200, {"Content-Length": 100}, b"[", stall=True)
    failures = {"/api/": [stalled], "Signature": [stalled, stalled]}

    def stall(request):
        return next(
            (left.pop() for key, left in failures.items() if key in request.target and left), None
        )

    hub.interrupt = stall
    assert weights(berth, MODEL, HF_HUB_DOWNLOAD_TIMEOUT=0.5) == gguf_bytes()
    assert not any(failures.values())


@pytest.mark.parametrize("part", ["/api/", "Signature"])
def test_the_timeout_covers_the_hub(berth, hub, part):
    stalled = Reply(200, {"Content-Length": 100}, stall=True)
    hub.interrupt = lambda request: stalled if part in request.target else None
    # Without the flag, it would outlast the test's own limit.
    arguments = ("fit", MODEL, "--assume", "L4", "--timeout", 0.5)
    error = berth.json(*arguments, status=3, HF_HUB_DOWNLOAD_TIMEOUT=600)["error"]
    assert error["message"].startswith(f"{MODEL}: ")
    assert "--timeout" in error["hint"]


def test_a_repository_with_faults_of_its_own(berth, hub):
    write_shards(hub.root / "gap/m", METADATA, [[], gguf_tensors()])[0].unlink()
    assert "shard 1 of 2 is missing" in refusal(berth, MODEL + "@gap")
    os.truncate(write_model(hub.root / "cut/m.gguf"), 500_000)
    assert "m.gguf: the file is cut off" in refusal(berth, MODEL + "@cut")
    hub.cdn_requests.clear()
    write_model(hub.root / "old/pytorch_model.bin")
    assert "pickle" in refusal(berth, MODEL + "@old")
    assert not hub.cdn_requests


def test_a_silent_server_is_given_up_on(berth):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        berth.environment["HF_ENDPOINT"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert "did not answer in time" in refusal(berth, MODEL, 3, HF_HUB_DOWNLOAD_TIMEOUT=0.2)


def test_a_bad_name_sends_no_request(berth, hub):
    for name in ("", "a/b/c", "../b", "a/b?c", "a b/c", "org/model@", "org/model@../x"):
        assert "; write hf:" in refusal(berth, f"hf:{name}")
    assert "must start with" in refusal(berth, MODEL, HF_ENDPOINT="file:///")
    assert not hub.requests


@pytest.mark.servers
def test_the_real_hub(berth):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    try:
        with urllib.request.urlopen(
            f"https://huggingface.co/api/models/{name}", timeout=20
        ) as page:
            counted = json.load(page)["safetensors"]["total"]
    except OSError as error:
        pytest.skip(f"the Hub cannot be reached: {error}")
    needed = ("_proxy", "_ca_bundle", "ssl_cert_file", "_download_timeout")
    passed = {key: value for key, value in os.environ.items() if key.lower().endswith(needed)}
    found = variant(berth, name, HF_ENDPOINT="https://huggingface.co", **passed)
    assert found["model"]["parameters"] == counted
    assert found["memory"]["weights_bytes"] == 2 * counted
