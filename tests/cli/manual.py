"""Reads the code blocks of the README and the manual, and runs them as a reader would."""

import re
import subprocess
import textwrap
from pathlib import Path

from cli.harness import REPOSITORY

PAGES = ["README.md", *sorted(f"docs/{each.name}" for each in REPOSITORY.glob("docs/*.md"))]

# One pattern for both, so that a comment in a code block is not mistaken for a heading.
HEADING_OR_BLOCK = re.compile(
    r"^#+ (?P<heading>[^\n]*)|^ *```(?P<language>\w*)\n(?P<code>.*?)^ *```$", re.M | re.S
)
# A command starts with "$ " and continues after a backslash. Its output ends at the next command.
COMMAND_AND_OUTPUT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)


def read(page):
    """The text of a page, given as "README.md" or "docs/jobs.md"."""
    return (REPOSITORY / page).read_text()


def headings(page):
    return [each["heading"] for each in HEADING_OR_BLOCK.finditer(read(page)) if each["heading"]]


def blocks(page, language, heading=None):
    """The page's code blocks in one language: all, or only those directly under `heading`.

    Finding none is a failure, so that renaming a heading cannot switch a test off.
    """
    found, current = [], None
    for match in HEADING_OR_BLOCK.finditer(read(page)):
        current = match["heading"] or current
        if match["language"] == language and heading in (None, current):
            found.append(textwrap.dedent(match["code"]))
    assert found, f"{page} has no {language} block" + (f" under '{heading}'" if heading else "")
    return found


def commands(block):
    """Splits a `console` block into pairs of a command and the output that is shown for it."""
    found = COMMAND_AND_OUTPUT.findall(block)
    assert found, f"no line starts with '$ ' in:\n{block}"
    return found


def run(berth, script, status=0, folder=None, **variables):
    """Runs a script in bash, which stops at the first failure. Returns the finished process.

    The script starts in the test's home folder, with `berth` on the PATH. Programs that a test
    writes to ~/bin come before the system's. A `status` of None accepts any exit status.
    """
    home = Path(berth.environment["HOME"])
    if not (home / "bin/berth").exists():
        (home / "bin/berth").symlink_to(berth.program)
    environment = berth.environment | {"PATH": berth.environment["PATH"] + ":/usr/bin:/bin"}
    result = subprocess.run(
        ["/bin/bash", "-e", "-o", "pipefail", "-c", script],
        env=environment | {name: str(value) for name, value in variables.items()},
        cwd=folder or home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert status in (None, result.returncode), f"{script}\n{result.stderr}{result.stdout[:2000]}"
    return result


def assert_shows(printed, shown):
    """`printed` must equal `shown`, in which a line of "..." stands for any number of lines."""
    lines = shown.splitlines(keepends=True)
    pattern = "".join(r"(?:.*\n)*" if line == "...\n" else re.escape(line) for line in lines)
    assert re.fullmatch(pattern, printed), f"the page shows:\n{shown}\nberth printed:\n{printed}"


def check_output(berth, block, status=0, **variables):
    """Each command of a `console` block must print what the block shows, in 96 columns."""
    for command, shown in commands(block):
        assert_shows(run(berth, command, status, **{"COLUMNS": 96} | variables).stdout, shown)
