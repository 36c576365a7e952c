"""The man page and the completions, in the real man and shells."""

import json
import os
import pty
import re
import select
import shutil
import subprocess

import pytest

from cli.harness import REPOSITORY, skip, write_program, write_tree

CASES = [
    ("berth res", "resolve"),
    ("berth resolve --total", "--total-vram"),
    ("berth --fr", "--from"),
    ("berth fit --assume-r", "--assume-ram"),
    ("berth cat", "catalog"),
    ("berth run --accelerator ro", "rocm"),
    ("berth check --feature tensor", "tensor_cores"),
    ("berth fit --flash-attention of", "off"),
    ("berth fit --kv-type q8", "q8_0"),
    ("berth fit my-m", "my-model.gguf"),
    ("berth list --root my-", "my-capture"),
    ("berth completions z", "zsh"),
    ("berth run --vram 8G -- my-j", "my-job"),
]


def program(name):
    return shutil.which(name) or skip(f"{name} is not installed; ./dev test --all does that")


@pytest.fixture
def folder(berth, tmp_path):
    write_program(tmp_path / "bin/my-job", "")
    berth.environment |= {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "TERM": "vt100"}
    return write_tree(tmp_path / "here", {"my-model.gguf": "", "my-capture/file": ""})


def typed_into(berth, folder, shell, setup):
    """Each of the cases, as the shell has it after Tab."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(shell, env=berth.environment, cwd=folder, **streams) as process:

        def enter(keys, reply):
            """Keys wait for the prompt, since only the line editor knows Tab."""
            os.write(ours, keys.encode())
            screen = ""
            while not re.search(f"{reply}.*ready>", screen, re.S):
                assert select.select([ours], [], [], 60)[0], screen
                screen += os.read(ours, 65536).decode()
            return screen

        try:
            enter(f"{setup}; berth() {{ echo \"got\"\": berth $*\"; }}; PS1='rea''dy> '\n", "")
            return [
                re.search("got: (.*?)\r", enter(f"{line}\t\n", "got: "))[1] for line, _ in CASES
            ]
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize("shell", ["bash", pytest.param("zsh", marks=pytest.mark.servers)])
def test_tab_completes(berth, folder, shell):
    (folder / "script").write_text(berth.run("completions", shell).stdout)
    start = ["--norc", "-i"] if shell == "bash" else ["-f", "-i"]
    setup = (
        "source ./script" if shell == "bash" else "autoload compinit; compinit -uD; source ./script"
    )
    completed = typed_into(berth, folder, ["setsid", "-c", program(shell), *start], setup)
    assert [line.rstrip("/= ") for line in completed] == [
        f"{line.rpartition(' ')[0]} {word}" for line, word in CASES
    ]


def test_help_and_schema_name_the_runtimes_that_are_offered(berth):
    offered = re.search(r"--runtime\) offer=\(-W '(.*)'", berth.run("completions", "bash").stdout)
    helped = re.search(r"--runtime NAME(.*?);", berth.run("check", "--help").stdout, re.S)
    schema = json.loads((REPOSITORY / "schemas/definitions.schema.json").read_text())
    assert offered[1].split() == helped[1].replace(",", " ").split()
    assert offered[1].split() == schema["$defs"]["runtime_name"]["examples"]


@pytest.mark.servers
def test_fish_completes(berth, folder):
    write_program(folder.parent / "bin/berth", "")
    (folder / "script").write_text(berth.run("completions", "fish").stdout)
    for line, word in CASES:
        code = f"cd {folder}; source ./script; complete -C '{line}'"
        result = berth.run("--no-config", "-c", code, program=program("fish"))
        assert result.stdout.split()[0].rstrip("/") == word, line
        assert result.stderr == ""


@pytest.mark.servers
def test_the_man_page_has_every_command_and_flag(berth, folder):
    (folder / "berth.1").write_text(berth.run("__man_page").stdout)
    shown = berth.run("--warnings", "-l", folder / "berth.1", program=program("man"), MANWIDTH=100)
    assert shown.stderr == ""
    overview = berth.run("--help").stdout.split("Subcommands:")[1].split("\n\n")[0]
    for command in re.findall(r"^  (\w+) ", overview, re.M):
        assert f"berth {command} [OPTIONS]" in shown.stdout
        flags = re.findall(r"^  (--[\w-]+)", berth.run(command, "--help").stdout, re.M)
        assert set(flags) <= set(shown.stdout.split())
    assert "--end-with-connection" not in shown.stdout
