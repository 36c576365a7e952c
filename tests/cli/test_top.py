"""`berth top`, in a pipe and in tmux. The devices are made up."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from cli.harness import is_alive, skip, wait_until
from cli.nvidia import rtx_4090
from cli.serving import HOSTILE, crowded, gpu, save, serving, troubled, workstation


class Pane:
    """A shell in a tmux server of the test's own."""

    def __init__(self, berth, folder):
        self.berth = berth
        self.folder = folder
        program = shutil.which("tmux") or skip("tmux is not installed; ./dev test --all does that")
        self.command = [program, "-f", "/dev/null", "-S", "tmux.socket"]
        # Unlike bash, dash leaves the terminal's modes as a program left them.
        self.tmux("new-session", "-d", "-x", "120", "-y", "20", "/bin/sh", "-i")

    def tmux(self, *arguments):
        command = [*self.command, *arguments]
        return subprocess.check_output(
            command, cwd=self.folder, env=self.berth.environment, text=True
        )

    def ask(self, variables):
        return self.tmux("display-message", "-p", variables).strip()

    def type(self, line):
        self.tmux("send-keys", "-l", line + "\n")

    def text(self):
        return self.tmux("capture-pane", "-p")

    def wait_for(self, words):
        wait_until(lambda: words in self.text(), words)
        return self.text()

    def start(self, *arguments):
        command = [self.berth.program, "top", "--interval", "0.1", *arguments]
        self.type(shlex.join(map(str, command)))
        self.wait_for("q quits")

    def child(self):
        shell = self.ask("#{pane_pid}")
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())

    def state(self):
        modes = subprocess.check_output(["stty", "-g", "-F", self.ask("#{pane_tty}")])
        return modes, self.ask("#{alternate_on} #{cursor_flag} #{wrap_flag}")


@pytest.fixture
def pane(berth, tmp_path):
    opened = Pane(berth, tmp_path)
    yield opened
    opened.tmux("kill-server")


def row(text, start):
    return next(" ".join(line.split()) for line in text.splitlines() if line.startswith(start))


def test_a_pipe_gets_one_picture(berth, tmp_path):
    path = save(tmp_path / "box.json", workstation())
    text = berth.run("top", "--from", path, LANG="C").stdout
    assert row(text, "cuda:1").endswith("###+++++.... 6.0G 10.0G 8.0G 25% 61 C 180 W root")
    assert row(text, "fine-tune") == "fine-tune 4242 root cuda:1 6 GiB fine-tune"
    assert "16 GiB of cuda:1" in text
    assert row(text, "b2") == "b2 waiting root 7s 2 GPUs"
    assert text.isascii()
    assert len(berth.json("top", "--from", path)["leases"]) == 2


@pytest.mark.parametrize("columns", [50, 60, 80])
def test_a_narrow_terminal_keeps_who_is_on_a_card_and_its_idle_memory(berth, tmp_path, columns):
    path = save(tmp_path / "box.json", crowded())
    text = berth.run("top", "--from", path, COLUMNS=columns).stdout
    assert row(text, "DEVICE").endswith("USERS IDLE")
    assert row(text, "cuda:0").endswith((" ada, cy (61001) 10.0G", " 2 users 10.0G"))
    assert row(text, "cuda:1").endswith((" bo, cy (61001)", " 2 users"))
    assert row(text, "python").startswith("python 10 cy (610")
    assert max(map(len, text.splitlines())) <= columns


def test_a_fault_is_told_in_full_with_its_hint(berth, drivers):
    drivers.install(rtx_4090(1, ecc=1, remap_pending=1, remap_failed=0), parts=["nvml"])
    text = berth.run("top", COLUMNS=40).stdout
    assert "waiting to be replaced; once it is idle, stop everything" in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 40


@pytest.mark.servers
def test_it_marks_idle_memory_and_an_overdrawn_lease(berth, pane, tmp_path):
    path = save(tmp_path / "box.json", troubled())
    assert row(berth.run("top", "--from", path).stdout, "cuda:0").endswith("20 W ada 9.0G")
    pane.start("--from", path)
    text = pane.wait_for("9.0G for ")
    assert text.count(" for ") == 1
    assert row(text, "big") == "big overdrawn bo 4 GiB of cuda:1, uses 9 GiB"


@pytest.mark.servers
def test_it_follows_the_machine_resizes_and_scrolls(pane, tmp_path):
    path = save(tmp_path / "box.json", workstation())
    pane.start("--from", path)
    assert "16 GiB of cuda:1" in pane.text()
    save(path, {"devices": [gpu(number, metrics={"utilization_ratio": 1}) for number in range(40)]})
    pane.wait_for("▃█")

    pane.tmux("resize-window", "-x", "50", "-y", "10")
    text = pane.wait_for("lines 1-8 of 42")
    assert row(text, "cuda:0") == "cuda:0 RTX 4090 available 20.0G 100%"
    for key, lines in [("Down", "2-9"), ("NPage", "10-17"), ("k", "9-16"), ("End", "35-42")]:
        pane.tmux("send-keys", key)
        text = pane.wait_for(f"lines {lines} of")
    assert "cuda:39" in text

    pane.tmux("resize-window", "-x", "2", "-y", "1")
    pane.tmux("resize-window", "-x", "120", "-y", "50")
    wait_until(lambda: pane.text().count("NVIDIA GeForce") == 40, "all rows")


@pytest.mark.servers
@pytest.mark.parametrize("way", ["q", "C-c", "C-z", signal.SIGTERM])
def test_it_gives_the_terminal_back(pane, way):
    before = pane.state()
    pane.start("--assume", "RTX 4090")
    assert pane.state() != before
    if way == "C-z":
        pane.tmux("send-keys", way)
        pane.wait_for("Stopped")
        assert pane.state() == before
        pane.type("fg")
        pane.wait_for("q quits")
    process = pane.child()
    if way == signal.SIGTERM:
        os.kill(process, way)
    else:
        pane.tmux("send-keys", "q" if way == "C-z" else way)
    wait_until(lambda: not is_alive(process), "the exit")
    pane.type("echo status $?")
    assert "q quits" not in pane.wait_for("status 0")
    assert pane.state() == before


@pytest.mark.servers
def test_another_nodes_names_cannot_steer_the_terminal(berth, pane, tmp_path):
    path = save(tmp_path / "far.json", workstation(name=HOSTILE[38:], label=HOSTILE[38:]))
    with serving(berth, "--from", path, "--name", "far") as server:
        pane.start("--node", server.url)
        pane.tmux("resize-window", "-x", "200")
        wait_until(lambda: pane.text().count(r"\x1b]0;owned\x07") == 4, "the names")
    assert "owned" not in pane.ask("#{pane_title}")
    pane.wait_for(server.url.removeprefix("http://"))


@pytest.mark.servers
def test_it_quits_while_a_driver_hangs(berth, drivers, tmp_path, request):
    drivers.install(rtx_4090(1), parts=["nvml"])
    pane = request.getfixturevalue("pane")
    pane.start("--timeout", "600")
    drivers.install(rtx_4090(1), parts=["nvml"], nvml_count="fork_and_hang")
    wait_until(lambda: drivers.calls("forked"), "the driver to hang")
    processes = [pane.child(), *drivers.calls()]
    pane.tmux("send-keys", "q")
    wait_until(lambda: not any(map(is_alive, processes)), "all of it to end")
    assert pane.ask("#{alternate_on}") == "0"
