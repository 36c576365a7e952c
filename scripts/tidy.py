"""Runs clang-tidy on every file of a build, and skips those that have passed unchanged before.

usage: tidy.py CLANG_TIDY BUILD_FOLDER CACHE_FOLDER [PART_OF_PATH...]

Most of clang-tidy's time goes into the standard headers. So the checks run once on each folder,
which the build compiles as one file. Each source is then also parsed alone, with those headers
precompiled, for the compiler's warnings and the few checks that only look at the main file.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAIN_FILE_CHECKS = "misc-unused-using-decls,misc-unused-alias-decls,bugprone-suspicious-include"
PRECOMPILED_HEADERS = ["algorithm", "chrono", "functional", "map", "memory", "stop_token", "vector"]
# conda-forge's clang would otherwise look for conda-forge's standard library.
SYSTEM_FLAGS = ["--no-default-config", "--gcc-toolchain=/usr"]
# A precompiled header only serves files that are parsed with the same options.
PRECOMPILED_FLAGS = ["-std=c++20", "-O0", "-fPIC", "-fvisibility=hidden"]


@dataclass
class Unit:
    """One run of the compiler: a source, or a generated file that includes a folder's sources."""

    file: Path
    flags: list[str]
    sources: list[Path]
    dependencies: list[Path]


def read_units(build: Path) -> list[Unit]:
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    dependencies = {}
    for entry in filter(str.strip, listing.split("\n\n")):
        heading, *paths = entry.strip().splitlines()
        dependencies[heading.partition(":")[0]] = [build / path.strip() for path in paths]

    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        _, *flags, _, output, _, _ = shlex.split(entry["command"])  # CXX FLAGS -o OUTPUT -c FILE
        included = re.findall(r'#include "(.*)"', file.read_text())
        sources = list(map(Path, included)) if file.parent.name == "Unity" else [file]
        sources = [each for each in sources if ROOT in each.parents and build not in each.parents]
        if sources:
            units.append(Unit(file, flags + SYSTEM_FLAGS, sources, dependencies.get(output, [])))
    return units


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def fingerprint(unit: Unit, version: bytes) -> str | None:
    """None where the build has not recorded what the unit includes, or that is out of date."""
    if not unit.dependencies or not all(map(Path.exists, unit.dependencies)):
        return None
    digest = hashlib.sha256(version + " ".join(unit.flags).replace(str(ROOT), "").encode())
    settings = [ROOT / ".clang-tidy", ROOT / "tests/.clang-tidy", Path(__file__)]
    for path in [*settings, *unit.dependencies]:
        digest.update(digest_of(path))
    return digest.hexdigest()


def precompile(tidy: Path, folder: Path) -> Path:
    header, output = folder / "standard.hpp", folder / "standard.pch"
    header.write_text("".join(f"#include <{name}>\n" for name in PRECOMPILED_HEADERS))
    clang = [str(tidy.with_name("clang")), "--driver-mode=g++"]
    options = [*PRECOMPILED_FLAGS, *SYSTEM_FLAGS, "-fpch-instantiate-templates"]
    subprocess.run([*clang, *options, header, "-o", output], check=True)
    return output


def arguments_for(unit: Unit, precompiled: Path) -> list[list[str]]:
    """The runs of clang-tidy that check a unit."""
    if unit.sources == [unit.file]:
        return [[str(unit.file), "--", *unit.flags]]
    # The generated file is not beside its sources, so their configuration must be named.
    folder = ROOT / "tests" if ROOT / "tests" in unit.sources[0].parents else ROOT
    whole = [f"--config-file={folder}/.clang-tidy", "--checks=-bugprone-suspicious-include"]
    alone = [flag for flag in unit.flags if flag != "-Wno-shadow"]
    alone += [*PRECOMPILED_FLAGS, "-include-pch", str(precompiled)]
    runs = [[*whole, str(unit.file), "--", *unit.flags]]
    for source in unit.sources:
        runs.append([f"--checks=-*,{MAIN_FILE_CHECKS}", str(source), "--", *alone])
    return runs


def main() -> int:
    tidy, build, cache = (Path(argument).absolute() for argument in sys.argv[1:4])
    wanted = sys.argv[4:] or [""]
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([tidy, "--version"]).partition(b"Host CPU")[0]
    units = [
        unit for unit in read_units(build) if any(part in str(unit.sources) for part in wanted)
    ]
    # The largest first, so that no core is left alone with one at the end.
    units.sort(key=lambda unit: len(unit.sources), reverse=True)

    def run(arguments: list[str]) -> bool:
        result = subprocess.run([tidy, "--quiet", *arguments], capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    def passes(unit: Unit) -> bool:
        stamp = fingerprint(unit, version)
        if stamp and (cache / stamp).exists():
            return True
        results = [run(arguments) for arguments in arguments_for(unit, precompiled)]
        if stamp and all(results):
            (cache / stamp).touch()
        return all(results)

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        precompiled = precompile(tidy, Path(folder))
        failures = list(pool.map(passes, units)).count(False)
    sources = sum(len(unit.sources) for unit in units)
    print(f"clang-tidy: {sources} files in {len(units)} units, of which {failures} have findings")
    return 1 if failures or not units else 0


if __name__ == "__main__":
    sys.exit(main())
