"""The Python module's calls and records. Each script runs in its own interpreter."""

import json
import signal

import pytest

from cli.harness import MACHINES, wait_until, write_tree
from cli.model_files import write_model
from cli.nvidia import rtx_4090
from cli.schemas import validate
from cli.test_runtimes import torch

AMD = MACHINES / "apu-and-radeon"


def test_answers_are_the_commands(berth, python, tmp_path):
    model = write_model(tmp_path / "model.gguf")
    printed = python.script(
        """
        root, model = sys.argv[1:]
        answers = [
            berth.discover(root=root),
            berth.resolve(root=root, vram="20GiB", features=["fp64"]),
            berth.fit(model, root=root, context=256, flash_attention=False),
            berth.tune("rocm:0", root=root, registers=64),
        ]
        print(json.dumps([each.to_dict() for each in answers]))
        """,
        AMD,
        model,
    )
    ours = json.loads(printed)
    theirs = [
        berth.json("list", "--root", AMD) | {"observed_at": ours[0]["observed_at"]},
        berth.json("resolve", "--root", AMD, "--vram=20GiB", "--feature=fp64"),
        berth.json("fit", model, "--root", AMD, "--context=256", "--flash-attention=off"),
        berth.json("tune", "rocm:0", "--root", AMD, "--registers=64"),
    ]
    # As text, since 1 equals 1.0 and True.
    assert json.dumps(ours) == json.dumps(theirs)


def test_the_catalog_is_the_commands_in_python_and_c(berth, python, build):
    code = """
        import ctypes
        library = ctypes.CDLL(sys.argv[1])
        answer = ctypes.c_char_p()

        def listed(text):
            status = library.berth_catalog(text, ctypes.byref(answer))
            return status, json.loads(answer.value)["devices"]

        found = berth.catalog("rtx 3060")
        assert [each.to_dict() for each in found] == listed(b"rtx 3060")[1]
        assert len(berth.catalog()) == len(listed(None)[1]) > 300
        assert (berth.catalog("voodoo"), listed(b"voodoo")) == ([], (1, []))
        machine = berth.discover(assume=found[1].id, assume_ram="32GiB")
        print([each.memory.total_bytes >> 30 for each in machine.devices])
        print(json.dumps([each.to_dict() for each in found]))
    """
    sizes, devices = python.script(code, build / "lib/libberth-c.so.1").splitlines()
    assert sizes == "[12, 32]"
    assert json.loads(devices) == berth.json("catalog", "rtx 3060")["devices"]


def test_discovery_leaves_the_process_alone_and_imports_nothing_slow(python, drivers):
    drivers.install(rtx_4090(1))
    code = """
import os, sys
before, variables = set(sys.modules), dict(os.environ)
import berth
assert berth.available(timeout=60)[0].compute_units == 128
assert variables == dict(os.environ) and "libcuda" not in open("/proc/self/maps").read()
print(os.getpid(), *(name for name in set(sys.modules) - before if not name.startswith("berth")))
"""
    pid, *imported = python.run("-c", code).stdout.split()
    assert set(imported) <= {"__future__", "atexit"}  # the latter is built into the interpreter
    assert drivers.calls("cuda_init")
    assert int(pid) not in drivers.calls()


