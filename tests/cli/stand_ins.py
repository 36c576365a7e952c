"""Puts stand-in drivers where the shipped code finds them, and tells them what to present."""

import sys
from pathlib import Path

import pytest

from cli.harness import REPOSITORY, skip, write_program

LIBRARIES = {
    "nvml": "libnvidia-ml.so.1",
    "cuda": "libcuda.so.1",
    "hip": "libamdhip64.so.7",
    "level_zero": "libze_stand_in.so",
    "opencl": "libOpenCL.so.1",
    "vulkan": "libvulkan.so.1",
}


class StandInDrivers:
    def __init__(self, libraries, berth, folder):
        if list(Path("/sys/bus/pci/devices").glob("*/boot_vga")):
            pytest.skip("this machine has a GPU, and no user namespaces with which to hide it")
        self.libraries = libraries
        self.folder = folder
        self.log = folder / "calls.log"
        (folder / "lib").mkdir(exist_ok=True)
        berth.environment["LD_LIBRARY_PATH"] = str(folder / "lib")
        berth.environment["STAND_IN_SCENARIO"] = str(folder / "scenario")

    def install(self, *cards, parts=("nvml", "cuda"), **driver):
        lines = []
        for section in [{"log": self.log, "cuda_version": 13000} | driver, *cards]:
            lines += [f"[{section.get('kind', 'card')}]"] if lines else []
            lines += [f"{key}={value}" for key, value in section.items() if value is not None]
        # In one step, since a waiter may be probing.
        (self.folder / "next").write_text("\n".join(lines) + "\n")
        (self.folder / "next").replace(self.folder / "scenario")
        for name in (LIBRARIES[part] for part in parts if part != "smi"):
            if not (self.libraries / name).exists():
                skip(f"the stand-in {name} needs its vendor's headers; ./dev test --all gets them")
            if not (self.folder / "lib" / name).exists():
                (self.folder / "lib" / name).symlink_to(self.libraries / name)
        if "smi" in parts:
            source = (REPOSITORY / "tests/stand_ins/nvidia_smi.py").read_text()
            write_program(self.folder / "bin/nvidia-smi", f"#!{sys.executable}\n{source}")

    def calls(self, step=None):
        """The process id of each call, or of each call to one step."""
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [int(pid) for name, pid in map(str.split, lines) if step in (None, name)]
