"""Waits for single jobs in asyncio.

One task polls all the jobs that an event loop awaits. So asyncio.gather(*sweep) needs neither a
thread for each job nor a request to the cluster for each.
"""

from __future__ import annotations

import asyncio
import time

from ._asyncio import call_async
from ._errors import InvalidInput
from ._records import JobList, JobRecord

_JOBS_IN_ONE_CALL = 1000
_SHORTEST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS_FOR_OTHER_NODES = 15

_pollers: dict[asyncio.AbstractEventLoop, _Poller] = {}


async def _look_up(ids: list[str]) -> dict[str, JobRecord | Exception]:
    """Returns the record of each job, or the error that reading it raised."""
    try:
        if len(ids) <= _JOBS_IN_ONE_CALL:
            answer, _ = await call_async("jobs.jobs", {"jobs": ids})
            return {job.id: job for job in JobList(answer)}
    except Exception as error:
        # A job that was removed fails the whole call, and must not fail the other jobs' waits.
        if len(ids) == 1 or not isinstance(error, InvalidInput):
            return dict.fromkeys(ids, error)
    half = len(ids) // 2
    return await _look_up(ids[:half]) | await _look_up(ids[half:])


class _Poller:
    def __init__(self) -> None:
        self.waits: dict[asyncio.Future[JobRecord], str] = {}
        self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        started = time.monotonic()
        while True:
            found = await _look_up(list(dict.fromkeys(self.waits.values())))
            longest = _LONGEST_PAUSE_SECONDS
            for wait, job_id in self.waits.items():
                job = found.get(job_id)
                if job is None or wait.done():
                    continue
                if isinstance(job, Exception):
                    wait.set_exception(job)
                elif job.state not in ("waiting", "running"):
                    wait.set_result(job)
                elif job.url:
                    longest = _LONGEST_PAUSE_SECONDS_FOR_OTHER_NODES
            pause = (time.monotonic() - started) / 10
            await asyncio.sleep(min(max(pause, _SHORTEST_PAUSE_SECONDS), longest))


async def wait_for_job(job_id: str) -> JobRecord:
    loop = asyncio.get_running_loop()
    if loop not in _pollers:
        _pollers[loop] = _Poller()
    poller = _pollers[loop]
    wait: asyncio.Future[JobRecord] = loop.create_future()
    poller.waits[wait] = job_id
    try:
        return await wait
    finally:
        del poller.waits[wait]
        if not poller.waits:
            poller.task.cancel()
            del _pollers[loop]