def test_values_are_taken_as_python_has_them(python, tmp_path):
    python.script(
        """
        import datetime, math, pathlib
        two = {"assume": ("RTX 3090", "RTX 4090")}
        slow, fast = berth.available(**two)
        minute = datetime.timedelta(minutes=1)
        assert berth.prefer(**two, vram=8e9, ram=None, timeout=minute) == fast
        assert berth.prefer(**two, exclude=fast, min_compute_capability=8.0) == slow
        assert berth.prefer(**two, only=(each for each in [slow])) == slow
        assert berth.prefer(**two, min_compute_capability=8.9, features={"BF16"}) == fast
        assert berth.prefer(**two, min_compute_capability=(8, 9), exclude=[]) == fast
        assert berth.prefer(**two, min_compute_capability=fast.compute_capability) == fast
        assert berth.tune(fast)

        class Mine(berth.Device):
            note: int

        assert Mine(fast.to_dict()).memory == fast.memory

        saved = pathlib.Path(os.fsdecode(os.fsencode(sys.argv[1]) + b"/not-utf8-\\xff.json"))
        inventory = berth.discover(**two)
        saved.write_text(json.dumps(inventory.to_dict()))
        assert berth.discover(from_=saved) == inventory
        inventory.devices.remove(fast)
        assert berth.require(inventory) == slow
        berth.reserve(accelerator="none", ram="1MiB", wait=math.inf).release()
        """,
        tmp_path,
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("resolve(vram=8)", "vram: '8' has no unit"),
        ("resolve(vrm='8GiB')", "unknown key 'vrm'"),
        ("resolve(vrma=None)", "did you mean vram?"),
        ("reserve(gpus=2)", "did you mean count?"),
        ("reserve(device='cuda:0')", "did you mean only?"),
        ("reserve(only=[])", "only: the list is empty"),
        ("resolve(count=True)", "count: 'True' is not a whole number"),
        ("resolve(vram={'gib': 8})", "vram: expected text or a number, not dict"),
        ("submit(['true'], env={'A': '1'})", "'env'"),
        ("resolve(vrma={})", "did you mean vram?"),
        ("submit([{}])", "command: expected text or a number, not dict"),
        ("wait({})", "jobs: expected text or a number, not dict"),
        ("resolve('8GiB')", "write a need as keywords"),
        ("resolve(only=iter(lambda: 'cpu', None))", "4096 values at most"),
        ("resolve(accelerator=b'\\xff')", "unknown accelerator"),
        ("resolve(berth.discover(), timeout=1)", "unknown key 'timeout'"),
        ("tune(berth.available()[0], timeout=1)", "devices that are already known"),
        ("discover(root='/nonexistent')", "no such folder"),
        ("discover(from_='a\\0b')", "NUL"),
        ("fit('/nonexistent.gguf')", "/nonexistent.gguf"),
        ("reserve(assume='RTX 4090')", "only this machine's own devices"),
        ("reserve(wait=-1)", "not a duration"),
        ("reserve(stop=True)", "stop: expected a threading.Event"),
        ("reserve(on_wait='x')", "on_wait: expected a function"),
        ("reserve(ram='1MiB', wake=0).adopt('1')", "'1' is not a process number"),
        ("discover(configured_nodes='box')", "'box' is not true or false"),
        ("doctor(nodes='box')", "unknown key 'nodes'"),
        ("bench(vram='1GiB')", "unknown key 'vram'"),
        ("bench(duration='soon')", "duration: 'soon'"),
        ("bench(keep=[])", "keep: the list is empty"),
        ("bench(berth.available(assume='RTX 4090')[0])", "assumed"),
        ("available()[0].supports('warp')", "tensor_cores"),
    ],
)
def test_bad_input_is_a_value_error_that_names_it(python, call, words):
    code = f"""
        try:
            berth.{call}
        except berth.InvalidInput as error:
            assert isinstance(error, ValueError)
            print(error)
        """
    assert words in python.script(code)


def test_help_opens_with_an_overview_of_real_calls(python):
    python.script("""
        import pydoc, re
        opening = pydoc.plain(pydoc.render_doc(berth)).partition("PACKAGE CONTENTS")[0]
        named = set(re.findall(r" (\\w+)\\(\\)", opening))
        assert {"available", "reserve", "submit", "fit"} <= named <= set(berth.__all__)
        """)


def test_answers_and_errors_are_values(python):
    printed = python.script(
        """
        import copy, pickle
        inventory = berth.discover(assume="RTX 4090")
        (card,) = inventory.devices
        for answer in inventory, card, berth.resolve(inventory), berth.tune(card):
            assert pickle.loads(pickle.dumps(answer)) == copy.deepcopy(answer) == answer
            print(repr(answer))
        card.to_dict()["features"].clear()
        assert card.supports("Tensor cores")
        try:
            card.name = "other"
        except AttributeError as error:
            print(error)
        try:
            berth.require(inventory, vram="24GiB")
        except berth.Unsatisfied as error:
            again = pickle.loads(pickle.dumps(error))
            assert (again.resolution, again.hint) == (error.resolution, error.hint)
            print(again, again.resolution.rejected)
        """
    )
    for part in [
        "<Inventory: devices 1, runtimes 0,",
        "<Device 'NVIDIA GeForce RTX 4090', 'cuda:0' on 'assumed': available, 23.99 GiB of",
        "Resolution(target=<Device",
        "Tuning(possible=True, threads_per_block=",
        "Device.name is read-only",
        "no device meets the need: 24 GiB",
        "Rejection(node='assumed', id='assumed-000', name='NVIDIA GeForce RTX 4090', reasons=['has",
    ]:
        assert part in printed


def test_calls_outlast_changes_to_the_environment(python):
    python.script(
        """
        import threading
        calls = lambda: [berth.discover() for _ in range(40)]
        threads = [threading.Thread(target=calls) for _ in range(3)]
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            names = [f"V{number}" for number in range(3000)]
            os.environ.update(dict.fromkeys(names, ""))
            for name in names:
                del os.environ[name]
        """
    )


def test_the_runtimes_are_this_interpreters(python, tmp_path):
    python.run("-m", "venv", "--without-pip", tmp_path / "venv")
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    write_tree(packages, torch("2.5.1"))
    code = "assert berth.check(runtimes='torch') and 'VIRTUAL_ENV' not in os.environ"
    python.script(code, program=tmp_path / "venv/bin/python")


def test_the_c_library_keeps_its_program_after_a_chdir(python, drivers, build):
    drivers.install(rtx_4090(1))
    code = """
        import ctypes
        os.chdir(sys.argv[1])
        library, answer = ctypes.CDLL("./lib/libberth-c.so.1"), ctypes.c_char_p()
        os.chdir("/")
        library.berth_reserve(b'{"timeout": 60}', None, ctypes.byref(ctypes.c_void_p()),
                              ctypes.byref(answer))
        print(answer.value.decode())
        """
    lease = json.loads(python.script(code, build))
    validate("lease", lease)
    assert lease["devices"][0]["sources"]["compute_units"] == "cuda"


