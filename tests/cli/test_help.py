"""--help, its examples, and the man page."""

import re
import shlex
import shutil
import subprocess

import pytest

from cli.architectures import qwen3
from cli.harness import MIB, REPOSITORY, skip, write_program, write_tree
from cli.model_files import write_model
from cli.nvidia import rtx_4090
from cli.ollama_models import store_model
from cli.serving import make_certificate, serving
from cli.submitting import install_cards
from cli.training import write_published_model

# Like the real torchrun, it starts one worker by default. It fails if that leaves a GPU unused.
TORCHRUN = """#!/bin/bash
workers=1
[[ $1 == --nproc-per-node ]] && workers=$2
IFS=, read -ra gpus <<< "$CUDA_VISIBLE_DEVICES"
((workers == ${#gpus[@]}))"""

# Fails if a {NAME} was not replaced.
PYTHON = "#!/bin/bash\n[[ $* != *[{}]* ]]"


def groups_of(berth):
    """Each heading of `berth --help`, with its commands."""
    sections = re.findall(r"^(\w.*):\n((?:  .*\n)+)", berth.run("--help").stdout, re.M)
    return {heading: re.findall(r"^  (\w+) ", body, re.M) for heading, body in sections}


def commands_of(berth):
    return [command for group in groups_of(berth).values() for command in group]


def examples_of(berth, command):
    block = berth.run(command, "--help").stdout.split("Examples:\n")[1].split("\n\n")[0]
    lines = [line.strip() for line in block.replace("\\\n", "").splitlines()]
    assert any(f"berth {command}" in line for line in lines)
    return lines


