"""Reserving devices and awaiting jobs under asyncio."""

import textwrap

import pytest

from cli.nvidia import rtx_4090

# Only one such lease fits on the card, so the second request has to wait.
PRELUDE = """
import asyncio, contextlib, threading
NEED = {"vram": "20GiB", "timeout": 60}

def states():
    return sorted(each.state for each in berth.discover(timeout=60).leases)

async def main():
"""


@pytest.fixture
def run(python):
    def run_as_coroutine(body):
        body = textwrap.indent(textwrap.dedent(body), "    ")
        python.script(f"{PRELUDE}{body}\nasyncio.run(main(), debug=True)")

    return run_as_coroutine


@pytest.fixture
def card(drivers):
    drivers.install(rtx_4090(1))


def test_other_tasks_run_while_one_waits(run, card):
    run("""
        first, waiting = berth.reserve(**NEED), asyncio.Event()

        async def make_room():
            await waiting.wait()
            first.release()

        task = asyncio.create_task(make_room())
        async with berth.reserve(**NEED, wait="1h", on_wait=lambda _: waiting.set()) as lease:
            assert type(lease) is berth.Lease and task.done() and states() == ["held"]
        assert not lease.held and states() == []
        """)


@pytest.mark.parametrize("call", ["berth.reserve", "await berth.reserve_async"])
def test_cancelling_a_task_leaves_the_queue(run, card, call):
    run(f"""
        waiting = asyncio.Event()

        async def train():
            async with {call}(**NEED, wait="1h", on_wait=lambda _: waiting.set()):
                raise AssertionError("the card was free")

        with berth.reserve(**NEED):
            task = asyncio.create_task(train())
            await waiting.wait()
            assert states() == ["held", "waiting"]
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled()
            while states() != ["held"]:
                await asyncio.sleep(0.01)
        assert states() == []
        """)


def test_a_lease_that_is_granted_as_its_task_is_cancelled_is_released(run, card):
    run("""
        waiting = asyncio.Event()
        with berth.reserve(**NEED):
            request = berth.reserve_async(**NEED, wait="1h", on_wait=lambda _: waiting.set())
            task = asyncio.create_task(request)
            await waiting.wait()
        # This loop blocks the event loop, so the task never hears of the grant.
        while states() != ["held"]:
            pass
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        while states():
            await asyncio.sleep(0.01)
        """)


def test_a_wait_ends_on_a_timeout_a_stop_or_a_refusal(run, card):
    run("""
        async def outcome(**how):
            try:
                async with berth.reserve(**NEED, **how):
                    return "granted"
            except berth.Error as error:
                return error.code

        with berth.reserve(**NEED):
            assert await outcome() == "unsatisfied"
            assert await outcome(wait="soon") == "invalid_argument"
            stop = threading.Event()
            assert await outcome(wait="1h", stop=stop, on_wait=lambda _: stop.set()) == "cancelled"
            with contextlib.suppress(asyncio.TimeoutError):
                raise AssertionError(await asyncio.wait_for(outcome(wait="1h"), 0.2))
        assert await outcome(wait="1h") == "granted"
        """)


def test_any_other_use_in_a_coroutine_blocks_and_raises_at_once(run, card):
    run("""
        def wrapped():
            return berth.reserve(**NEED)

        lease = berth.reserve(**NEED)
        assert type(lease) is berth.Lease and states() == ["held"]
        with contextlib.suppress(berth.Unsatisfied):
            berth.reserve(**NEED)
            raise AssertionError("it did not raise")
        async with lease:
            pass
        async with wrapped() as lease:
            assert lease.held
        with await asyncio.to_thread(berth.reserve, **NEED) as lease:
            assert lease.held
        assert states() == []
        """)


def test_awaiting_reserve_names_reserve_async_and_takes_no_lease(run, card):
    run("""
        import inspect
        with berth.reserve(**NEED) as lease:  # a request would now raise Unsatisfied
            assert not inspect.isawaitable(lease)
            try:
                raise AssertionError(await berth.reserve(**NEED))
            except TypeError as error:
                assert "await berth.reserve_async(" in str(error) and states() == ["held"]
        """)


def test_a_lease_of_async_with_does_not_replace_the_applied_one(run, card):
    run("""
        (await berth.reserve_async(**NEED)).apply()
        async with berth.reserve(**NEED) as part:
            part.apply()
        assert states() == ["held"]
        """)


def test_jobs_can_be_awaited_and_outlive_a_cancelled_wait(run, user):
    run("""
        os.chdir(os.environ["HOME"])
        sweep = berth.submit(["/bin/sh", "-c", "exit {n}"], each={"n": [0, 1]}, vram="1GiB")
        first, second, both = await asyncio.gather(*sweep, sweep)
        assert (first.state, second.state) == ("succeeded", "failed")
        assert [job.exit_status for job in both] == [0, 1]
        assert len(await berth.jobs(state="lost")) == 0

        os.mkfifo("gate")
        gated = berth.submit(["/bin/cat", "gate"], vram="1GiB")
        with open("gate", "w"):  # returns once the job runs
            with contextlib.suppress(asyncio.TimeoutError):
                raise AssertionError(await asyncio.wait_for(gated, 0.2))
        assert (await gated).succeeded
        """)


def test_each_job_of_a_large_sweep_can_be_awaited_with_few_files(run, user):
    run("""
        import resource

        removed = berth.submit(["/bin/true"], vram="1GiB")
        await removed
        berth.clean()
        os.mkfifo(gate := os.path.join(os.environ["HOME"], "gate"))
        first = berth.submit(["/bin/cat", gate], vram="1GiB")
        sweep = berth.submit(["/bin/echo", "{n}"], each={"n": range(1500)}, after=first)

        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        waits = asyncio.gather(*sweep)
        outcome, = await asyncio.gather(removed[0], return_exceptions=True)
        assert isinstance(outcome, berth.InvalidInput) and not waits.done()
        berth.cancel(sweep)
        assert [(job.id, job.state) for job in await waits] == [(j.id, "cancelled") for j in sweep]
        """)
