"""The Windows build, under Wine."""

import contextlib
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import termios
from pathlib import Path

import pytest
from cli.harness import GIB, MACHINES, MIB, assert_has, diagnostic, gpus_of, wait_until, write_tree
from cli.nvidia import rtx_4090, uuid
from cli.stand_ins import StandInDrivers

from cross.emulated import GOLDEN, Emulated, built, expected_of
from cross.wine import Wine, copy_for_windows, processes_of, virtual_screen, windows_path

# Wine is slow to start a process, and slower on a busy machine.
PATIENT = ["--timeout", 60]


@pytest.fixture(scope="module")
def wine(build):
    built(build, "windows", "bin/berth.exe")
    windows = Wine(build / "cross/wine")
    windows.start()
    yield windows
    windows.stop()


@pytest.fixture
def berth(build, wine, tmp_path, closed_port):
    environment = wine.environment | {
        "OLLAMA_HOST": f"127.0.0.1:{closed_port}",
        "XDG_CACHE_HOME": windows_path(tmp_path / "cache"),
        "BERTH_OLLAMA_REGISTRY": "off",
        "BERTH_STATE_DIR": windows_path(tmp_path / "leases"),
        # Under Wine, Mesa and PoCL would take that for a relative Linux path.
        "MESA_SHADER_CACHE_DISABLE": "true",
        "POCL_CACHE_DIR": str(tmp_path / "pocl"),
    }
    return Emulated([wine.program], built(build, "windows", "bin/berth.exe"), environment)


@pytest.fixture
def drivers(build, wine, berth, tmp_path):
    """Installs stand-in libraries, with the sections of their scenario."""
    scenario = StandInDrivers(None, berth, tmp_path)
    copies = []

    def install(names, *sections, folder=wine.system, **driver):
        scenario.install(*sections, parts=(), **driver)
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            copies.append(shutil.copy(built(build, "windows", f"stand_ins/{name}.dll"), folder))
        return scenario

    yield install
    for copy in copies:
        Path(copy).unlink()


@pytest.fixture
def idle(build, berth, tmp_path):
    """The program that a stand-in starts when it is told to fork."""
    program = shutil.copy(built(build, "windows", "bin/berth_idle.exe"), tmp_path)
    berth.environment["STAND_IN_CHILD"] = windows_path(program)
    return program


def adapter(luid, name, vendor, device, **facts):
    identity = {"luid": luid, "name": name, "vendor": vendor, "device": device}
    return {"kind": "adapter"} | identity | facts


def test_the_cpu_is_what_linux_says_it_is(berth):
    cpu = berth.cpu(*PATIENT)
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpuinfo = {key.strip(): value for key, _, value in (line.partition(":") for line in lines)}
    assert cpu["name"] == " ".join(cpuinfo["model name"].split())
    assert cpu["cpu"]["threads"] == os.cpu_count()
    assert 1 <= cpu["cpu"]["packages"] <= cpu["cpu"]["cores"] <= cpu["cpu"]["threads"]
    for extension in ["sse4_2", "avx", "avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512vl"]:
        assert cpu["features"][extension] == (extension in cpuinfo["flags"].split())
    assert 0 < cpu["memory"]["free_bytes"] <= cpu["memory"]["total_bytes"]


def test_linux_files_on_the_current_drive_are_not_read(berth):
    inventory = berth.json("list", *PATIENT)
    (cpu,) = inventory["devices"]
    # Wine passes OpenCL and Vulkan on to the software drivers here.
    assert set(cpu["sources"].values()) - {"opencl", "vulkan"} == {"derived", "system"}
    assert inventory["complete"]


def test_list_resolve_and_check(berth):
    assert "cpu" in berth.run("list", *PATIENT).stdout.lower()
    assert berth.json("resolve", "--ram", "16MiB", *PATIENT)["target"]["id"] == "cpu"
    berth.run("check", "--accelerator", "none", *PATIENT)
    berth.run("check", "--vram", "8GiB", *PATIENT, status=1)
    berth.run("check", "--vram", "lots", status=2)


@pytest.mark.parametrize("name", GOLDEN)
def test_golden_machine_in_a_folder_that_is_deep_and_not_ascii(berth, tmp_path, name):
    root = copy_for_windows(MACHINES / name, tmp_path / ("機械 é " * 20).strip() / ("long" * 30))
    assert_has(berth.json("list", *PATIENT, "--root", windows_path(root)), expected_of(name))


def test_a_saved_inventory_reads_back_from_a_pipe_and_a_file(berth, tmp_path):
    saved = berth.run("list", "--json", *PATIENT).stdout
    assert berth.run("list", "--json", "--from", "-", stdin=saved).stdout == saved
    (tmp_path / "saved.json").write_text(saved)
    assert berth.json("list", "--from", windows_path(tmp_path / "saved.json")) == json.loads(saved)
    assert "ünknown.json" in berth.run("list", "--from", "ünknown.json", status=2).stderr


