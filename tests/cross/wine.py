"""A Windows of the tests' own, under Wine."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from cross.emulated import installed

# Windows allows no colon in a name. WSL, Cygwin and MSYS2 store this in its place.
STORED_COLON = "\uf03a"


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def copy_for_windows(source, target):
    for file in filter(Path.is_file, source.rglob("*")):
        copy = target / str(file.relative_to(source)).replace(":", STORED_COLON)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    return target


def processes_of(program):
    """The numbers of this machine's processes that run a Windows program."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(windows_path(program).encode()):
                found.append(int(pid))
    return found


class Wine:
    def __init__(self, prefix):
        self.program = installed("wine")
        self.drive = prefix / "drive_c"
        self.system = self.drive / "windows/system32"
        self.environment = {
            "PATH": os.defpath,
            "HOME": str(prefix),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
        }
        prefix.mkdir(exist_ok=True)

    def _call(self, *command):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(command, env=self.environment, timeout=600, check=False, **quiet)

    def start(self):
        """Its services must not be started by a test, whose pipes they would hold open."""
        self._call(installed("wineserver"), "--persistent")
        self._call(self.program, "wineboot")

    def stop(self):
        self._call(installed("wineserver"), "--kill")
        self._call(installed("wineserver"), "--wait")

    @contextlib.contextmanager
    def restarted(self, **variables):
        before = self.environment
        try:
            self.stop()
            self.environment = before | variables
            self.start()
            yield
        finally:
            self.stop()
            self.environment = before
            self.start()


@contextlib.contextmanager
def virtual_screen():
    """Yields the DISPLAY of an X server of our own."""
    command = [installed("Xvfb"), "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()