def test_the_module_runs_the_command_with_its_signals_and_locale_as_they_were(berth, python):
    job = ["run", "--ram=1MiB", "--", "/bin/grep", "SigIgn", "/proc/self/status"]
    assert python.run("-m", "berth", *job).stdout == berth.run(*job).stdout
    job = ["run", "--ram=1MiB", "--", "/usr/bin/env"]
    assert "LC_CTYPE" not in python.run("-m", "berth", *job, LANG="C").stdout


def test_a_key_names_its_device(python):
    code = """
        import pickle
        inventory = berth.discover(assume="2x RTX 3090")
        first, second = inventory.devices
        assert berth.require(inventory, only=second.key) == second
        assert berth.require(inventory, exclude=[first.key]) == second
        assert berth.require(inventory, exclude=first.key) == second
        assert berth.tune(second.key, inventory=inventory)
        assert pickle.loads(pickle.dumps(first.key)).id == first.id
        assert first.key == (first.node, first.id)
        """
    python.script(code)


def test_a_model_is_known_by_its_alias_and_size_as_in_cpp(python):
    python.script("""
        large, small = berth.available(assume=["NVIDIA H100 80GB HBM3", "RTX 3060 12GB"])
        assert large.is_model("H100 SXM") and not large.is_model("H100 PCIe")
        assert small.is_model("RTX 3060 12GB") and not small.is_model("RTX 3060 8GB")
        """)


def test_a_key_can_be_built_again_and_a_lease_cannot_be_copied(python):
    python.script("""
        import copy, dataclasses, json
        inventory = berth.discover(assume="2x RTX 3090")
        first, second = inventory.devices
        key = berth.DeviceKey(*json.loads(json.dumps(first.key)))
        assert key == copy.deepcopy(first.key)
        assert dataclasses.astuple(dataclasses.make_dataclass("Job", ["key"])(key)) == (key,)
        assert berth.prefer(inventory, exclude=key) == second
        with berth.reserve(ram="1MiB") as lease:
            try:
                copy.copy(lease)
            except TypeError:
                assert lease.held
            else:
                raise AssertionError("it was copied")
        """)


def test_compute_capabilities_compare(python):
    code = """
        old, new = (card.compute_capability for card in berth.available(assume=["3090", "4090"]))
        assert old < new and new > old and (8, 0) < old <= (8, 6) and new >= (8, 9)
        assert old == (8, 6) != new and old != "8.6" and old in {(8, 6)}
        """
    python.script(code)


def test_ctrl_c_ends_a_call_whose_driver_hangs(python, drivers):
    drivers.install(rtx_4090(1), nvml_init="hang")
    code = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        berth.discover(timeout=3600)
        """
    with python.start(code) as script:
        wait_until(lambda: drivers.calls("nvml_init"), "the probe")
        script.send_signal(signal.SIGINT)
        assert script.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
        assert script.returncode == -signal.SIGINT


def test_doctor_gives_the_commands_findings_in_python_and_c(berth, python, drivers, build):
    code = """
        import ctypes
        checkup = berth.doctor(timeout=60)
        library, answer = ctypes.CDLL(sys.argv[1]), ctypes.c_char_p()
        status = library.berth_doctor(b'{"timeout": 60}', ctypes.byref(answer))
        assert json.loads(answer.value) == checkup.to_dict()
        assert all(isinstance(each, berth.Diagnostic) for each in checkup.findings)
        print(json.dumps([bool(checkup), status, checkup.to_dict()]))
        """
    for fault, status in [(None, 0), ("crash", 1)]:
        drivers.install(rtx_4090(1), cuda_init=fault)
        expected = berth.json("doctor", "--timeout=60", status=status)
        printed = python.script(code, build / "lib/libberth-c.so.1")
        assert json.loads(printed) == [status == 0, status, expected]


def test_bench_measures_a_device_in_python_and_c(python, build):
    code = """
        import ctypes
        cpu = lambda: berth.require(accelerator="none")
        result = berth.bench(cpu(), duration=0.05, keep=False)
        assert result.id == "cpu" and result.fp32_flops > 0 and not result.kept
        assert cpu().measured.fp32_flops is None
        assert result.to_dict().keys() == berth.BenchResult.__annotations__.keys()
        assert result.peak.to_dict().keys() == berth.Peak.__annotations__.keys()

        library, answer = ctypes.CDLL(sys.argv[1]), ctypes.c_char_p()
        assert library.berth_bench(b'{"duration": 0.05}', ctypes.byref(answer)) == 0
        (result,) = json.loads(answer.value)["results"]
        assert cpu().measured.fp32_flops == result["fp32_flops"]
        print(answer.value.decode())
        """
    validate("bench", json.loads(python.script(code, build / "lib/libberth-c.so.1")))
