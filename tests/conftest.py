import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from cli.harness import ALICE, REPOSITORY, Berth, Python, skip
from cli.jobs import Jobs
from cli.kubelet import joined, start_kubelet
from cli.nvidia import EMPTY_24_GIB, rtx_4090
from cli.servers import Sandbox, start_kubernetes, start_slurm
from cli.stand_ins import StandInDrivers
from cli.submitting import Submitter, install_cards

KNOWN_LEAKS = REPOSITORY / "tests/known_leaks.txt"


def pytest_addoption(parser):
    default = Path(__file__).parent.parent / "build/test"
    parser.addoption("--build", default=default, help="CMake's build folder")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps the tests that share a server on one worker, so that the server starts only once."""
    for item in items:
        if item.get_closest_marker("servers"):
            # Some tests get their cluster from a parameter, which is part of their name.
            names = " ".join([item.name, *item.fixturenames])
            group = next((each for each in ("kubernetes", "slurm") if each in names), None)
            item.add_marker(pytest.mark.xdist_group(group or item.path.stem))
    # The slow tests start first, so that the workers finish together.
    slow = {"packages", "servers", "slow"}
    items.sort(key=lambda item: slow.isdisjoint(mark.name for mark in item.iter_markers()))


@pytest.fixture(scope="session")
def build(request):
    return Path(request.config.getoption("--build")).resolve()


@pytest.fixture
def closed_port():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def berth(build, tmp_path, closed_port):
    """The command, with nothing of the user's in its environment."""
    (tmp_path / "bin").mkdir()
    environment = {
        "PATH": str(tmp_path / "bin"),
        "HOME": str(tmp_path),
        "BERTH_STATE_DIR": str(tmp_path / "leases"),
        "LSAN_OPTIONS": f"suppressions={KNOWN_LEAKS}:print_suppressions=0",
        "TSAN_OPTIONS": "halt_on_error=1",
        "LANG": "C.UTF-8",
        "OLLAMA_HOST": f"127.0.0.1:{closed_port}",
        "HF_ENDPOINT": f"http://127.0.0.1:{closed_port}",
        "BERTH_OLLAMA_REGISTRY": "off",
        # The real software drivers are slow to start, so only their own tests get them.
        "OCL_ICD_VENDORS": str(tmp_path / "bin"),
        "VK_ICD_FILENAMES": "/nonexistent",
    }
    return Berth(build / "bin/berth", environment)


@pytest.fixture
def drivers(build, berth, tmp_path):
    return StandInDrivers(build / "stand_ins", berth, tmp_path)


@pytest.fixture(scope="session")
def tools():
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    return Path(os.environ.get("BERTH_TOOLS_DIR", cache / "berth-dev"))


@pytest.fixture(scope="session")
def tool(tools):
    """Finds what `./dev test --all` installed."""

    def find(name):
        if not (tools / name).is_dir():
            skip(f"{name} is not installed; ./dev test --all does that")
        return tools / name

    return find


@pytest.fixture(scope="session")
def slurm_cluster(tool, tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("slurm"), "localhost") as box:
        start_slurm(box, tool("slurm"))
        yield box


@pytest.fixture(scope="session")
def kubernetes_cluster(tool, tmp_path_factory):
    """It has no nodes. Whoever adds some deletes them again."""
    with Sandbox(tmp_path_factory.mktemp("kubernetes"), "localhost") as box:
        start_kubernetes(box, tool("kubernetes"))
        yield box


@pytest.fixture(scope="session")
def kubelet(kubernetes_cluster, tool):
    start_kubelet(kubernetes_cluster, tool("kubernetes"), tool("containerd"))
    return kubernetes_cluster


@pytest.fixture
def pod_cluster(kubelet, berth, tmp_path):
    """A cluster of one node, on which pods really run."""
    with joined(kubelet):
        yield kubelet.install_clients(tmp_path / "bin")


@pytest.fixture
def pocl(berth):
    if not Path("/etc/OpenCL/vendors/pocl.icd").exists():
        skip("PoCL is not installed; ./dev test --all does that")
    berth.environment["OCL_ICD_VENDORS"] = "/etc/OpenCL/vendors"
    # It runs the system's linker.
    berth.environment["PATH"] += ":/usr/bin"


@pytest.fixture
def jobs(berth, tmp_path):
    started = Jobs(berth, tmp_path)
    yield started
    started.kill_all()


@pytest.fixture
def two_users(berth, drivers, jobs):
    """Moves the program, its stand-in driver and the store to where other users reach them."""
    try:
        subprocess.run(["/bin/true"], user=ALICE, check=True)
    except OSError:
        skip("only root can run processes as two other users")
    cards = [rtx_4090(bus, **EMPTY_24_GIB) for bus in (1, 2)]
    drivers.install(*cards, parts=["nvml"], log="/dev/null")
    with tempfile.TemporaryDirectory() as name:
        public = Path(name)
        public.chmod(0o1777)
        for file in [berth.program, drivers.folder / "scenario", *drivers.folder.glob("lib/*")]:
            Path(shutil.copy(file, public)).chmod(0o755)
        berth.program = public / "berth"
        berth.environment |= {
            "LD_LIBRARY_PATH": name,
            "STAND_IN_SCENARIO": f"{name}/scenario",
            "BERTH_STATE_DIR": name,
            "LSAN_OPTIONS": "",
        }
        yield public
        jobs.kill_all()  # a live job would write the store again while it is removed


@pytest.fixture
def user(berth, drivers, tmp_path):
    """Someone who submits jobs on a machine with two made-up cards of 24 GiB."""
    install_cards(drivers, berth, tmp_path / "allocations")
    submitter = Submitter(berth, tmp_path)
    yield submitter
    submitter.lose_power()


@pytest.fixture
def python(build, berth):
    """The interpreter, with the module that was built and the command's environment."""
    if not (build / "python/interpreter.txt").exists():
        pytest.skip("this build has no Python module, as Python cannot load one with a sanitizer")
    berth.environment |= {"PYTHONPATH": str(build / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
    return Python((build / "python/interpreter.txt").read_text(), berth.environment)


@pytest.fixture
def host_pids():
    if os.readlink("/proc/self/ns/pid") != "pid:[4026531836]":
        pytest.skip("in a container, berth does not trust the driver's process numbers")
