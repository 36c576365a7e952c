"""`berth run` is transparent to its command."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cli.harness import MACHINES, wait_until, write_tree
from cli.nvidia import rtx_4090

# Enough for every job here, so that none is warned about its memory.
RUN = ["run", "--ram=256MiB", "--"]


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def test_arguments_and_streams_arrive_untouched(berth):
    arguments = ["--json", "--", "a b", "$HOME;*", "", "'\"\n", "--help"]
    echo = "import json, sys; print(json.dumps([sys.argv[1:], input()])); sys.exit('to stderr')"
    result = berth.run(*RUN, sys.executable, "-c", echo, *arguments, stdin="typed\n", status=1)
    assert json.loads(result.stdout) == [arguments, "typed"]
    assert result.stderr == "to stderr\n"


def test_a_name_that_excludes_nothing_is_told_of(berth):
    result = berth.run("run", "--exclude=4900", *RUN[1:], "/bin/echo", "ran")
    assert result.stdout == "ran\n"
    assert result.stderr == "berth: no device matches '4900', so --exclude ignores it\n"


@pytest.mark.parametrize("how", [[], ["--dry-run"]])
def test_a_broken_driver_is_told_of_unless_the_job_is_for_the_cpu(berth, drivers, how):
    def said(*need, status=0):
        return berth.run(
            "run", "--timeout=60", *how, *need, "--", "/bin/true", status=status
        ).stderr

    drivers.install(rtx_4090(1), nvml_init=18, cuda_init=803)
    assert "reboot" in said()
    assert "reboot" in said("--vram=1GiB", "--wait=0", status=125)
    assert said("--accelerator=none") == ""


def test_a_job_that_gets_no_gpu_is_told_why(berth, drivers):
    drivers.install(rtx_4090(1))
    job = ["run", "--timeout=60", "--", "/bin/true"]
    assert berth.run(*job).stderr == ""
    said = berth.run(*job, CUDA_VISIBLE_DEVICES="7").stderr
    assert "the job gets the CPU" in said
    assert "CUDA_VISIBLE_DEVICES" in said


def test_a_refusal_names_the_cards(berth):
    job = ["run", "--dry-run", "--assume=RTX 4090", "--vram=40GiB", "--", "job"]
    assert "(NVIDIA GeForce RTX 4090): has 23.99 GiB" in berth.run(*job, status=125).stderr


def test_a_gpu_that_cannot_be_pinned_is_told_of(berth):
    need = ["--root", MACHINES / "intel-gpus-and-npus", "--vram=1GiB"]
    assert (
        "knows no environment variable" in berth.run("run", "--dry-run", *need, "--", "job").stderr
    )


def test_exit_statuses(berth, tmp_path):
    berth.run(*RUN, "/bin/sh", "-c", "exit 42", status=42)
    berth.run(*RUN, "/bin/sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    assert "cannot run 'absent'" in berth.run(*RUN, "absent", status=127).stderr
    berth.run(*RUN, write_tree(tmp_path, {"text": "no program"}) / "text", status=126)


@pytest.mark.parametrize("need", ["--vram=auto", "--vram=10GiB", "--count=2"])
def test_a_machine_without_a_gpu_says_so(berth, need):
    error = json.loads(berth.run("run", "--json", need, "--", "true", status=125).stdout)["error"]
    assert error["message"].startswith("this machine has no usable GPU")
    assert "berth doctor" in error["hint"]


def test_too_little_ram_is_not_blamed_on_a_missing_gpu(berth):
    assert "usable GPU" not in berth.run("run", "--ram=60TiB", "--", "true", status=125).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--vram=1GiB"], "the command is missing"),
        (["python", "train.py"], "put -- before the command"),
        (["--wait=soon", "--", "true"], "not a duration"),
        (["--wait=1h30", "--", "true"], "not a duration"),
        (["--wait=-1", "--", "true"], "not a duration"),
        (["--assume=RTX 4090", "--", "true"], "only this machine's own devices"),
    ],
)
def test_berths_own_failures(berth, arguments, words):
    assert words in berth.run("run", *arguments, status=125).stderr


@pytest.mark.parametrize("duration", ["0", "1.5", "5M", "1h 30min", "9999999999999d", "forever"])
def test_durations_as_people_write_them(berth, duration):
    berth.run("run", "--wait", duration, "--", "/bin/true")


def test_a_dry_run_prints_and_reserves_nothing(berth):
    flags = ["--dry-run", "--assume=2x RTX 3090", "--count=2"]
    printed = berth.run("run", *flags, "--", "python", "it's").stdout
    assert printed.endswith("CUDA_VISIBLE_DEVICES=0,1 python 'it'\\''s'\n")
    assert not Path(berth.environment["BERTH_STATE_DIR"]).exists()


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1"])
def test_signals_are_passed_on(jobs, name):
    script = f"trap 'exit 9' {name}; echo $$; while :; do /bin/sleep 0.02; done"
    job = jobs.hold("--ram=1MiB", command=["/bin/sh", "-c", script])
    job.process.send_signal(signal.Signals[f"SIG{name}"])
    assert job.process.wait(timeout=60) == 9


def test_a_command_that_suspends_itself_takes_berth_with_it(jobs):
    job = jobs.hold(command=["/bin/sh", "-c", "echo $$; kill -TSTP $$; exit 5"])
    wait_until(lambda: state_of(job.pid) == "T", "berth to stop")
    job.process.send_signal(signal.SIGCONT)
    assert job.process.wait(timeout=60) == 5


def test_an_ignored_signal_stays_ignored(berth):
    script = f"trap '' HUP; exec {berth.program} run -- /bin/sh -c 'kill -HUP $$ $PPID; echo lives'"
    assert berth.run("-c", script, program="/bin/sh").stdout == "lives\n"


def test_a_waiter_ends_on_a_signal(berth, jobs):
    most = berth.cpu()["memory"]["available_bytes"] * 2 // 3
    jobs.hold("--ram", most)
    waiter = jobs.queue("--ram", most)
    waiter.process.terminate()
    assert waiter.process.wait(timeout=60) == -signal.SIGTERM
    assert len(jobs.leases()) == 1


class Terminal:
    """An interactive bash, with job control."""

    def __init__(self, environment):
        self.keys, inner = pty.openpty()
        self.shell = subprocess.Popen(
            ["/usr/bin/setsid", "--ctty", "/bin/bash", "--norc", "--noediting", "-i"],
            env=environment,
            stdin=inner,
            stdout=inner,
            stderr=inner,
        )
        os.close(inner)
        self.unread = ""

    def type(self, keys, until):
        os.write(self.keys, keys.encode())
        while until not in self.unread:
            assert select.select([self.keys], [], [], 60)[0], self.unread
            self.unread += os.read(self.keys, 4096).decode()
        before, _, self.unread = self.unread.partition(until)
        return before


COUNTER = """
import os, signal, sys
signal.signal(signal.SIGINT, lambda *_: os.write(1, b"<interrupt>"))
print(f"<{os.getpid()}> ready", flush=True)
for line in sys.stdin:
    print(line.upper(), flush=True)
sys.exit(7)
"""


def test_ctrl_c_and_job_control_on_a_terminal(berth, tmp_path):
    script = write_tree(tmp_path, {"counter.py": COUNTER}) / "counter.py"
    terminal = Terminal(berth.environment)
    try:
        line = f"{berth.program} run -- {sys.executable} {script}\n"
        pid = terminal.type(line, "> ready").rpartition("<")[2]
        terminal.type("\x03", "<interrupt>")
        assert "<interrupt>" not in terminal.type("once\n", "ONCE")

        terminal.type("\x1a", "Stopped")
        assert state_of(pid) == "T"
        terminal.type("fg\n", "counter.py")
        wait_until(lambda: state_of(pid) != "T", "the command to go on")
        terminal.type("again\n", "AGAIN")
        terminal.type("\x04echo status $?\n", "status 7")

        terminal.type(f"{berth.program} run -- /bin/sh -c 'kill -STOP $$; exit 6'\n", "Stopped")
        terminal.type("fg; echo status $?\n", "status 6")
    finally:
        os.close(terminal.keys)
        terminal.shell.kill()
        terminal.shell.wait()
