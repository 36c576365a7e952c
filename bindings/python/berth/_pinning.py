"""The leases that pin this process, and their changes to os.environ."""

from __future__ import annotations

import _thread  # `threading` is slow to import
import os

from . import _drivers
from ._errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._lease import Lease

_RELEASE_HINT = "berth.release_applied() releases the lease that is applied now"


class _Pin:
    """One applied lease, and the values that its variables replaced."""

    def __init__(self, lease: Lease) -> None:
        import weakref  # few programs need it

        self.id = lease.id
        self.environment = dict(lease.environment)
        self.replaced = {variable: os.environ.get(variable) for variable in self.environment}
        self.lease = weakref.ref(lease)
        self.keep_alive: Lease | None = lease

    def undo(self) -> None:
        _drivers.note_level_zero_mask()
        for variable, value in self.replaced.items():
            if os.environ.get(variable) != self.environment[variable]:
                continue
            if _drivers.initialised_reader_of(variable):
                _bound[variable] = self.environment[variable]
            elif value is None:
                del os.environ[variable]
            else:
                os.environ[variable] = value


# Each pin's lease is nested in the lease of the pin before it.
_pins: list[_Pin] = []

# The variables that a driver read while an earlier lease was applied.
_bound: dict[str, str] = {}

_lock = _thread.RLock()


def is_pinned_by(lease: Lease) -> bool:
    return any(pin.id == lease.id for pin in _pins)


def applied_leases() -> list[Lease]:
    return [lease for pin in list(_pins) if (lease := pin.lease())]


def _check_drivers(environment: dict[str, str]) -> None:
    """Raises Error if a driver has already read another value of one of these variables."""
    read = {name: value for pin in _pins for name, value in pin.environment.items()} | _bound
    for variable, value in environment.items():
        if read.get(variable) != value and (driver := _drivers.initialised_reader_of(variable)):
            hint = (
                "call apply() before any use of a GPU, even torch.cuda.is_available(); "
                "or give lease.environment to a child process"
            )
            raise Error(
                "unsupported",
                f"{driver} is already initialised in this process, so it cannot be pinned",
                f"{hint}; {_RELEASE_HINT}" if _pins else hint,
            )


def pin(lease: Lease, enclosing_id: str | None, is_temporary: bool) -> None:
    with _lock:
        if is_pinned_by(lease):
            return
        _check_drivers(lease.environment)
        if _pins and _pins[-1].id != enclosing_id:
            hint = f"{_RELEASE_HINT}; or give lease.environment to a child process"
            raise Error("unsupported", "another lease already pins this process", hint)
        _drivers.note_level_zero_mask()
        _pins.append(_Pin(lease))
        os.environ.update(lease.environment)
        # A notebook cell that runs again drops its only reference to the enclosing lease. That
        # lease must end, or releasing the new one would not free the GPU.
        if len(_pins) > 1 and not is_temporary:
            _pins[-2].keep_alive = None


def unpin_ended() -> None:
    """Undoes the pins of ended leases, newest first, and stops at a lease that is still held."""
    with _lock:
        while _pins:
            lease = _pins[-1].lease()
            if lease is not None and lease.held:
                _pins[-1].keep_alive = lease
                return
            _pins.pop().undo()
