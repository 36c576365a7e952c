"""Tab completion, in the real shells."""

import contextlib
import json
import os
import pty
import re
import select
import shutil
import sqlite3
import subprocess

import pytest

from cli.harness import (
    MACHINES,
    REPOSITORY,
    pci_device,
    skip,
    with_mounts,
    write_program,
    write_tree,
)
from cli.hub import Reply, serving
from cli.model_files import write_model
from cli.nodes import configure
from cli.nvidia import rtx_4090, uuid

HOSTILE = "odd $(touch hacked) `touch hacked` \"it's\" !! a\\b *;x=y:z 'end'"
QUOTED = "'quoted\""
CPU = "--accelerator=none"

# What is typed before Tab, and the last argument that berth then receives.
CASES = [
    ("berth res", "resolve"),
    ("berth help topo", "topology"),
    ("berth --ver", "--version"),
    ("berth --fr", "--from"),
    ("berth --json sub", "submit"),
    ("berth resolve --total", "--total-vram"),
    ("berth run --accelerator ro", "rocm"),
    ("berth run --accelerator=RO", "--accelerator=rocm"),
    ("berth check --feature bf16,tensor", "bf16,tensor_cores"),
    ("berth fit --flash-attention of", "off"),
    ("berth fit --quant q6", "Q6_K"),
    ("berth submit --vram a", "auto"),
    ("berth completions z", "zsh"),
    ("berth fit my-m", "my-model.gguf"),
    ("berth list --from=my-m", "--from=my-model.gguf"),
    ("berth list --root my-", "my-capture"),
    ("berth run --vram 8G -- my-j", "my-job"),
    ("berth show cp", "cpu"),
    ("berth tune cuda:1", "cuda:1"),
    ("berth show --assume 4090 cuda:", "cuda:0"),
    ("berth run --exclude cuda:0,cp", "cuda:0,cpu"),
    ("berth fleet --node la", "lab box"),
    ("berth fit --assume mi300a", "MI300A"),
    ("berth fit --assume h100\\ n", "H100 NVL"),
    ('berth fit --assume "rtx 3090 t', "RTX 3090 Ti"),
    ("berth fit --assume 'nvidia h100 n", "NVIDIA H100 NVL"),
    ('berth fit --assume "2x RTX 3090 T', "2x RTX 3090 Ti"),
    ('berth fit --assume="h100 n', "--assume=H100 NVL"),
    ("berth catalog 7900\\ gr", "RX 7900 GRE"),
    ("berth logs odd", HOSTILE),
    ('berth logs "odd ', HOSTILE),
    ("berth logs 'odd $(", HOSTILE),
    ("berth logs \\'q", QUOTED),
    ("berth logs \"'q", QUOTED),
    ("berth retry 1.", "1.2"),
    ("berth cancel no-match", "no-match"),
    ("berth submit --after 2", "2"),
]

SHELLS = {
    "bash": (["--norc", "-i"], "source ./script; PS1='rea''dy> '; berth() { ./echo \"$@\"; }"),
    "zsh": (
        ["-f", "-i"],
        "autoload compinit; compinit -uD; source ./script; "
        "PS1='rea''dy> '; berth() { ./echo \"$@\"; }",
    ),
    "fish": (
        ["--no-config", "-i"],
        "source ./script; function fish_prompt; echo 'rea''dy> '; end; "
        "function berth; ./echo $argv; end",
    ),
}


def installed(name):
    return shutil.which(name) or skip(f"{name} is not installed; ./dev test --all does that")


def offered(berth, line, **variables):
    result = berth.run("__complete", line, **variables)
    assert result.stderr == ""
    return [row.partition("\t")[0] for row in result.stdout.splitlines()[1:]]


def submit_sweep(user, label):
    """Its first job succeeds and its second job fails."""
    return user.submit(CPU, "--label", label, "--each=n=0,1", command=["sh", "-c", "exit {n}"])


