"""A user who submits jobs, and made-up cards on which real processes "allocate"."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

from cli.harness import GIB, MOST_VALIDATED, REPOSITORY, is_alive, wait_until, write_tree
from cli.nvidia import rtx_4090
from cli.schemas import name_of_schema, validate

GPU_JOB = REPOSITORY / "tests/stand_ins/gpu_job.sh"
# It prints its process number, and ends once the file `go` is in its folder.
UNTIL_GO = ["sh", "-c", "echo $$; until [ -e go ]; do sleep 0.02; done"]


def install_cards(drivers, berth, allocations, gibibytes=(24, 24), **changes):
    cards = []
    for index, size in enumerate(gibibytes):
        folder = write_tree(allocations / str(index), {"total": size * GIB})
        cards.append(rtx_4090(index + 1, allocations=folder, total=size * GIB, reserved=0, used=0))
    drivers.install(*(card | changes for card in cards), parts=["nvml"], log="/dev/null")
    berth.environment["STAND_IN_ALLOCATIONS"] = str(allocations)
    berth.environment["STAND_IN_BERTH"] = str(berth.program)


class Submitter:
    def __init__(self, berth, home, account=None):
        self.berth = berth
        self.home = home
        self.account = account

    @property
    def environment(self):
        path = self.berth.environment["PATH"] + ":/usr/bin:/bin"
        return self.berth.environment | {"HOME": str(self.home), "PATH": path}

    @property
    def store(self):
        (folder,) = (self.home / ".local/state/berth").iterdir()
        return folder

    def start(self, *arguments, folder=None, umask=0o022, **variables):
        return subprocess.Popen(
            [self.berth.program, *map(str, arguments)],
            env=self.environment | variables,
            cwd=folder or self.home,
            user=self.account,
            umask=umask,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments, status=0, **options):
        with self.start(*arguments, **options) as process:
            try:
                output, errors = process.communicate(timeout=180)
            finally:
                process.kill()
        assert process.returncode == status, errors + output[:2000]
        return subprocess.CompletedProcess(arguments, status, output, errors)

    def json(self, command, *arguments, **options):
        text = self.run(command, "--json", *arguments, **options).stdout
        document = json.loads(text)
        if len(text) <= MOST_VALIDATED:
            validate(name_of_schema([command], document), document)
        return document

    def submit(self, *flags, command=UNTIL_GO, **options):
        """Returns the id."""
        return self.run("submit", *flags, "--", *command, **options).stdout.strip()

    def jobs(self, *arguments):
        return json.loads(self.run("jobs", "--json", *arguments).stdout)["jobs"]

    def states(self, *names):
        return [job["state"] for job in self.jobs(*names)]

    def wait(self, *names, status=0):
        return self.json("wait", *names, status=status)["jobs"]

    def logs(self, name):
        return self.run("logs", name).stdout

    def first_line(self, name):
        """Once the job has printed it."""
        wait_until(lambda: "\n" in self.logs(name), f"a line from job {name}")
        return self.logs(name).splitlines()[0]

    def go(self):
        (self.home / "go").touch()

    def processes(self, kind):
        """Those of this user's store, "__runner" or "__worker"."""
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                words = Path(f"/proc/{pid}/cmdline").read_text(errors="replace").split("\0")
                if words[1:2] == [kind] and words[2].startswith(f"{self.home}/"):
                    found.append(int(pid))
        return found

    def lose_power(self):
        """Ends the runner, the workers and their jobs at one moment."""
        stopped = set()
        while found := set(self.all_processes()) - stopped:
            send(found, signal.SIGSTOP)
            stopped |= found
        send(stopped, signal.SIGKILL)
        wait_until(lambda: not any(map(is_alive, stopped)), "the end of all processes")

    def all_processes(self):
        pending = self.processes("__runner") + self.processes("__worker")
        while pending:
            yield (pid := pending.pop())
            pending += children_of(pid)


def children_of(pid):
    children = []
    with contextlib.suppress(OSError):
        for file in Path(f"/proc/{pid}/task").glob("*/children"):
            children += map(int, file.read_text().split())
    return children


def send(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