def test_a_console_gets_whole_characters_and_a_table_of_its_width(berth, tmp_path):
    saved = berth.json("list", *PATIENT)
    saved["devices"][0]["name"] = "Größe " + "x" * 100
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    screen, console = pty.openpty()
    termios.tcsetwinsize(console, (24, 70))
    command = [berth.program, *berth.leading, "list", "--from", tmp_path / "saved.json"]
    streams = {"stdin": console, "stdout": console, "stderr": console}
    # Wine's console accepts escape sequences, but does not obey them.
    with subprocess.Popen(command, env=berth.environment | {"NO_COLOR": "1"}, **streams):
        os.close(console)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    text = re.sub(r"\x1b\[[0-9?]*[A-Za-z]", "", shown.decode())
    assert re.search("Größe ?x{5,40}…", text), text


def test_python_is_found_through_a_variable_in_any_case(berth, tmp_path):
    files = {"Scripts/python.exe": "", "pyvenv.cfg": "version = 3.12.4"}
    environment = write_tree(tmp_path / "venv", files)
    runtimes = berth.runtimes(Virtual_Env=windows_path(environment))
    assert runtimes["python"]["version"] == "3.12.4"


def test_dxgi_without_a_screen_says_why(berth):
    inventory = berth.json("list", *PATIENT)
    assert gpus_of(inventory) == []
    assert (
        "DXGI cannot be used: error 0x887a" in diagnostic(inventory, "directx_unusable")["message"]
    )


def test_dxgi_with_a_screen_lists_the_card_that_wine_invents(berth, wine):
    with virtual_screen() as display, wine.restarted(DISPLAY=display):
        (gpu,) = berth.gpus(*PATIENT, DISPLAY=display)
    assert_has(gpu, {"accelerators": ["directml"], "ordinals": {"directml": 0}})
    assert gpu["status"] == "available"
    assert gpu["sources"]["memory.total_bytes"] == "dxgi"
    assert gpu["memory"]["free_bytes"] is None
    assert len(gpu["luid"]) == 16


def test_dxcore_gives_cards_integrated_parts_and_npus(berth, drivers):
    version = 32 << 48 | 13031 << 16 | 3015
    radeon = {"dedicated": 24 * GIB, "shared": 32 * GIB, "used": GIB, "driver_version": version}
    integrated = {"integrated": 1, "dedicated": 128 * MIB, "shared": GIB}
    drivers(
        ["dxcore"],
        adapter(0x101, "AMD Radeon RX 7900 XTX", 0x1002, 0x744C, revision=0xC8, **radeon),
        adapter(0x102, "Intel(R) Arc(TM) Graphics", 0x8086, 0x7D55, **integrated),
        adapter(0x103, "Intel(R) AI Boost", 0x8086, 0x7D1D, npu=1, **integrated),
        adapter(0x104, "Made-up Software Renderer", 0x1234, 1, software=1),
    )
    devices = berth.json("list", *PATIENT)["devices"]
    card = {"pci_id": "1002:744c:c8", "driver_version": "32.0.13031.3015"}
    assert_has(
        devices,
        [
            card | {"memory": {"total_bytes": 24 * GIB, "free_bytes": 23 * GIB, "unified": False}},
            {"type": "gpu", "memory": {"total_bytes": GIB, "unified": True}},
            {"type": "npu", "name": "Intel(R) AI Boost", "accelerators": ["directml"]},
            {"type": "cpu"},
        ],
    )


def test_twin_cards_are_each_listed_once_by_nvml_cuda_and_dxcore(berth, drivers):
    cards = [rtx_4090(bus, luid=0x200 + bus) for bus in (1, 2)]
    adapters = [adapter(card["luid"], card["name"], 0x10DE, 0x2684) for card in cards]
    drivers(["nvml", "nvcuda", "dxcore"], *cards, *reversed(adapters))
    joined = {"accelerators": ["cuda", "directml"], "sources": {"memory.free_bytes": "nvml"}}
    assert_has(
        berth.gpus(*PATIENT),
        [
            joined | {"id": uuid(1), "luid": "0102000000000000"},
            joined | {"id": uuid(2), "luid": "0202000000000000"},
        ],
    )
    masked = berth.gpus(*PATIENT, cuda_visible_devices="1")
    assert [gpu["hidden_by"] for gpu in masked] == ["CUDA_VISIBLE_DEVICES", None]


def test_cuda_is_cached(berth, drivers):
    stand_in = drivers(["nvcuda"], rtx_4090(1))
    assert berth.gpus(*PATIENT) == berth.gpus(*PATIENT)
    assert len(stand_in.calls("cuda_init")) == 1


def test_nvml_is_found_where_old_drivers_put_it(berth, wine, drivers):
    drivers(["nvml"], rtx_4090(1), folder=wine.drive / "Program Files/NVIDIA Corporation/NVSMI")
    assert [gpu["id"] for gpu in berth.gpus(*PATIENT)] == [uuid(1)]


