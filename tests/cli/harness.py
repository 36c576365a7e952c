"""Running berth, and making up machines for it."""

import contextlib
import http.server
import json
import os
import shutil
import subprocess
import textwrap
import threading
import time
from pathlib import Path

import pytest

from cli.schemas import name_of_schema, validate

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
ALICE, BOB = 61001, 61002
REPOSITORY = Path(__file__).resolve().parents[2]
MACHINES = REPOSITORY / "tests/machines"
# Validation takes over a second for each MiB, and a larger output only repeats its shapes.
MOST_VALIDATED = 256 * KIB
# The --timeout where one source hangs, while the others must answer even on a busy machine.
TIMEOUT_BESIDE_A_HANG = "5"


def skip(reason):
    """For what ./dev installs: in CI its absence is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


class Berth:
    def __init__(self, program, environment):
        self.program = program
        self.environment = environment

    def run(self, *arguments, status=0, stdin=None, program=None, **variables):
        result = subprocess.run(
            [program or self.program, *map(str, arguments)],
            env=self.environment | {name: str(value) for name, value in variables.items()},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert status in (None, result.returncode), result.stderr + result.stdout[:2000]
        return result

    def json(self, *arguments, **options):
        """What the command prints, which must meet its schema."""
        text = self.run(*arguments, "--json", **options).stdout
        document = json.loads(text)
        if len(text) <= MOST_VALIDATED:
            validate(name_of_schema(arguments, document), document)
        return document

    def gpus(self, *arguments, **variables):
        return gpus_of(self.json("list", *arguments, **variables))

    def cpu(self, *arguments, **variables):
        devices = self.json("list", *arguments, **variables)["devices"]
        (cpu,) = (device for device in devices if device["type"] == "cpu")
        return cpu

    def runtimes(self, **variables):
        return {each["name"]: each for each in self.json("list", **variables)["runtimes"]}


class Python(Berth):
    def script(self, code, *arguments, **options):
        """Runs indented code after `import berth`, and returns what it printed."""
        return self.run("-c", self.source(code), *arguments, **options).stdout

    def start(self, code):
        command = [self.program, "-u", "-c", self.source(code)]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(command, env=self.environment, text=True, **pipes)

    @staticmethod
    def source(code):
        return "import json, os, sys, berth\n" + textwrap.dedent(code)


def gpus_of(inventory):
    return [device for device in inventory["devices"] if device["type"] == "gpu"]


def diagnostic(answer, code):
    found = [each for each in answer["diagnostics"] if each["code"] == code]
    assert found, answer["diagnostics"]
    return found[0]


def only(actual, expected):
    """The part of `actual` that `expected` speaks of."""
    if isinstance(expected, dict) and expected and isinstance(actual, dict):
        return {key: only(actual.get(key, "absent"), value) for key, value in expected.items()}
    if isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        return [only(one, other) for one, other in zip(actual, expected, strict=True)]
    return actual


def assert_has(actual, expected):
    assert only(actual, expected) == expected


def write_tree(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
    return root


def with_mounts(berth, folder, mounts):
    """The same command, in a world where each folder is mounted over the path that maps to it."""
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode != 0:
        pytest.skip("this system does not allow user namespaces")
    unshare, mount = shutil.which("unshare"), shutil.which("mount")
    script = "".join(f"{mount} --bind {source} {target} && " for target, source in mounts.items())
    wrapper = (
        f'#!/bin/sh\nexec {unshare} -rm /bin/sh -c \'{script}exec {berth.program} "$@"\' - "$@"'
    )
    return Berth(write_program(folder / "mounted-berth", wrapper), berth.environment)


def write_program(path, script):
    write_tree(path.parent, {path.name: script})
    path.chmod(0o755)
    return path


def set_variables(root, **variables):
    """Gives a replayed machine its environment."""
    manifest = {"format": 1, "variables": variables}
    return write_tree(root, {"berth-capture.json": json.dumps(manifest)})


def pci_device(address, vendor, device, driver=None, class_code="0x030000", **files):
    files |= {"class": class_code, "vendor": vendor, "device": device}
    files |= {"uevent": f"DRIVER={driver}"} if driver else {}
    return {f"sys/bus/pci/devices/{address}/{name}": value for name, value in files.items()}


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.02)


def is_alive(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


@contextlib.contextmanager
def http_server(replies):
    """Serves `replies`, a map from path to body, on loopback, and yields HOST:PORT."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in replies else 404)
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(replies.get(self.path, "").encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()
