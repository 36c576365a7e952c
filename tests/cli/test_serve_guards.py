"""What `berth serve` refuses: strangers, bad settings, and clients that are large or slow."""

import contextlib
import json
import random
import select
import shutil
import signal
import ssl
import subprocess
import time
import urllib.error
import urllib.request

import pytest

from cli.harness import skip, wait_until
from cli.serving import TOKEN, gpu, make_certificate, read_to_end, save, serving

SOURCE = ["--assume", "RTX 4090"]
REQUEST = b"GET /v1/inventory HTTP/1.1\r\nHost: localhost\r\n\r\n"
LAST_REQUEST = REQUEST[:-2] + b"Connection: close\r\n\r\n"


@pytest.fixture
def server(berth):
    with serving(berth, *SOURCE) as running:
        yield running


@pytest.fixture
def large(tmp_path):
    """Its inventory is more than a socket's buffers hold."""
    devices = [gpu(number, "x" * 1_000_000) for number in range(8)]
    return ["--from", save(tmp_path / "large.json", {"devices": devices}), "--interval", "600"]


def exchange(server, request):
    with server.connect() as connection:
        connection.sendall(request)
        return read_to_end(connection)


def test_loopback_answers_only_to_its_own_names(berth):
    with serving(berth, *SOURCE, "--allow-host", "gpu.example") as server:
        for host in ["localhost", "LOCALHOST.:80", "127.0.0.1:9000", "[::1]:1", "gpu.example:443"]:
            assert server.request("/v1/inventory", Host=host).status == 200
        for host in [
            "other.example",
            "localhost.example",
            "127.0.0.1.example:80",
            "",
            "localhost:x",
        ]:
            for path in ["/v1/inventory", "/", "/healthz"]:
                assert server.request(path, Host=host).status == 403


def test_a_token_guards_all_facts_and_is_never_printed(berth):
    with serving(berth, *SOURCE, BERTH_TOKEN=TOKEN) as server:
        for path in ["/v1/inventory", "/v1/resolve", "/metrics", "/dashboard.json"]:
            assert server.request(path, token=TOKEN).status == 200
            for wrong in [None, " ", TOKEN[:-1], TOKEN + TOKEN, TOKEN.lower(), "x" + TOKEN[1:]]:
                reply = server.request(f"{path}?token={TOKEN}", token=wrong)
                assert reply.status == 401
                assert reply.getheader("WWW-Authenticate").startswith("Bearer")
                assert TOKEN not in reply.text
        assert server.request("/metrics", Authorization=f"bearer  {TOKEN}").status == 200
        assert server.request("/metrics", Authorization=f"Basic {TOKEN}").status == 401
        assert server.request("/").status == server.request("/healthz").status == 200
        assert server.stop() == ""


def test_health_tells_a_stranger_no_cause(berth, tmp_path):
    path = save(tmp_path / "m.json", {"devices": [], "complete": False})
    with serving(berth, "--from", path, BERTH_TOKEN=TOKEN) as server:
        assert server.json("/healthz", 503)["reason"] is None
        assert server.json("/healthz", 503, token=TOKEN)["reason"]


def test_a_token_file_is_read_as_editors_save_it(berth, tmp_path):
    path = tmp_path / "token"
    path.write_text(f"\ufeff{TOKEN} \r\n\r\n")
    with serving(berth, *SOURCE, "--token-file", path, BERTH_TOKEN="other") as server:
        assert server.request("/metrics", token=TOKEN).status == 200
        assert server.request("/metrics", token="other").status == 401
    for content in [b"\n", TOKEN.encode("utf-16"), f"{TOKEN}\nmore".encode()]:
        path.write_bytes(content)
        errors = berth.run("serve", "--token-file", path, status=2).stderr
        assert "one word" in errors
        assert TOKEN not in errors


