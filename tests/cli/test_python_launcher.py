"""The `berth` that a wheel puts on the PATH. test_packages.py installs the real wheel."""

import shutil

import pytest

from cli.harness import REPOSITORY, write_program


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


def test_it_works_as_a_link_into_an_unpacked_wheel(berth, python, build, tmp_path):
    """`uv pip install --link-mode symlink` leaves each file in uv's cache, and links to it."""
    version = python.script("print(berth.__version__)").strip()
    wheel = tmp_path / "cache"
    scripts = wheel / f"berth_compute-{version}.data/scripts"
    for folder in scripts, wheel / f"berth_compute-{version}.dist-info", wheel / "berth":
        folder.mkdir(parents=True)
    (wheel / "berth/berth").symlink_to(berth.program)
    link = tmp_path / "bin/berth"
    link.symlink_to(shutil.copy(build / "python/launcher/berth", scripts))
    assert berth.run("--version", program=link).stdout == f"berth {version}\n"


def test_python_m_berth_works_in_an_editable_install(berth, python):
    """There the package's path has both the checkout and the folder of the compiled files."""
    code = """
        import runpy
        berth.__path__.insert(0, sys.argv.pop(1))
        runpy.run_module("berth", run_name="__main__")
    """
    printed = python.script(code, REPOSITORY / "bindings/python/berth", "--version")
    assert printed == berth.run("--version").stdout


def test_it_says_what_to_do_if_the_package_is_missing(berth, prefix):
    assert "python -m berth" in berth.run(program=prefix / "bin/berth", status=3).stderr
