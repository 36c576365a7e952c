"""The Python module. Each script runs in an interpreter of its own."""

import ast
import json
import re
import signal

import pytest

from cli.harness import MACHINES, REPOSITORY, wait_until, write_tree
from cli.model_files import write_model
from cli.nvidia import rtx_3090, rtx_4090, uuid
from cli.schemas import strict_schema, validate
from cli.test_runtimes import torch

PACKAGE = REPOSITORY / "bindings/python/berth"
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
    assert set(imported) <= {"__future__"}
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
        ("reserve(only=[])", "only: the list is empty"),
        ("resolve(count=True)", "count: 'True' is not a whole number"),
        ("resolve(vram={'gib': 8})", "vram: it takes text or a number, not dict"),
        ("resolve('8GiB')", "write a need as keywords"),
        ("resolve(only=iter(lambda: 'cpu', None))", "4096 values at most"),
        ("resolve(accelerator=b'\\xff')", "unknown accelerator"),
        ("resolve(berth.discover(), timeout=1)", "unknown key 'timeout'"),
        ("tune(berth.available()[0], timeout=1)", "here they are already known"),
        ("discover(root='/nonexistent')", "no such folder"),
        ("discover(from_='a\\0b')", "NUL"),
        ("fit('/nonexistent.gguf')", "/nonexistent.gguf"),
        ("reserve(assume='RTX 4090')", "only this machine's own devices"),
        ("reserve(wait=-1)", "not a duration"),
        ("reserve(stop=True)", "stop: it takes a threading.Event"),
        ("reserve(on_wait='x')", "on_wait: it takes a function"),
        ("reserve(ram='1MiB', wake=0).adopt('1')", "'1' is not a process number"),
        ("discover(configured_nodes='box')", "'box' is not true or false"),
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


def test_a_lease_pins_this_process_until_it_is_released(python, drivers):
    drivers.install(rtx_3090(1), rtx_4090(2))
    printed = python.script(
        """
        import gc, warnings
        before = dict(os.environ)
        with berth.reserve(vram="10GiB", label="mine", timeout=60) as lease:
            lease.apply()
            lease.apply()
            assert os.environ["CUDA_VISIBLE_DEVICES"] == "1"
            assert berth.discover(timeout=60).leases[0].label == "mine"
            assert "RTX 4090" in repr(lease)
            print(json.dumps(lease.to_dict()))
        assert dict(os.environ) == before and not berth.discover(timeout=60).leases

        with warnings.catch_warnings(record=True) as warned:
            berth.reserve(vram="1GiB", timeout=60)
        assert "nothing refers to it" in str(warned[0].message)
        berth.reserve(vram="2GiB", timeout=60).apply()
        gc.collect()
        (kept,) = berth.discover(timeout=60).leases
        assert kept.id == os.environ["BERTH_LEASE"]
        """
    )
    validate("lease", json.loads(printed))
    assert json.loads(printed)["devices"][0]["id"] == uuid(2)


def test_apply_works_until_cuda_is_initialised(python, drivers):
    drivers.install(rtx_3090(1), rtx_4090(2))
    printed = python.script(
        """
        import ctypes
        cuda, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
        with berth.reserve(vram="1GiB", timeout=60) as lease:
            lease.apply()
            cuda.cuInit(0), cuda.cuDeviceGetCount(ctypes.byref(count))
            assert count.value == 1
        # The driver keeps its mask, so the variable must too.
        assert os.environ["CUDA_VISIBLE_DEVICES"] == "1" and "BERTH_LEASE" not in os.environ
        with berth.reserve(vram="1GiB", timeout=60) as lease:
            lease.apply()  # the same card again, as in a pool's worker
        del os.environ["CUDA_VISIBLE_DEVICES"]
        with berth.reserve(vram="1GiB", only="3090", timeout=60) as lease:
            try:
                lease.apply()
            except berth.Error as error:
                print(error)
            assert "BERTH_LEASE" not in os.environ
        """
    )
    assert "CUDA is already initialised" in printed


def test_one_lease_is_applied_at_a_time(python):
    code = """
        first, second = (berth.reserve(accelerator="none", ram="1MiB") for _ in range(2))
        first.apply()
        try:
            second.apply()
        except berth.Error as error:
            print(error)
        first.release(), second.apply(), second.release()
        assert "BERTH_LEASE" not in os.environ
        """
    assert "another lease already pins" in python.script(code)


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


def test_a_lease_tells_of_a_name_that_excludes_nothing(python):
    python.script(
        """
        with berth.reserve(accelerator="none", ram="1MiB", exclude="4900") as lease:
            assert lease.hints == ["no device matches '4900', so --exclude ignores it"]
        """
    )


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


