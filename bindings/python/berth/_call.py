"""Handing keywords to the library, and waiting for its answer."""

from __future__ import annotations

import os
import sys

from . import _native
from ._device import ComputeCapability, Device, DeviceKey
from ._errors import Error, InvalidInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from threading import Event
    from typing import Any

    from ._answers import Inventory

# More than the library takes, so that it is the library that refuses an endless iterator.
_MOST_VALUES = 5000
_MOST_VALUES_OF_A_JOB = 1_000_001
_STOP_CHECK_MS = 50


def as_bytes(key: str, value: Any) -> bytes:
    """The value as a user would type it, which is how the library reads all of them."""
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
    problem = f"{key}: it takes text or a number, not {type(value).__name__}"
    raise InvalidInput("invalid_argument", problem)


def _values(key: str, value: Any) -> list[bytes] | None:
    if value is None:
        return None
    if key == "min_compute_capability" and isinstance(value, tuple):  # as torch gives it
        value = ".".join(map(str, value))
    if isinstance(value, str | bytes | dict | DeviceKey) or not hasattr(value, "__iter__"):
        value = [value]
    most = _MOST_VALUES_OF_A_JOB if key in ("each_value", "command") else _MOST_VALUES
    return [as_bytes(key, item) for _, item in zip(range(most), value, strict=False)]


def _as_json(inventory: Inventory | None) -> str | None:
    if inventory is None:
        return None
    if not hasattr(inventory, "devices"):
        problem = f"inventory: it takes what discover() returns, not {type(inventory).__name__}"
        raise InvalidInput("invalid_argument", problem, 'write a need as keywords: vram="8GiB"')
    import json  # it is slow to import, and few calls need it

    return json.dumps(inventory.to_dict())


def _wait_unless_stopped(pipe: int, stop: Event) -> None:
    import select  # few calls need it

    news = select.poll()
    news.register(pipe, select.POLLIN)
    while not stop.is_set():
        if news.poll(_STOP_CHECK_MS):
            return
    raise Error("cancelled", "the wait was stopped")


def call(
    name: str,
    keywords: Mapping[str, object],
    inventory: Inventory | None = None,
    on_wait: Callable[[str], object] | None = None,
    stop: Event | None = None,
) -> tuple[dict[str, Any], _native.Lease | None]:
    arguments = [
        (os.fsencode(key.removesuffix("_")), _values(key, value)) for key, value in keywords.items()
    ]
    saved = _as_json(inventory)
    ours, theirs = os.pipe()
    started = None
    try:
        started = _native.start(theirs, name, arguments, saved, os.fsencode(sys.prefix))
        while not started.is_done():
            if stop is not None:
                _wait_unless_stopped(ours, stop)
            os.read(ours, 1)
            reason = started.take_news()
            if reason and on_wait:
                on_wait(reason)
        return started.take_result()
    finally:
        os.close(ours)
        # After Ctrl-C a lease may still be granted, which nobody would release.
        if started:
            started.abandon()