@contextlib.contextmanager
def terminal(command, environment, folder):
    """Yields a function that types keys, and returns the screen once the next prompt appears."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)

    def enter(keys, reply):
        os.write(ours, keys.encode())
        screen = ""
        while not re.search(f"{reply}.*ready>", screen, re.S):
            assert select.select([ours], [], [], 60)[0], screen
            screen += os.read(ours, 65536).decode(errors="replace")
        return screen

    with subprocess.Popen(command, env=environment, cwd=folder, **streams) as process:
        try:
            yield enter
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize(
    "shell", ["bash", *(pytest.param(name, marks=pytest.mark.servers) for name in ["zsh", "fish"])]
)
def test_tab_completes(berth, user, tmp_path, closed_port, shell):
    options, setup = SHELLS[shell]
    command = ["setsid", "-c", installed(shell), *options]
    script = berth.run("completions", shell).stdout
    files = {"my-model.gguf": "", "my-capture/file": "", "script": script}
    folder = write_tree(tmp_path / "here", files)
    write_program(folder / "echo", '#!/bin/sh\nfor last; do :; done\nprintf "got: %s\\n" "$last"')
    write_program(tmp_path / "bin/my-job", "")
    (tmp_path / "bin/berth").symlink_to(berth.program)
    configure(berth, f'[[nodes]]\nname = "lab box"\nurl = "http://127.0.0.1:{closed_port}"')
    submit_sweep(user, HOSTILE)
    user.submit(CPU, "--label", QUOTED, command=["true"])
    user.wait("1", "2", status=1)

    with terminal(command, user.environment | {"TERM": "vt100"}, folder) as enter:
        enter(setup + "\n", "")
        for line, expected in CASES:
            screen = enter(f"{line}\t\n", "got: ")
            assert re.search("got: (.*?)\r", screen)[1].rstrip("/") == expected, line
    assert not (folder / "hacked").exists()


def test_bash_keeps_a_word_that_its_matches_do_not_start_with(berth):
    """bash inserts the common prefix of the matches. An empty match makes that prefix empty."""
    rows = berth.run("__complete", "berth catalog laptop", "laptop").stdout.splitlines()
    assert "RTX\\ 4090\\ Laptop\\ GPU" in rows
    assert rows[-1] == ""


def test_devices_come_from_the_source_on_the_line(berth, drivers):
    drivers.install(rtx_4090(1), rtx_4090(2), parts=["nvml"])
    assert offered(berth, "berth show ") == ["cuda:0", "cuda:1", "cpu"]
    assert offered(berth, "berth resolve --only gpu-") == [uuid(1), uuid(2)]
    root = MACHINES / "apu-and-radeon"
    assert offered(berth, f"berth show --root '{root}' r") == ["rocm:0", "rocm:1"]
    assert offered(berth, "berth show cuda:0 c") == []


def test_every_catalog_name_that_is_offered_selects_its_device(berth):
    names = offered(berth, "berth list --assume ")
    assumed = json.loads(berth.run("list", "--json", "--assume", ",".join(names)).stdout)
    listed = json.loads(berth.run("catalog", "--json").stdout)

    def designs(inventory):
        return sorted(str([each["name"], each["compute_units"]]) for each in inventory["devices"])

    assert designs(assumed) == designs(listed)


def test_each_command_is_offered_the_jobs_that_it_can_use(berth, user):
    submit_sweep(user, "mixed")
    user.submit(CPU, "--label=twice", command=["false"])
    user.submit(CPU, "--label=twice", command=["true"])
    user.wait("1", "2", "3", status=1)
    user.submit(CPU, "--label=busy")
    everything = ["4", "busy", "3", "twice", "2", "1", "mixed"]
    for line, expected in {
        "jobs ": everything,
        "logs ": everything,
        "logs 1.": ["1.1", "1.2"],
        "wait ": ["4", "busy"],
        "cancel 3 ": ["4", "busy"],
        "cancel 1.": [],
        "retry ": ["2", "1", "mixed"],
        "submit --after ": ["4", "busy", "3", "twice"],
        "submit --after=1.": ["--after=1.1"],
    }.items():
        assert offered(berth, f"berth {line}") == expected, line


def test_a_label_that_is_not_safe_to_insert_is_left_out(berth, user):
    for label in ["two\nlines", "tab\tbed", "\033[31mred", "--all"]:
        user.submit(CPU, f"--label={label}", command=["true"])
    assert offered(berth, "berth jobs ") == ["4", "3", "2", "1"]
    assert "\033" not in berth.run("__complete", "berth jobs ").stdout


def test_tab_does_not_create_the_job_store(berth, tmp_path):
    assert offered(berth, "berth cancel ") == []
    assert not (tmp_path / ".local").exists()


def test_tab_does_not_change_the_job_store_or_resume_its_jobs(berth, user):
    user.submit(CPU, "--each=n=1..3", "--at-once=1")
    user.first_line("1.1")
    user.lose_power()
    files = [user.store / "jobs.db", user.store / "jobs.db-wal"]
    before = [file.read_bytes() for file in files]
    assert offered(berth, "berth cancel 1.") == ["1.1", "1.2", "1.3"]
    assert [file.read_bytes() for file in files] == before
    assert user.processes("__runner") == []


def test_tab_gives_up_on_a_locked_store_or_a_blocked_file(berth, user, tmp_path):
    user.wait(user.submit(CPU, command=["true"]))
    user.lose_power()
    with contextlib.closing(sqlite3.connect(user.store / "jobs.db")) as database:
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        assert offered(berth, "berth jobs ") == []
    os.mkfifo(tmp_path / "pipe")
    assert offered(berth, f"berth show --from {tmp_path}/pipe ") == []


@pytest.mark.parametrize(
    "line",
    ["", "berth nonsense ", "berth show --root /nonexistent ", "berth run --count x --cou'\\"],
)
def test_a_bad_line_prints_no_error(berth, line):
    assert berth.run("__complete", line).stderr == ""


def test_tab_asks_no_server(berth):
    requests = []
    with serving(lambda request: requests.append(request) or Reply(404, {})) as url:
        configure(berth, f'[[nodes]]\nname = "box"\nurl = "{url}"')
        berth.environment |= {"OLLAMA_HOST": url, "HF_ENDPOINT": url}
        assert offered(berth, f"berth resolve --model a/b --node {url} --only cp") == ["cpu"]
        assert offered(berth, "berth resolve --node ") == ["box", "slurm:", "kubernetes:"]
        assert requests == []
        berth.run("list")
        assert requests


def test_tab_lets_a_gpu_sleep(berth, drivers, tmp_path):
    drivers.install(rtx_4090(1))
    asleep = {"power/runtime_status": "suspended"}
    files = pci_device("0000:01:00.0", "0x10de", "0x2717", "nvidia", **asleep)
    root = write_tree(tmp_path / "laptop", files | {"sys/bus/pci/drivers/nvidia/0000:01:00.0": ""})
    laptop = with_mounts(berth, tmp_path, {"/sys/bus/pci": root / "sys/bus/pci"})
    assert offered(laptop, "berth bench 0000") == ["0000:01:00.0"]
    assert drivers.calls() == []


def test_the_runtimes_and_quantisations_that_are_offered_are_the_known_ones(berth, tmp_path):
    schema = json.loads((REPOSITORY / "schemas/definitions.schema.json").read_text())
    assert offered(berth, "berth check --runtime ") == schema["$defs"]["runtime_name"]["examples"]
    model = write_model(tmp_path / "model.gguf", "F16")
    hint = berth.run("fit", model, "--quant=Q9", status=2).stderr.partition("hint:")[2]
    assert offered(berth, "berth fit --quant ") == re.findall(r"\b[A-Z]+\d\w*", hint)
