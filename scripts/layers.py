"""Checks that each folder includes only folders below it. docs/architecture.md has the picture.

usage: layers.py [ROOT]
"""

import re
import sys
from pathlib import Path

# From the top down.
LAYERS = [
    "settings",
    "api",
    "jobs",
    "leases",
    "fleet",
    "placement",
    "models",
    "doctor",
    "compute",
    "discovery",
    "probes",
    "drivers",
    "catalog",
    "os",
    "core",
    "support",
]

# Beside the public headers, this is all of the library that app/ and bindings/ may include.
FOR_FRONT_ENDS = ["settings", "support"]

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def faults_in(file: Path, root: Path) -> list[str]:
    top, folder = file.relative_to(root).parts[:2]
    if top == "src" and folder not in LAYERS:
        return [f"src/{folder} is in no layer; add it to scripts/layers.py"]
    allowed = LAYERS[LAYERS.index(folder) :] if top == "src" else FOR_FRONT_ENDS
    faults = []
    for header in INCLUDE.findall(file.read_text(encoding="utf-8")):
        used = header.partition("/")[0]
        if used == ".." or (used in LAYERS and used not in allowed):
            faults.append(f"{file.relative_to(root)} may not include {header}")
    return faults


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    files = [file for top in ("src", "app", "bindings") for file in (root / top).rglob("*.[ch]pp")]
    faults = [fault for file in sorted(files) for fault in faults_in(file, root)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
