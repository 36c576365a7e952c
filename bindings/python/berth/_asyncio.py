"""Waits for the library without blocking asyncio's event loop. It is imported on first use."""

from __future__ import annotations

import asyncio
import dis
from collections.abc import Awaitable, Callable, Iterator, Mapping
from threading import Event
from types import FrameType
from typing import TYPE_CHECKING

from ._call import STOP_CHECK_SECONDS, RunningCall, raise_if_stopped

if TYPE_CHECKING:
    from ._call import Answer
    from ._lease import Lease

# How long a cancelled task waits for its call to leave the queue. A call that is stuck in a driver
# takes longer, and leaves in the background.
_SECONDS_TO_LEAVE = 1


async def _becomes_readable(pipe: int, timeout: float | None) -> bool:
    loop = asyncio.get_running_loop()
    readable = loop.create_future()
    loop.add_reader(pipe, lambda: None if readable.done() else readable.set_result(None))
    try:
        await asyncio.wait([readable], timeout=timeout)
    finally:
        loop.remove_reader(pipe)
    return readable.done()


async def call_async(
    name: str,
    keywords: Mapping[str, object],
    on_wait: Callable[[str], object] | None = None,
    stop: Event | None = None,
) -> Answer:
    timeout = None if stop is None else STOP_CHECK_SECONDS
    with RunningCall(name, keywords) as running:
        native, pipe = running.native, running.pipe
        try:
            while not native.is_done():
                raise_if_stopped(stop)
                if await _becomes_readable(pipe, timeout):
                    running.read_news(on_wait)
        except asyncio.CancelledError:
            native.abandon()
            while not native.is_done() and await _becomes_readable(pipe, _SECONDS_TO_LEAVE):
                running.read_news(None)
            raise
        return native.take_result()


def _next_instructions(frame: FrameType) -> Iterator[dis.Instruction]:
    return (each for each in dis.get_instructions(frame.f_code) if each.offset > frame.f_lasti)


def is_awaiting(frame: FrameType) -> bool:
    """Whether `await` receives the result of the call that the frame is making."""
    return next(_next_instructions(frame)).opname == "GET_AWAITABLE"


def is_entering_async_with(frame: FrameType) -> bool:
    """Whether `async with` receives the result of the call that the frame is making."""
    later = _next_instructions(frame)
    following = next(later)
    if following.opname == "COPY":  # from Python 3.14, the statement starts by loading __aexit__
        following = next(later)
        return (following.opname, following.argrepr) == ("LOAD_SPECIAL", "__aexit__")
    return following.opname == "BEFORE_ASYNC_WITH"


class PendingLease:
    """What reserve() returns to `async with`. The lease is requested on entering the block."""

    def __init__(self, request: Awaitable[Lease]) -> None:
        self._request = request

    async def __aenter__(self) -> Lease:
        self._lease = await self._request
        return self._lease.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        self._lease.release()
