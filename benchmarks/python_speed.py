"""Compares importing berth and listing devices with Python's own start-up time."""

import shutil
import subprocess
from pathlib import Path

from measuring import median_milliseconds, report


def bench_python(programs: Path, scratch: Path) -> None:
    print("`import berth; berth.available()`, in an empty virtual environment")
    built = programs.parent / "python"
    environment = scratch / "venv"
    interpreter = (built / "interpreter.txt").read_text()
    subprocess.run([interpreter, "-m", "venv", "--without-pip", environment], check=True)
    (packages,) = environment.glob("lib/*/site-packages")
    shutil.copytree(built / "berth", packages / "berth")

    python = environment / "bin/python"
    subprocess.run([python, "-m", "compileall", "-q", packages], check=True)
    commands = [f"{python} -c 'import berth; berth.available()'", f"{python} -c pass"]
    ours, start = median_milliseconds(commands, runs=300)
    report("berth", f"{ours:.2f} ms")
    ratio = f"{start:.2f} ms, ratio {ours / start:.2f}"
    report("python -c pass", ratio, "ratio at most 2", ours <= 2 * start)
