"""berth, installed in each way into a clean place and used there with the checkout hidden."""

import json
import os
import re
import shutil
import subprocess
import warnings
import zipfile
from pathlib import Path

import pytest

from cli.harness import REPOSITORY, skip, write_tree
from cli.nvidia import rtx_3090, rtx_4090
from cli.serving import serving

pytestmark = pytest.mark.packages

OLDEST_GLIBC = (2, 28)
NEED = '{"vram": "8GiB", "timeout": 60}'
SCRIPT = """
import berth, json
print(json.dumps(berth.discover(timeout=60).to_dict()))
print(json.dumps(berth.resolve(vram="8GiB", timeout=60).to_dict()))
berth.reserve(vram="8GiB", timeout=60).release()
"""


def shell(*command, cwd=None, **variables):
    """With the user's own environment, which has the compiler and the package index."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    environment.pop("PYTHONPATH", None)
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def released(pattern):
    """From ./dev test --all. With BERTH_PACKAGES=dist, from ./dev package."""
    folder = REPOSITORY / os.environ.get("BERTH_PACKAGES", "build/dist")
    return next(folder.glob(pattern), None) or skip(f"{folder} has no {pattern}")


def documents_in(text):
    while text := text.lstrip():
        document, end = json.JSONDecoder().raw_decode(text)
        text = text[end:]
        yield document


class CleanPlace:
    """Two made-up cards, and a way to run commands that can reach neither checkout nor build."""

    def __init__(self, berth, build):
        self.berth = berth
        mounts = "".join(f"/bin/mount -t tmpfs none '{each}' && " for each in (build, REPOSITORY))
        script = f'cd / && {mounts}exec "$@"'
        self.hidden = [shutil.which("unshare"), "-rm", "/bin/sh", "-c", script, "-"]
        if subprocess.run([*self.hidden, "/bin/true"]).returncode != 0:
            warnings.warn("without user namespaces the checkout stays in reach", stacklevel=1)
            self.hidden = ["/usr/bin/env"]

    def shell(self, *command, **variables):
        return shell(*self.hidden, *command, **variables)

    def run(self, *command, **variables):
        unshare, *arguments = self.hidden
        return self.berth.run(*arguments, *command, program=unshare, **variables).stdout

    def assert_lists_and_resolves(self, *commands, **variables):
        printed = "".join(self.run(*command, **variables) for command in commands)
        inventory, resolution, *_ = documents_in(printed)
        assert inventory["diagnostics"] == []
        assert len(inventory["devices"]) == 3
        assert resolution["target"]["name"] == "NVIDIA GeForce RTX 4090"
        # CUDA is asked only in a child, so the library has found its program.
        assert resolution["target"]["sources"]["compute_units"] == "cuda"

    def assert_command_works(self, *program):
        common = ["--json", "--timeout=60"]
        self.assert_lists_and_resolves(
            [*program, "list", *common], [*program, "resolve", "--vram=8GiB", *common]
        )


@pytest.fixture
def place(berth, build, drivers, tmp_path):
    drivers.install(rtx_3090(1), rtx_4090(2))
    for link in (tmp_path / "lib").iterdir():
        library = link.resolve()
        link.unlink()
        shutil.copy(library, link)
    return CleanPlace(berth, build)


@pytest.fixture
def consumer(tmp_path):
    folder = shutil.copytree(REPOSITORY / "tests/programs/consumer", tmp_path / "consumer")
    shutil.copy(REPOSITORY / "examples/reserve.c", folder)
    return folder


@pytest.fixture
def repository(tmp_path):
    """The working tree as it is now, committed to a repository of its own."""
    listing = shell("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=REPOSITORY)
    folder = tmp_path / "repository"
    for name in listing.splitlines():
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ["init", "-b", "main"], ["add", "."], ["commit", "-m", "All of berth"]:
        shell(*git, *command, cwd=folder)
    return folder


def build_with_cmake(place, consumer, *settings):
    folder = consumer / "build"
    shutil.rmtree(folder, ignore_errors=True)
    place.shell("cmake", "-S", consumer, "-B", folder, "-G", "Ninja", *settings)
    place.shell("cmake", "--build", folder, "--parallel", str(os.cpu_count()))
    place.assert_lists_and_resolves([folder / "in_cpp"])
    place.assert_lists_and_resolves([folder / "in_c", NEED])
    return folder


def build_with_pkg_config(place, consumer, prefix):
    (files,) = prefix.glob("lib*/**/pkgconfig")
    for compiler, source, package in [
        (["c++", "-std=c++20"], "main.cpp", "berth"),
        (["cc", "-std=c99"], "reserve.c", "berth-c"),
    ]:
        flags = place.shell("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=files)
        program = consumer / f"with-{package}"
        search_path = f"-Wl,-rpath,{files.parent}"
        place.shell(*compiler, consumer / source, "-o", program, *flags.split(), search_path)
        place.assert_lists_and_resolves([program, NEED])


def test_cmake_install_also_after_a_move(place, consumer, build, tmp_path):
    prefix = tmp_path / "first"
    shell("cmake", "--install", build, "--prefix", prefix)
    for _ in "as installed", "moved":
        place.assert_command_works(prefix / "bin/berth")
        build_with_cmake(place, consumer, f"-DCMAKE_PREFIX_PATH={prefix}")
        build_with_pkg_config(place, consumer, prefix)
        prefix = prefix.rename(prefix.with_name(prefix.name + "-moved"))


def test_a_program_that_another_user_planted_is_not_run(berth, drivers, consumer, build, tmp_path):
    if os.geteuid() != 0 or "4294967295" not in Path("/proc/self/uid_map").read_text():
        pytest.skip("only root can give a file to another user")
    drivers.install(rtx_4090(1))
    prefix = tmp_path / "prefix"
    shell("cmake", "--install", build, "--prefix", prefix)
    (library,) = prefix.glob("lib*/**/libberth.a")
    program = consumer / "program"
    shell("c++", "-std=c++20", f"-I{prefix}/include", consumer / "main.cpp", library, "-o", program)
    assert "not_isolated" not in berth.run(program=program).stdout
    prefix.chmod(0o1777)
    os.chown(prefix / "bin", 61001, 61001)
    assert "not_isolated" in berth.run(program=program).stdout


def test_fetch_content_adds_no_tests_or_flags(place, consumer, repository):
    folder = build_with_cmake(
        place,
        consumer,
        f"-DBERTH_REPOSITORY=file://{repository}",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        # No compiler cache has this build's objects, and Clang needs half of GCC's time for them.
        "-DCMAKE_CXX_COMPILER=clang++-19",
    )
    entries = json.loads((folder / "compile_commands.json").read_text())
    flags = {
        Path(entry["file"]).name: entry["command"].partition(" -o ")[0].split()[1:]
        for entry in entries
    }
    include = f"-I{folder}/_deps/berth-src/include"
    assert flags["unrelated.cpp"] == []
    assert flags["reserve.c"] == [include]
    assert set(flags["main.cpp"]) - {"-std=gnu++20"} == {include}
    assert not [entry for entry in entries if re.search("/(tests|examples)/", entry["file"])]
    assert "Total Tests: 0" in shell("ctest", "-N", cwd=folder)
    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in (folder / "CMakeCache.txt").read_text()
    shell("cmake", "--install", folder, "--prefix", consumer / "installed")
    assert [each.name for each in (consumer / "installed").rglob("*")] == ["bin", "berth"]


def assert_is_whole_and_portable(prefix):
    for name in [
        "man/man1/berth.1*",
        "bash-completion/completions/berth",
        "zsh/*/_berth",
        "fish/vendor_completions.d/berth.fish",
        "doc/berth/schemas/inventory.schema.json",
        "doc/berth/docs/reference.md",
        "doc/berth/licenses/*/*",
    ]:
        assert next(prefix.glob(f"share/{name}")).stat().st_size > 0
    for binary in prefix / "bin/berth", prefix / "lib/libberth-c.so.1":
        assert_is_portable(binary)


def assert_is_portable(binary):
    linkage = shell("readelf", "--dynamic", "--version-info", binary)
    needed = re.findall(r"Shared library: \[(\w+)", linkage)
    assert set(needed) <= {"libc", "libm", "libdl", "libpthread", "librt", "ld"}
    assert not re.search("RPATH|RUNPATH", linkage)
    versions = re.findall(r"GLIBC_(\d+)\.(\d+)", linkage)
    assert max((int(major), int(minor)) for major, minor in versions) <= OLDEST_GLIBC


def test_the_archive(place, berth, consumer, tmp_path):
    shell("tar", "-xf", released("berth-*-linux-*.tar.gz"), "-C", tmp_path)
    (prefix,) = tmp_path.glob("berth-*")
    assert_is_whole_and_portable(prefix)
    place.assert_command_works(prefix / "bin/berth")
    build_with_cmake(place, consumer, f"-DCMAKE_PREFIX_PATH={prefix}")
    berth.program = prefix / "bin/berth"
    with serving(berth) as server:
        assert server.json("/v1/resolve?vram=8GiB")["target"]


def test_the_deb(place, consumer, tmp_path):
    package, root = released("berth_*.deb"), tmp_path / "root"
    write_tree(root, {"var/lib/dpkg/status": b""})
    dpkg = ["dpkg", f"--root={root}", "--log=/dev/null", "--force-not-root"]
    search_path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    shell(*dpkg, "--unpack", package, PATH=search_path)
    assert re.fullmatch(r"libc6 \(>= [\d.]+\)\n", shell("dpkg-deb", "--field", package, "Depends"))
    assert_is_whole_and_portable(root / "usr")
    assert (root / "usr/share/man/man1/berth.1.gz").exists()
    assert (root / "usr/share/zsh/vendor-completions/_berth").exists()
    assert (root / "usr/lib/systemd/system/berth.service").exists()
    assert sorted(os.listdir(root / "usr/share/berth/monitoring")) == ["alerts.yml", "grafana.json"]
    place.assert_command_works(root / "usr/bin/berth")
    build_with_pkg_config(place, consumer, root / "usr")


def install_with_pip(place, folder, what):
    """Returns the environment's folder of programs."""
    # With the compiler and flags of the tests' own build, ccache has most of the objects.
    as_built = {"CXX": "c++", "CMAKE_ARGS": "-DBERTH_WARNINGS_AS_ERRORS=ON"}
    if shutil.which("ccache"):
        as_built |= {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CCACHE_NOHASHDIR": 1}
    shell("python3", "-m", "venv", folder / "venv")
    programs = folder / "venv/bin"
    # A wheel in pip's cache would spare it the build.
    install = [programs / "pip", "install", "--no-cache-dir", what]
    place.shell(*install, TMPDIR=folder, CCACHE_BASEDIR=folder, **as_built)
    place.assert_command_works(programs / "berth")
    place.assert_command_works(programs / "python", "-m", "berth")
    place.assert_lists_and_resolves([programs / "python", "-c", SCRIPT])
    return programs


def test_the_wheel(place, tool, tmp_path):
    wheel = Path(shutil.copy(released("*.whl"), tmp_path))
    report = shell(tool("packagers") / "bin/auditwheel", "show", wheel)
    (tag,) = re.findall(r'following\s+platform\s+tag:\s+"manylinux_(\d+)_(\d+)', report)
    assert tuple(map(int, tag)) <= OLDEST_GLIBC
    sizes = {each.filename: each.file_size for each in zipfile.ZipFile(wheel).infolist()}
    assert not [name for name in sizes if ".libs" in name]
    (launcher,) = (name for name in sizes if name.endswith(".data/scripts/berth"))
    assert sizes[launcher] < sizes["berth/berth"] / 10

    programs = install_with_pip(place, tmp_path, wheel)
    (package,) = tmp_path.glob("venv/lib/*/site-packages/berth")
    for binary in programs / "berth", package / "berth", *package.glob("*.so"):
        assert_is_portable(binary)
        assert b"/wheel/platlib" not in binary.read_bytes()
    assert_types_are_checked(tool("linters") / "bin/mypy", programs / "python", tmp_path)


def test_the_wheel_with_user_and_with_target(place, tmp_path):
    wheel = shutil.copy(released("*.whl"), tmp_path)
    # Without the system's packages, a venv refuses --user.
    shell("python3", "-m", "venv", "--system-site-packages", tmp_path / "venv")
    python, user, target = tmp_path / "venv/bin/python", tmp_path / "user", tmp_path / "target"
    install = [python, "-m", "pip", "install", "--no-index", wheel]
    place.shell(*install, "--user", PYTHONUSERBASE=user)
    place.assert_command_works(user / "bin/berth")
    place.assert_lists_and_resolves([python, "-c", SCRIPT], PYTHONUSERBASE=user)
    place.shell(*install, "--target", target)
    place.assert_command_works(target / "bin/berth")
    # pip replaces this folder when it installs another package there with --upgrade.
    shutil.rmtree(target / "bin")
    place.assert_lists_and_resolves([python, "-c", SCRIPT], PYTHONPATH=target)


def assert_types_are_checked(mypy, python, folder):
    code = "import berth\nberth.require(vrm='8GiB')\nberth.require(vram=8).memory.total_bytes + 1"
    command = [mypy, "--python-executable", python, "--cache-dir=/dev/null", "-c", code]
    findings = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    assert 'Unexpected keyword argument "vrm"' in findings
    assert '("None" and "int")' in findings


def test_the_command_runs_on_the_oldest_glibc(berth, tool, tmp_path):
    shell("tar", "-xf", released("berth-*-linux-*.tar.gz"), "-C", tmp_path)
    (libraries,) = tool("portable-gcc").glob("*/sysroot/lib64")
    loader = libraries / "ld-linux-x86-64.so.2"
    assert loader.resolve().name == "ld-{}.{}.so".format(*OLDEST_GLIBC)
    arguments = ["--library-path", libraries, *tmp_path.glob("berth-*/bin/berth")]
    berth.run(
        *arguments, "run", "--accelerator=none", "--ram=1M", "--", "/bin/true", program=loader
    )


def test_the_sdist(place, tmp_path):
    install_with_pip(place, tmp_path, shutil.copy(released("berth_compute-*.tar.gz"), tmp_path))


def test_pip_from_git(place, repository, tmp_path):
    install_with_pip(place, tmp_path, f"git+file://{repository}")
