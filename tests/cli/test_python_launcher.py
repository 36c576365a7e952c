"""The `berth` that a wheel puts on the PATH. test_packages.py installs the real wheel."""

import shutil

import pytest

from cli.harness import write_program


@pytest.fixture
def prefix(python, build, tmp_path):
    folder = tmp_path / "a [prefix]*"
    (folder / "bin").mkdir(parents=True)
    shutil.copy(build / "python/launcher/berth", folder / "bin")
    return folder


@pytest.mark.parametrize(
    "packages",
    [
        "lib/python3.11/site-packages",
        "lib64/python3.13t/site-packages",
        "lib/python3/dist-packages",
        ".",
    ],
)
def test_it_runs_the_program_of_its_own_version(berth, python, prefix, tmp_path, packages):
    older = prefix / "lib/python3.10/site-packages"
    (older / "berth_compute-0.0.1.dist-info").mkdir(parents=True)
    write_program(older / "berth/berth", "#!/bin/sh\nexit 99")
    version = python.script("print(berth.__version__)").strip()
    (prefix / packages / f"berth_compute-{version}.dist-info").mkdir(parents=True)
    (prefix / packages / "berth").mkdir()
    (prefix / packages / "berth/berth").symlink_to(berth.program)
    link = tmp_path / "bin/berth"  # as pipx makes
    link.symlink_to(prefix / "bin/berth")
    job = ["run", "--ram=1MiB", "--", "/usr/bin/printenv", "not-for-a-shell"]
    assert berth.run(*job, program=link, **{"not-for-a-shell": "kept"}).stdout == "kept\n"


def test_it_says_what_to_do_if_the_package_is_missing(berth, prefix):
    assert "python -m berth" in berth.run(program=prefix / "bin/berth", status=3).stderr