def test_a_refusal_names_the_source_that_failed(python, drivers):
    drivers.install(rtx_4090(1))
    code = """
        try:
            berth.reserve(ram="1MiB", program="/nonexistent")
        except berth.Unsatisfied as error:
            print(error.resolution.complete, error)
        """
    assert "False the GPUs are not known: cannot start /nonexistent" in python.script(code)


def test_compute_capabilities_compare(python):
    code = """
        old, new = (card.compute_capability for card in berth.available(assume=["3090", "4090"]))
        assert old < new and new > old and (8, 0) < old <= (8, 6) and new >= (8, 9)
        assert old == (8, 6) != new and old != "8.6" and old in {(8, 6)}
        """
    python.script(code)


def test_the_types_of_answers_can_be_read_while_running(python):
    python.script("""
        import typing
        classes = [each for name in berth.__all__ if isinstance(each := getattr(berth, name), type)]
        hints = {each: typing.get_type_hints(each) for each in classes}
        assert hints[berth.Resolution]["target"] == berth.Device | None
        """)


def test_a_forked_child_does_not_end_the_lease(python):
    python.script(
        """
        with berth.reserve(accelerator="none", ram="1MiB") as lease:
            if os.fork() == 0:
                sys.exit()
            os.wait()
            assert [each.id for each in berth.discover().leases] == [lease.id]
        """
    )


@pytest.fixture
def holder(drivers, jobs):
    drivers.install(rtx_4090(1))
    return jobs.hold("--vram=20GiB")


def test_a_wait_lets_other_threads_run_and_ends_with_the_lease(python, holder):
    code = """
        import threading
        threading.Thread(target=lambda: print(input())).start()
        lease = berth.reserve(vram="20GiB", wait="forever", timeout=60, on_wait=print)
        print(lease.devices[0].id)
        """
    with python.start(code) as script:
        assert "no room" in script.stdout.readline()
        print("still running", file=script.stdin, flush=True)
        assert script.stdout.readline() == "still running\n"
        holder.end()
        assert script.communicate(timeout=60) == (uuid(1) + "\n", "")