def test_another_address_needs_a_token_or_consent(berth):
    isolate = [shutil.which("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*isolate, "true"]).returncode != 0:
        skip("this system does not allow network namespaces")
    everywhere = ["--listen", "0.0.0.0:0", *SOURCE]
    command = [*isolate[1:], berth.program, "serve", *everywhere]
    assert "--no-auth" in berth.run(*command, program=isolate[0], status=2, BERTH_TOKEN="").stderr
    with serving(berth, *everywhere, "--no-auth", before=isolate) as server:
        assert server.stop() == ""
    with serving(berth, *everywhere, before=isolate, BERTH_TOKEN=TOKEN) as server:
        assert "unencrypted" in server.stop()


def test_bad_settings_are_named(berth, server):
    for arguments, status, words in [
        (["--listen", "127.0.0.1:70000"], 2, "HOST:PORT"),
        (["--listen", "http://127.0.0.1:80"], 2, "HOST:PORT"),
        (["--listen", f"127.0.0.1:{server.port}"], 3, "already in use"),
        (["--name", "a/b"], 2, "slash"),
        (["--interval", "0.01"], 2, "at least 0.1"),
        (["--token-file", ""], 2, "empty"),
        (["--token-file", "missing"], 2, "No such file"),
        (["--token-file", "x", "--no-auth"], 2, "cannot be used together"),
        (["--tls-key", "x"], 2, "--tls-cert"),
        (["--from", "-"], 2, "standard input"),
        (["--from", "missing"], 2, "No such file"),
    ]:
        assert words in berth.json("serve", *arguments, status=status)["error"]["message"]


def test_tls_carries_a_large_reply_and_refuses_the_rest(berth, tmp_path, large):
    certificate, key = make_certificate(tmp_path, "box")
    with serving(berth, *large, "--tls-cert", certificate, "--tls-key", key) as server:

        def fetch(authority):
            context = ssl.create_default_context(cafile=authority)
            opener = urllib.request.build_opener(
                urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
            )
            return json.load(opener.open(server.url + "/v1/inventory", timeout=60))

        with pytest.raises(urllib.error.URLError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch(make_certificate(tmp_path, "other")[0])
        assert b"devices" not in exchange(server, LAST_REQUEST)
        with server.connect() as stalled:
            stalled.sendall(b"\x16\x03\x01\x02")
            assert len(fetch(certificate)["devices"]) == 8


def test_a_bad_certificate_stops_the_start(berth, tmp_path):
    certificate, key = make_certificate(tmp_path, "box")
    locked = tmp_path / "locked.key"
    subprocess.run(
        ["openssl", "pkey", "-in", key, "-aes128", "-passout", "pass:word", "-out", locked],
        check=True,
    )
    for files, words in [
        ((tmp_path / "missing", key), "No such file"),
        ((key, key), "cannot read a certificate"),
        ((certificate, certificate), "cannot use a key"),
        ((certificate, make_certificate(tmp_path, "other")[1]), "mismatch"),
        ((certificate, locked), "passphrase"),
    ]:
        assert (
            words
            in berth.run("serve", "--tls-cert", files[0], "--tls-key", files[1], status=2).stderr
        )


def test_requests_that_are_large_or_malformed_are_refused(server):
    post = b"POST /v1/resolve HTTP/1.1\r\nHost: localhost\r\n"
    chunked = post + b"Transfer-Encoding: chunked\r\n\r\n"
    for request, status in [
        (b"GET /" + b"a" * 100_000, b"431"),
        (post + b"X: y\r\n" * 10_000, b"431"),
        (post + b"Content-Length: 99999999999\r\n\r\n", b"413"),
        (chunked + b"1\r\n \r\n" * 20_000, b"413"),
        (chunked + b"1;" + b"a" * 100_000, b"413"),
        (post + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", b"400"),
        (b"GET / HTTP/1.1\r\nConnection: close\r\n\r\n", b"400"),
        (b"\x00\xff\r\n\r\n", b"400"),
        (b"GET /healthz HTTP/1.0\r\n\r\n", b"200"),
    ]:
        assert exchange(server, request).split()[1] == status, request[:80]


def test_requests_are_answered_in_order_however_they_are_cut(server):
    post = b"POST /v1/resolve HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    stream = REQUEST + post + b'9\r\n{"count":\r\n2\r\n0}\r\n0\r\n\r\n' + LAST_REQUEST
    chance = random.Random(3)
    for _ in range(20):
        cuts = sorted(chance.sample(range(len(stream)), chance.randrange(6)))
        with server.connect() as connection:
            for start, end in zip([0, *cuts], [*cuts, len(stream)], strict=True):
                connection.sendall(stream[start:end])
                server.request("/healthz")
            replies = read_to_end(connection).split(b"HTTP/1.1 ")[1:]
        assert [reply[:3] for reply in replies] == [b"200", b"400", b"200"]


def test_a_client_that_trickles_or_idles_is_dropped(berth):
    def is_dropped():
        with contextlib.suppress(ConnectionError):
            trickling.sendall(b"a")
        return select.select([trickling], [], [], 0)[0]

    with serving(berth, *SOURCE, "--client-timeout", "0.5") as server:
        began = time.monotonic()
        with server.connect() as trickling, server.connect() as idle:
            trickling.sendall(b"GET /")
            wait_until(is_dropped, "the server to hang up")
            assert time.monotonic() - began >= 0.5
            assert read_to_end(trickling) == read_to_end(idle) == b""


def test_slow_clients_starve_nobody(berth, large):
    few_files = [shutil.which("prlimit"), "--nofile=128"]
    with (
        serving(berth, *large, "--client-timeout", "600", before=few_files) as server,
        contextlib.ExitStack() as stack,
    ):
        slow = [stack.enter_context(server.connect())]
        for number in range(300):
            slow.append(stack.enter_context(server.connect()))
            slow[-1].sendall(REQUEST if number % 30 == 0 else REQUEST[:20])
        assert len(server.json("/v1/inventory")["devices"]) == 8
        assert read_to_end(slow[0]) == b""


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_a_reply_finish(berth, large, stop):
    with serving(berth, *large) as server, server.connect() as idle:
        with server.connect() as reading:
            reading.sendall(REQUEST)
            start = reading.recv(1)
            server.process.send_signal(stop)
            assert read_to_end(idle) == b""
            assert json.loads((start + read_to_end(reading)).partition(b"\r\n\r\n")[2])["complete"]
        assert server.process.wait(timeout=30) == 0


def test_a_client_that_never_reads_cannot_hold_the_exit(berth, large):
    with serving(berth, *large) as server, server.connect() as stalled:
        stalled.sendall(REQUEST)
        stalled.recv(1)
        assert server.stop() == ""
