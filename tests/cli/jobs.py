"""Jobs under `berth run`, each a real process group that a test starts, watches and ends."""

import contextlib
import json
import os
import signal
import subprocess

from cli.harness import wait_until

# It says that it runs, and where, and then lives until its standard input is closed.
HOLD = ["/bin/sh", "-c", 'echo "$$ $CUDA_VISIBLE_DEVICES"; read -r _; exit 0']


class Job:
    def __init__(self, process, output):
        self.process = process
        self.output = output

    @property
    def pid(self):
        return self.process.pid

    def has_started(self):
        return self.output.read_text().endswith("\n")

    def started(self):
        wait_until(lambda: self.has_started() or self.process.poll() is not None, "the job")
        assert self.has_started(), self.process.stderr.read()
        return self

    def waiting(self):
        """Returns once it has said that it waits, and keeps its words."""
        self.said = self.process.stderr.readline()
        assert self.said.startswith("berth: waiting: "), self.said
        return self

    @property
    def command_pid(self):
        return int(self.output.read_text().split()[0])

    @property
    def visible(self):
        return self.output.read_text().split()[1]

    def end(self):
        self.process.stdin.close()
        assert self.process.wait(timeout=60) == 0


class Jobs:
    def __init__(self, berth, folder):
        self.berth = berth
        self.folder = folder
        self.all = []

    def start(self, *flags, command=HOLD, user=None, program=None, timeout=60, **variables):
        output = self.folder / f"job-{len(self.all)}"
        with output.open("w") as file:
            process = subprocess.Popen(
                [
                    program or self.berth.program,
                    "run",
                    f"--timeout={timeout}",
                    *map(str, flags),
                    "--",
                    *command,
                ],
                env=self.berth.environment | variables,
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=subprocess.PIPE,
                text=True,
                user=user,
                cwd="/",
                process_group=0,
            )
        self.all.append(Job(process, output))
        return self.all[-1]

    def hold(self, *flags, **options):
        return self.start(*flags, **options).started()

    def queue(self, *flags, **options):
        return self.start(*flags, **options).waiting()

    def leases(self):
        return json.loads(self.berth.run("leases", "--json").stdout)["leases"]

    def kill_all(self):
        while self.all:
            job = self.all.pop(0)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)
            with job.process:
                pass
