"""Leases in Python: pinning the process, waiting in the queue, and interrupting a wait."""

import json
import signal

import pytest

from cli.harness import wait_until
from cli.nvidia import rtx_3090, rtx_4090, uuid
from cli.schemas import validate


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


def test_a_lease_is_not_applied_on_top_of_an_unrelated_one(python):
    code = """
        first, second = (berth.reserve(accelerator="none", ram="1MiB") for _ in range(2))
        first.apply()
        try:
            second.apply()
        except berth.Error as error:
            print(error)
        berth.release_applied(), second.apply(), second.release()
        assert not first.held and "BERTH_LEASE" not in os.environ
        """
    assert "already pins this process (berth.release_applied()" in python.script(code)


@pytest.mark.parametrize("need", ["", "vram='20GiB'", "count=2", "visible_as='uuid'"])
def test_a_notebook_cell_can_run_again(python, drivers, need):
    drivers.install(rtx_3090(1), rtx_4090(2))
    python.script(f"""
        import ctypes, warnings
        with warnings.catch_warnings(record=True) as warned:
            for _ in range(3):
                lease = berth.reserve(timeout=60, {need})
                lease.apply()
                ctypes.CDLL("libcuda.so.1").cuInit(0)
                assert lease.torch_device() == "cuda:0"
                (only,) = berth.discover(timeout=60).leases
                assert only.id == lease.id == os.environ["BERTH_LEASE"]
        lease.release()
        assert not warned and not berth.discover(timeout=60).leases
        assert "BERTH_LEASE" not in os.environ
        """)


def test_nested_leases_are_released_in_any_order(python, drivers):
    drivers.install(rtx_3090(1), rtx_4090(2))
    python.script("""
        import itertools
        before = dict(os.environ)
        for order in itertools.permutations(range(3)):
            leases = []
            for need in {"count": 2}, {"vram": "8GiB"}, {"vram": "2GiB"}:
                leases.append(berth.reserve(**need, timeout=60))
                leases[-1].apply()
            for released, index in enumerate(order):
                held = [each for each in leases if each.held]
                assert len(held) == 3 - released
                assert held[-1].environment.items() <= os.environ.items()
                leases[index].release()
            assert dict(os.environ) == before
        """)


def test_a_with_block_leaves_the_applied_lease_in_place(python):
    python.script("""
        berth.reserve(accelerator="none", ram="2MiB").apply()
        before = dict(os.environ)
        with berth.reserve(accelerator="none", ram="1MiB") as part:
            part.apply()
        (kept,) = berth.discover().leases
        assert dict(os.environ) == before and kept.id == before["BERTH_LEASE"]
        berth.release_applied()
        assert not berth.discover().leases
        """)


def test_a_nested_lease_cannot_change_the_gpus_of_an_initialised_cuda(python, drivers):
    drivers.install(rtx_3090(1), rtx_4090(2))
    printed = python.script("""
        import ctypes
        berth.reserve(count=2, timeout=60).apply()
        ctypes.CDLL("libcuda.so.1").cuInit(0)
        with berth.reserve(timeout=60) as lease:
            try:
                lease.apply()
            except berth.Error as error:
                print(error)
        """)
    assert "CUDA is already initialised" in printed and "berth.release_applied()" in printed


def test_a_lease_warns_if_exclude_matches_nothing(python):
    python.script(
        """
        with berth.reserve(accelerator="none", ram="1MiB", exclude="4900") as lease:
            assert lease.hints == ["no device matches '4900', so --exclude ignores it"]
        """
    )


def test_a_refusal_names_the_source_that_failed(python, drivers):
    drivers.install(rtx_4090(1))
    code = """
        try:
            berth.reserve(ram="1MiB", program="/nonexistent")
        except berth.Unsatisfied as error:
            print(error.resolution.complete, error)
        """
    assert "False the GPUs could not be detected: cannot start /nonexistent" in python.script(code)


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
