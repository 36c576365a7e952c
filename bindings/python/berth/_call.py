"""Passes keywords to the library, and waits for its answer."""

from __future__ import annotations

import os
import sys

from . import _native
from ._errors import Error, InvalidInput
from ._key import DeviceKey
from ._records import ComputeCapability, Device, Inventory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from threading import Event
    from typing import Any, TypeAlias

    Answer: TypeAlias = tuple[dict[str, Any], _native.Lease | None]

# These cut off an endless iterator. They are above the library's limits, so it reports the error.
_MOST_VALUES = 5000
_MOST_VALUES_OF_A_JOB = 1_000_001

_NOT_A_KEY = "not_a_key"

STOP_CHECK_SECONDS = 0.05


def as_bytes(key: str, value: Any) -> bytes:
    """Returns the value as it would be typed on the command line, which the library parses."""
    if isinstance(value, Device | DeviceKey):
        value = f"{value.node}/{value.id}" if value.node else value.id
    elif isinstance(value, ComputeCapability):
        value = str(value)
    elif hasattr(value, "total_seconds"):
        value = value.total_seconds()
    elif hasattr(value, "__float__") and not hasattr(value, "__index__"):
        value = float(value)
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsencode(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int | float) or hasattr(value, "__index__"):
        return str(value).encode()
    problem = f"{key}: expected text or a number, not {type(value).__name__}"
    raise InvalidInput("invalid_argument", problem)


def _values(key: str, value: Any) -> list[bytes] | None:
    if value is None:
        return None
    if key == "min_compute_capability" and isinstance(value, tuple):  # the form that torch returns
        value = ".".join(map(str, value))
    if isinstance(value, str | bytes | dict | DeviceKey) or not hasattr(value, "__iter__"):
        value = [value]
    most = _MOST_VALUES_OF_A_JOB if key in ("each_value", "command") else _MOST_VALUES
    return [as_bytes(key, item) for _, item in zip(range(most), value, strict=False)]


def _raise_if_unknown(name: str, key: str) -> None:
    """Raises the library's own error for an unknown keyword, which suggests the right one."""
    try:
        # The library checks keys in order, and the last key keeps the call from running.
        call(name, {key: None, _NOT_A_KEY: None})
    except InvalidInput as error:
        if f"'{key}'" in error.message:
            raise error from None


def _argument(name: str, key: str, value: object) -> tuple[bytes, list[bytes] | None]:
    key = key.removesuffix("_")
    try:
        return os.fsencode(key), _values(key, value)
    except InvalidInput:
        _raise_if_unknown(name, key)
        raise


def _as_json(inventory: Inventory | None) -> str | None:
    if inventory is None:
        return None
    if not hasattr(inventory, "devices"):
        problem = f"inventory: expected the result of discover(), not {type(inventory).__name__}"
        raise InvalidInput("invalid_argument", problem, 'write a need as keywords: vram="8GiB"')
    import json  # slow to import, and few calls need it

    return json.dumps(inventory.to_dict())


class RunningCall:
    """A call that runs on a thread of the library. Leaving the `with` block abandons it.

    The thread writes a byte to `pipe` when it starts to wait in the queue, and when it is done.
    """

    def __init__(
        self, name: str, keywords: Mapping[str, object], inventory: Inventory | None = None
    ) -> None:
        arguments = [_argument(name, key, value) for key, value in keywords.items()]
        saved = _as_json(inventory)
        self.pipe, write_end = os.pipe()
        try:
            self.native = _native.start(write_end, name, arguments, saved, os.fsencode(sys.prefix))
        except BaseException:
            os.close(self.pipe)
            raise

    def read_news(self, on_wait: Callable[[str], object] | None) -> None:
        """Blocks until the thread writes to the pipe, and passes on its reason for waiting."""
        os.read(self.pipe, 1)
        reason = self.native.take_news()
        if reason and on_wait:
            on_wait(reason)

    def __enter__(self) -> RunningCall:
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self.pipe)
        # After Ctrl-C the thread could still be granted a lease that nobody would release.
        self.native.abandon()


def raise_if_stopped(stop: Event | None) -> None:
    if stop is not None and stop.is_set():
        raise Error("cancelled", "the wait was stopped")


def _wait_unless_stopped(pipe: int, stop: Event) -> None:
    import select  # few calls need it

    news = select.poll()
    news.register(pipe, select.POLLIN)
    raise_if_stopped(stop)
    while not news.poll(STOP_CHECK_SECONDS * 1000):
        raise_if_stopped(stop)


def call(
    name: str,
    keywords: Mapping[str, object],
    inventory: Inventory | None = None,
    on_wait: Callable[[str], object] | None = None,
    stop: Event | None = None,
) -> Answer:
    with RunningCall(name, keywords, inventory) as running:
        while not running.native.is_done():
            if stop is not None:
                _wait_unless_stopped(running.pipe, stop)
            running.read_news(on_wait)
        return running.native.take_result()