def run_in_bash(user, line):
    options = {"env": user.environment, "cwd": user.home, "stdin": subprocess.DEVNULL}
    result = subprocess.run(["bash", "-ec", line], capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{line}\n{result.stderr}{result.stdout}"


@pytest.fixture
def reader(berth, user, drivers, tmp_path):
    """A user with two large GPUs, and with the programs that the examples name."""
    install_cards(drivers, berth, tmp_path / "allocations", (48, 48))
    (tmp_path / "bin/berth").symlink_to(berth.program)
    programs = {"torchrun": TORCHRUN, "python": PYTHON}
    programs |= dict.fromkeys(["make", "llama-server"], "#!/bin/sh")
    # No other machine is ever contacted.
    programs |= dict.fromkeys(["ssh", "sinfo", "scontrol", "kubectl"], "#!/bin/sh\nexit 1")
    for name, script in programs.items():
        write_program(tmp_path / "bin" / name, script)
    return user


def test_the_overview_groups_every_command_on_one_screen(berth):
    overview = berth.run("--help").stdout
    known = berth.run("xyzzy", status=2).stderr.split("the commands are ")[1]
    assert commands_of(berth) == known.strip().split(", ")
    assert len(groups_of(berth)) > 1
    assert len(overview.splitlines()) <= 40
    assert "__" not in overview


def test_help_fits_80_columns_and_explains_each_flag_in_sentences(berth):
    assert max(map(len, berth.run("--help").stdout.splitlines())) <= 80
    for command in commands_of(berth):
        text = berth.run(command, "--help").stdout
        assert max(map(len, text.splitlines())) <= 80, command
        entries = re.findall(r"^  --[\w-]+(?: \S+)?\s+(.*(?:\n {24}.*)*)", text, re.M)
        assert entries
        for entry in entries:
            assert entry[0].isupper() and entry.endswith(".") and "{}" not in entry, entry


def test_the_examples_about_devices_work(berth, reader, closed_port):
    write_tree(reader.home, {".config/fish/completions/other.fish": ""})
    commands = ["list", "top", "show", "topology", "resolve", "check", "catalog", "leases"]
    for command in [*commands, "fleet", "tune", "capture", "doctor", "completions"]:
        for line in examples_of(berth, command):
            # Completion tests run the zsh script in zsh.
            line = line.replace("source <(berth completions zsh)", "berth completions zsh")
            run_in_bash(reader, re.sub("laptop|box:7460", f"127.0.0.1:{closed_port}", line))


def test_the_examples_about_models_work(berth, reader):
    """Local files with the same names take the place of the Hub's repositories."""
    home = reader.home
    write_model(home / "model.gguf")
    write_model(home / "unsloth/Qwen3-30B-A3B-GGUF/model-Q8_0.gguf")
    store_model(home / ".ollama/models", "llama3.3", qwen3().write(home, "blob"))
    write_published_model(home / "Qwen", "Qwen3-8B")
    (home / "Qwen/Qwen3-32B").symlink_to("Qwen3-8B")
    for line in examples_of(berth, "fit"):
        run_in_bash(reader, line)


def test_the_examples_about_jobs_work(berth, reader):
    """The Slurm examples run on this machine."""
    write_model(reader.home / "model.gguf")
    for _ in range(11):
        reader.submit("--accelerator=none", command=["true"])
    reader.submit("--accelerator=none", "--label=lr-sweep", "--each=n=1..4", command=["true"])
    for command in ["run", "submit", "jobs", "logs", "wait", "cancel", "retry", "clean"]:
        for line in examples_of(berth, command):
            # Fewer jobs keep the test quick.
            line = re.sub(r"=1\.\.\d+", "=1..2", line)
            run_in_bash(reader, re.sub(r"--node slurm:\w*", "", line))
            if command == "submit":
                reader.wait()


@pytest.mark.servers
def test_the_examples_of_bench_work(berth, reader, drivers, pocl):
    small = {"units": 1, "l2": MIB, "total": 32 * MIB, "reserved": 0, "used": 0}
    drivers.install(rtx_4090(1, **small), rtx_4090(2, **small))
    for line in examples_of(berth, "bench"):
        run_in_bash(reader, f"{line} --duration 0.05 --timeout 60")


def test_the_examples_of_serve_work(berth, tmp_path, monkeypatch):
    """They listen on a free port of loopback instead."""
    monkeypatch.chdir(write_tree(tmp_path, {"token": "secret"}))
    make_certificate(tmp_path, "box")
    for line in examples_of(berth, "serve"):
        arguments = shlex.split(line.replace("0.0.0.0:7460", "127.0.0.1:0"), comments=True)[2:]
        with serving(berth, *arguments) as server:
            assert server.url.startswith("https:") == ("--tls-cert" in line)


@pytest.mark.servers
def test_the_man_page_has_every_group_command_and_flag(berth, tmp_path):
    man = shutil.which("man") or skip("man is not installed; ./dev test --all does that")
    (tmp_path / "berth.1").write_text(berth.run("__man_page").stdout)
    variables = {"PATH": "/usr/bin:/bin", "MANWIDTH": 100}
    shown = berth.run("--warnings", "-l", tmp_path / "berth.1", program=man, **variables)
    assert shown.stderr == ""
    page = " ".join(shown.stdout.split())
    for heading, commands in groups_of(berth).items():
        section = re.split("COMMANDS: ", page.split(f"COMMANDS: {heading.upper()}")[1])[0]
        assert re.findall(r"berth (\w+) \[OPTIONS\]", section) == commands
    for command in commands_of(berth):
        text = berth.run(command, "--help").stdout
        for entry in re.findall(r"^  (--(?!help)[\w-]+.*(?:\n {24}.*)*)", text, re.M):
            assert " ".join(entry.split()) in page
    assert "--end-with-connection" not in page
    assert "__complete" not in page


def test_the_man_page_names_every_variable_of_berth(berth):
    sources = "".join(file.read_text() for file in (REPOSITORY / "src").rglob("*.[ch]pp"))
    # The exception only passes a handle to a probe on Windows.
    variables = set(re.findall(r'"(BERTH_[A-Z_]+)"', sources)) - {"BERTH_REPORT_HANDLE"}
    assert "BERTH_LEASE" in variables
    assert variables <= set(re.findall(r"BERTH_[A-Z_]+", berth.run("__man_page").stdout))
