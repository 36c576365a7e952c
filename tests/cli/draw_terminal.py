"""Draws docs/terminal.svg from the real output of a sweep on the stand-in NVIDIA driver.

usage, in tests/: python3 -m cli.draw_terminal BUILD_FOLDER
"""

import contextlib
import html
import os
import pty
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cli.harness import REPOSITORY, Berth, wait_until, write_program
from cli.stand_ins import StandInDrivers
from cli.submitting import GPU_JOB, Submitter, install_cards

SUBMIT = "berth submit --vram auto --label seeds --each seed=1..9 -- ./train.py {seed}"
WATCH = ["berth jobs seeds", "berth list"]
# The first job on each card ends soon, so that berth learns a size. The others keep running.
TRAINING = f"""#!{sys.executable}
import subprocess, sys
seed = int(sys.argv[1])
dataset = b"x" * ((600 + 7 * seed) << 20)
subprocess.run(["{GPU_JOB}", str(6100 + 30 * seed), "4" if seed <= 2 else "600"], check=True)"""

COLUMNS, CELL_WIDTH, LINE_HEIGHT, MARGIN = 96, 8.4, 19, 16
# One class for each ANSI code that berth prints.
STYLE = """
text { font: 14px "DejaVu Sans Mono", Menlo, Consolas, monospace; white-space: pre }
.c0 { fill: #d5d9e0 } .c1 { fill: #fff; font-weight: bold } .c2 { fill: #8b93a1 }
.c31 { fill: #f47067 } .c32 { fill: #6bd07a } .c33 { fill: #e5b454 }
"""
BAR_OPACITY = {"█": 1, "▓": 0.75, "▒": 0.5, "░": 0.2}
WORDS_OR_BAR = re.compile(r"([█▓▒░])\1*|[^█▓▒░ ]+(?: [^█▓▒░ ]+)*")


def type_command(user, command):
    """Returns the lines that a terminal shows for the command, with their colour codes."""
    screen, output = pty.openpty()
    arguments = [user.berth.program, *shlex.split(command)[1:]]
    subprocess.run(
        arguments, env=user.environment, cwd=user.home, stdout=output, stderr=output, check=True
    )
    os.close(output)
    printed = b""
    with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as reader:
        while chunk := reader.read(65536):
            printed += chunk
    return [f"\033[32m$ \033[1m{command}", *printed.decode().splitlines(), ""]


def record_sweep(build, home):
    variables = {"PATH": f"{home}/bin", "BERTH_STATE_DIR": f"{home}/leases", "LANG": "C.UTF-8"}
    # Keep the host's software drivers out of the picture.
    variables |= {"OCL_ICD_VENDORS": f"{home}/bin", "VK_ICD_FILENAMES": "/nonexistent"}
    berth = Berth(build / "bin/berth", variables | {"COLUMNS": str(COLUMNS)})
    drivers = StandInDrivers(build / "stand_ins", berth, home)
    install_cards(drivers, berth, home / "gpus", load=97, temperature=68)
    write_program(home / "train.py", TRAINING)
    user = Submitter(berth, home)
    try:
        lines = type_command(user, SUBMIT)
        wait_until(lambda: user.states().count("running") == 6, "three jobs on each card")
        time.sleep(5)  # for berth to measure the new jobs
        return lines + [line for command in WATCH for line in type_command(user, command)][:-1]
    finally:
        user.lose_power()


def draw_line(line, top):
    """Places each phrase in its own cells, so that columns line up in any font."""
    column = 0
    for code, text in re.findall(r"\033\[(\d+)m([^\033]*)", "\033[0m" + line):
        for run in WORDS_OR_BAR.finditer(text):
            left = MARGIN + (column + run.start()) * CELL_WIDTH
            place, width = f'class="c{code}" x="{left:.1f}"', f"{len(run[0]) * CELL_WIDTH:.1f}"
            if run[1]:
                size = f'width="{width}" height="13"'
                yield f'<rect {place} y="{top + 3}" {size} opacity="{BAR_OPACITY[run[1]]}"/>'
            else:
                words = html.escape(run[0])
                yield f'<text {place} y="{top + 14}" textLength="{width}">{words}</text>'
        column += len(text)


def draw(lines):
    width, height = round(COLUMNS * CELL_WIDTH) + 2 * MARGIN, len(lines) * LINE_HEIGHT + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"',
        f' viewBox="0 0 {width} {height}">',
        f"<style>{STYLE}</style>",
        '<rect width="100%" height="100%" rx="8" fill="#1b1f27"/>',
    ]
    for row, line in enumerate(lines):
        parts += draw_line(line, MARGIN + row * LINE_HEIGHT)
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        recorded = record_sweep(Path(sys.argv[1]).resolve(), Path(folder))
    (REPOSITORY / "docs/terminal.svg").write_text(draw(recorded))