def test_no_library_is_loaded_from_the_working_folder(berth, drivers, tmp_path, monkeypatch):
    stand_in = drivers(["nvml", "nvcuda"], rtx_4090(1), folder=tmp_path)
    shutil.copy(tmp_path / "nvml.dll", tmp_path / "onnxruntime.dll")
    monkeypatch.chdir(tmp_path)

    def sources(path):
        return {each["source"] for each in berth.json("list", WINEPATH=path)["diagnostics"]}

    assert "onnx" not in sources(".")
    assert "onnx" in sources(windows_path(tmp_path))
    assert stand_in.calls() == []


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"nvml_init": "crash"}, "nvml crashed"),
        ({"nvml_init": "exit"}, "it exited with status 0"),
        ({"dxcore_init": "segfault"}, "exception 0xc0000005"),
    ],
)
def test_a_crash_costs_only_that_driver(berth, drivers, fault, words):
    drivers(["nvml", "nvcuda", "dxcore"], rtx_4090(1), **fault)
    inventory = berth.json("list", *PATIENT)
    assert words in diagnostic(inventory, "crashed")["message"]
    assert [gpu["id"] for gpu in gpus_of(inventory)] == [uuid(1)]
    assert not inventory["complete"]


def test_a_driver_that_prints_spoils_nothing(berth, drivers):
    drivers(["nvml"], rtx_4090(1), nvml_init="print")
    inventory = berth.json("list", *PATIENT)
    assert "a banner" in diagnostic(inventory, "driver_output")["message"]
    assert len(gpus_of(inventory)) == 1


def start_listing(berth, *arguments):
    command = [berth.program, *berth.leading, "list", "--json", *map(str, arguments)]
    return subprocess.Popen(command, env=berth.environment, stdout=subprocess.PIPE)


def test_a_hung_driver_and_its_child_are_killed_at_the_deadline(berth, drivers, idle):
    drivers(["nvml"], rtx_4090(1), nvml_init="fork_and_hang")
    with start_listing(berth, "--timeout", 6) as listing:
        wait_until(lambda: processes_of(idle), "the driver's child to start")
        inventory = json.loads(listing.communicate(timeout=30)[0])
    assert diagnostic(inventory, "timed_out")["source"] == "nvml"
    wait_until(lambda: not processes_of(idle), "the driver's child to end")


def test_they_also_die_with_berth(berth, drivers, idle):
    drivers(["nvml"], rtx_4090(1), nvml_init="fork_and_hang")
    with start_listing(berth, "--timeout", 600) as listing:
        try:
            wait_until(lambda: processes_of(idle), "the driver's child to start")
        finally:
            listing.kill()
    wait_until(lambda: not processes_of(idle), "the driver's child to end")


def test_a_deadline_that_falls_as_helpers_start_leaves_none_behind(berth, build):
    for timeout in 0.01, 0.02, 0.04, 0.08:
        command = [berth.program, *berth.leading, "list", f"--timeout={timeout}"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(command, env=berth.environment, timeout=120, check=True, **quiet)
    program = built(build, "windows", "bin/berth.exe")
    wait_until(lambda: not processes_of(program), "the helpers to end")


def test_leases_last_as_long_as_the_wrapper_or_its_command(berth, idle):
    most = ["--accelerator=none", "--ram", str(berth.cpu()["memory"]["available_bytes"] * 2 // 3)]

    def start(*command):
        line = [berth.program, *berth.leading, "run", "--timeout=60", *most, "--", *command]
        return subprocess.Popen(line, env=berth.environment, stdin=subprocess.DEVNULL)

    def states():
        return [lease["state"] for lease in berth.json("leases", *PATIENT)["leases"]]

    holder = start(windows_path(idle))
    wait_until(lambda: processes_of(idle), "the command")
    berth.run("run", "--wait=0", *PATIENT, *most, "--", "cmd", status=125)
    waiter = start("cmd", "/c", "exit", "7")
    wait_until(lambda: states() == ["held", "waiting"], "the waiter")
    holder.kill()
    holder.wait()
    assert states() == ["held", "waiting"]
    os.kill(*processes_of(idle), signal.SIGKILL)
    assert waiter.wait(timeout=120) == 7
    assert states() == []
    berth.run("run", *PATIENT, "--", "absent", status=127)


def test_threads_that_end_at_once_each_run_once(berth, build, wine):
    program = built(build, "windows", "bin/berth_short_threads.exe")
    printed = subprocess.check_output([wine.program, program], env=berth.environment, timeout=300)
    assert printed.strip() == b"1000 of 1000"


def test_the_c_library_lists_resolves_and_reserves(berth, build, wine):
    example = built(build, "windows", "bin/example_reserve.exe")
    need = '{"accelerator": "none", "ram": "1MiB", "timeout": 60}'
    printed = subprocess.check_output([wine.program, example, need], env=berth.environment)
    for key in b'"runtimes"', b'"target": {', b'"BERTH_LEASE"':
        assert key in printed


def test_the_c_library_stays_loaded(berth, build, wine):
    program = built(build, "windows", "bin/berth_unload.exe")
    assert (
        subprocess.check_output([wine.program, program], env=berth.environment).strip() == b"stays"
    )