def test_ctrl_c_ends_a_wait_and_leaves_the_queue(python, holder, jobs):
    code = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            berth.reserve(vram="20GiB", wait="forever", timeout=60, on_wait=print)
        except KeyboardInterrupt:
            print("interrupted")
            input()
        """
    with python.start(code) as script:
        script.stdout.readline()
        assert len(jobs.leases()) == 2
        script.send_signal(signal.SIGINT)
        assert script.stdout.readline() == "interrupted\n"
        wait_until(lambda: len(jobs.leases()) == 1, "the waiter to leave")
        assert script.communicate("\n", timeout=60) == ("", "")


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


def test_python_exits_cleanly_while_a_thread_waits(python, holder):
    python.script(
        """
        import threading
        waiting = threading.Event()
        need = {"vram": "20GiB", "wait": "forever", "on_wait": lambda _: waiting.set()}
        threading.Thread(target=berth.reserve, kwargs=need | {"timeout": 60}, daemon=True).start()
        waiting.wait()
        """
    )


def test_a_wait_in_another_thread_can_be_stopped(python, holder):
    code = """
        import concurrent.futures, threading
        stop = threading.Event()
        with concurrent.futures.ThreadPoolExecutor() as pool:
            need = {"vram": "20GiB", "wait": "forever", "timeout": 60}
            waiter = pool.submit(berth.reserve, **need, stop=stop, on_wait=lambda _: stop.set())
        print(waiter.exception().code)
        """
    assert python.script(code) == "cancelled\n"


def test_a_refused_lease_says_why(python, holder):
    code = """
        try:
            berth.reserve(vram="20GiB", timeout=60)
        except berth.Unsatisfied as error:
            print(error, error.resolution.rejected[0].id)
        """
    assert "no room now for 20 GiB" in python.script(code)


def test_jobs_are_submitted_followed_and_removed(python, user):
    code = """
        import threading
        os.chdir(os.environ["HOME"])
        values = {"word": ["a,b", "1..2", 0.5], "n": range(2)}
        sweep = berth.submit(["/bin/echo", "{word}", "{n}"], each=values, vram="1GiB", label="x")
        failing = berth.submit(["/bin/false"], after=sweep, retries=1)
        assert berth.wait(sweep).succeeded
        assert berth.logs("x") == "a,b 0\\na,b 1\\n1..2 0\\n1..2 1\\n0.5 0\\n0.5 1\\n"
        assert [(job.state, job.attempts) for job in berth.wait(failing)] == [("failed", 2)]
        assert not berth.wait(berth.retry(failing)).succeeded

        assert len(berth.retry([job for job in berth.jobs() if job.state == "lost"])) == 0
        assert len(berth.wait([sweep[0], [sweep[1]]])) == 2

        endless = berth.submit(["/bin/sleep", 99], time_limit="1h")
        stop = threading.Event()
        threading.Timer(0.1, stop.set).start()
        try:
            berth.wait(endless, stop=stop)
        except berth.Error as error:
            print(error.code)
        print(berth.cancel(endless[0])[0].state, len(berth.jobs(state="succeeded")))
        print(len(berth.clean()), len(berth.jobs(all=True)))
    """
    assert python.script(code) == "cancelled\ncancelled 6\n8 0\n"


def test_the_c_library_submits_and_waits(python, user, build):
    code = """
        import ctypes
        library = ctypes.CDLL(sys.argv[1])
        answer = ctypes.c_char_p()

        def call(function, arguments, *stop):
            status = function(json.dumps(arguments).encode(), *stop, ctypes.byref(answer))
            return status, [job["state"] for job in json.loads(answer.value)["jobs"]]

        sweep = {"command": ["/bin/sh", "-c", "exit {n}"], "each": ["n=0,1"], "label": "c"}
        assert call(library.berth_submit, sweep)[0] == 0
        print(call(library.berth_jobs_wait, {"jobs": ["c"]}, None))
        print(call(library.berth_jobs, {"state": "failed"}))
        print(call(library.berth_jobs_cancel, {"jobs": "1.1"}))
        print(call(library.berth_jobs_retry, {"jobs": "1.1"}))
        print(call(library.berth_jobs_clean, {}))
    """
    assert python.script(code, build / "lib/libberth-c.so.1").splitlines() == [
        "(1, ['succeeded', 'failed'])",
        "(0, ['failed'])",
        "(0, ['succeeded'])",
        "(0, [])",
        "(0, ['succeeded', 'failed'])",
    ]


def classes_in(*files):
    trees = (ast.parse((PACKAGE / name).read_text()) for name in files)
    return {each.name: each for tree in trees for each in tree.body if type(each) is ast.ClassDef}


def members_of(definition):
    annotated = (each for each in definition.body if isinstance(each, ast.AnnAssign))
    return {each.target.id: ast.unparse(each.annotation) for each in annotated}


def assert_same_type(annotation, schema, place):
    if "anyOf" in schema:
        schema = schema["anyOf"][0] | {"type": ["object", "null"]}
    kinds = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type", [])
    kind = kinds[0] if kinds else "integer"
    name = annotation.removesuffix(" | None")
    assert (name != annotation) == ("null" in kinds), place
    if kind == "array":
        assert_same_type(name.removeprefix("list[")[:-1], schema["items"], place)
    elif name.startswith("dict["):
        assert kind == "object", place
    elif kind == "object":
        members = members_of(classes_in("_answers.py", "_device.py", "_jobs.py")[name])
        assert members.keys() == schema["properties"].keys(), name
        for key, each in members.items():
            assert_same_type(each, schema["properties"][key], f"{name}.{key}")
    else:
        plain = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
        assert name == plain[kind], place


@pytest.mark.parametrize("name", ["Inventory", "Resolution", "Fit", "Tuning", "JobList"])
def test_the_types_agree_with_the_schemas(name):
    schema = "jobs" if name == "JobList" else name.lower()
    assert_same_type(name, strict_schema(schema), name)


@pytest.mark.parametrize(
    ("name", "call", "positional"),
    [
        ("Sources", "discover(", []),
        ("Resolve", "resolve(", []),
        ("Reserve", "reserve(", []),
        ("Fit", "fit('m', ", ["model"]),
        ("Tune", "tune(", ["device"]),
        ("Submit", "submit(", ["command", "each", "each_value", "after"]),
    ],
)
def test_the_stubs_have_the_keywords_that_the_library_takes(python, name, call, positional):
    classes = classes_in("_keywords.pyi")

    def keywords(name):
        bases = [base.id for base in classes[name].bases if base.id in classes]
        return set(members_of(classes[name])).union(*map(keywords, bases))

    complaint = python.run("-c", f"import berth; berth.{call}unheard_of=1)", status=1).stderr
    taken = re.search(r"the keys are (.*)\)", complaint)[1].split(", ")
    assert {each.rstrip("_") for each in keywords(name)} | set(positional) == set(taken)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples_run(python, drivers, tmp_path, page):
    drivers.install(rtx_3090(1), rtx_4090(2))
    model = write_model(tmp_path / "model.gguf")
    examples = re.findall(r"```python\n(.*?)```", (REPOSITORY / page).read_text(), re.S)
    assert examples
    for example in examples:
        assert python.script(example.replace("model.gguf", str(model)))
