"""Reserving devices, and pinning this process to them."""

from __future__ import annotations

import os
import sys

from . import _native, _pinning
from ._call import call
from ._errors import Error, InvalidInput
from ._lazy import _types
from ._records import Device

_CO_COROUTINE_OR_ASYNC_GENERATOR = 0x80 | 0x200


class Lease:
    """A reservation of GPU memory or of whole devices. reserve() returns one.

    It lasts until release(), the end of its `with` block, or the end of the process.
    """

    __module__ = "berth"

    id: str
    devices: list[Device]
    environment: dict[str, str]
    argv: list[str]
    hints: list[str]

    def __init__(
        self,
        answer: dict[str, _types.Any],
        native: _native.Lease | None,
        need: _types.Mapping[str, object],
        enclosing_id: str | None = None,
    ) -> None:
        assert native is not None
        self._native = native
        self._probing = {key: need.get(key) for key in ("timeout", "program")}
        self._schema = answer["schema"]
        self._enclosing_id = enclosing_id
        self._in_with_block = False
        self.id = answer["id"]
        self.devices = [Device(each) for each in answer["devices"]]
        self.environment = answer["environment"]
        self.argv = answer["argv"]
        self.hints = answer["hints"]

    @property
    def held(self) -> bool:
        """False once the lease is released."""
        return self._native.held()

    def _check_held(self) -> None:
        if not self.held:
            raise Error("closed", "the lease is no longer held")

    def apply(self) -> None:
        """Pins this process and its future children to the devices, through os.environ.

        If another lease is applied, this one must have been reserved after that apply(), which
        nests it in the other lease. Outside a `with` block it then replaces the other lease,
        which ends once nothing refers to it. So a notebook cell can run again.

        Raises Error if CUDA or ROCm is already initialised, unless that happened under a lease of
        the same devices.
        """
        self._check_held()
        _pinning.pin(self, self._enclosing_id, is_temporary=self._in_with_block)

    def _device_at(self, index: int) -> Device:
        self._check_held()
        try:
            return self.devices[index]
        except IndexError:
            count = len(self.devices)
            raise IndexError(
                f"index {index} is out of range: the lease has {count} "
                f"{'device' if count == 1 else 'devices'}, and the first is index 0 "
                "(pass count to reserve() for more GPUs)"
            ) from None

    def torch_device(self, index: int = 0) -> str:
        """Returns the name that PyTorch has for `devices[index]` in this process, such as "cuda:0".

        Call it after apply(), which renumbers the GPUs.
        """
        from ._frameworks import torch_device

        return torch_device(self._device_at(index), self._probing)

    def onnx_providers(self, index: int = 0) -> _types.OnnxProviders:
        """Returns `providers` for an onnxruntime.InferenceSession on `devices[index]`.

        If the lease has a size, the options include a memory limit. Call it after apply().
        """
        from ._frameworks import onnx_providers

        return onnx_providers(self._device_at(index), self._probing, self.id)

    def llama_cpp_args(self) -> list[str]:
        """Returns the arguments that select the devices in a llama.cpp program that you start now.

        If the lease is for a model under llama.cpp, they include llama-server's arguments for that
        model. Call it after apply().
        """
        from ._frameworks import llama_cpp_args

        self._check_held()
        for_model = self.argv[1:] if self.argv[:1] == ["llama-server"] else []
        if "--device" in for_model:
            return for_model
        return for_model + llama_cpp_args(self.devices, self._probing)

    def adopt(self, pid: int) -> None:
        """Counts a running process's memory towards the lease, even if this process is killed."""
        try:
            self._native.adopt(pid)
        except TypeError:
            raise InvalidInput("invalid_argument", f"{pid!r} is not a process number") from None

    def fileno(self) -> int:
        """Returns the file descriptor that keeps the lease alive.

        If this process is killed, a child that inherited the descriptor keeps the lease. If this
        process exits normally, the lease ends.
        """
        return self._native.native_handle()

    def release(self) -> None:
        """Ends the lease and undoes apply(), except for variables that a driver has read."""
        self._native.release()
        _pinning.unpin_ended()

    def to_dict(self) -> dict[str, _types.Any]:
        """Returns the lease's attributes as plain values."""
        return {
            "schema": self._schema,
            "id": self.id,
            "devices": [device.to_dict() for device in self.devices],
            "environment": dict(self.environment),
            "argv": list(self.argv),
            "hints": list(self.hints),
        }

    def __reduce__(self) -> _types.NoReturn:
        raise TypeError("a lease cannot be copied or pickled; pass on its environment or to_dict()")

    def __del__(self) -> None:
        # A child that was given this lease's environment would now run without a reservation.
        # A lease that a nested one has replaced ends quietly.
        if self.held and not sys.is_finalizing() and not _pinning.is_pinned_by(self):
            import warnings

            problem = f"lease {self.id} has ended, because nothing refers to it"
            warnings.warn(problem, RuntimeWarning, stacklevel=2)

    def __enter__(self) -> Lease:
        self._check_held()
        self._in_with_block = True
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    async def __aenter__(self) -> Lease:
        return self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        self.release()

    def __repr__(self) -> str:
        names = [device.name or device.id for device in self.devices]
        return f"<Lease {self.id!r} of {names}: {'held' if self.held else 'released'}>"


def release_applied() -> None:
    """Releases every applied lease. Use it if you no longer have a reference to the lease."""
    for lease in _pinning.applied_leases():
        lease.release()


def _check_callbacks(on_wait: object, stop: object) -> None:
    if on_wait is not None and not callable(on_wait):
        raise InvalidInput("invalid_argument", "on_wait: expected a function, such as print")
    if stop is not None and not hasattr(stop, "is_set"):
        raise InvalidInput("invalid_argument", "stop: expected a threading.Event")


def reserve(
    *,
    on_wait: _types.Callable[[str], object] | None = None,
    stop: _types.Event | None = None,
    **need: _types.Unpack[_types.Reserve],
) -> Lease:
    """Reserves devices of this machine, all or none. Raises Unsatisfied if it cannot.

    It waits in the queue only if `wait` says how long: 90, "5m" or "forever". When the wait begins,
    it calls `on_wait` with the reason. Setting `stop` ends the wait with an Error. It takes a need,
    and exclusive, label and adopt.

    Written directly after `async with`, it waits without blocking the event loop. Anywhere else it
    blocks; see reserve_async().
    """
    _check_callbacks(on_wait, stop)
    # Other callers rely on getting a held lease, also inside a coroutine or a notebook. So a
    # running event loop is not enough to tell that the caller will await the result.
    caller = sys._getframe().f_back
    if caller is not None and caller.f_code.co_flags & _CO_COROUTINE_OR_ASYNC_GENERATOR:
        from ._asyncio import PendingLease, is_awaiting, is_entering_async_with

        if is_awaiting(caller):
            raise TypeError(
                "reserve() cannot be awaited; write `await berth.reserve_async(...)` "
                "or `async with berth.reserve(...)`"
            )
        if is_entering_async_with(caller):
            pending = PendingLease(reserve_async(on_wait=on_wait, stop=stop, **need))
            return pending  # type: ignore[return-value]  # only `async with` ever sees it
    enclosing_id = os.environ.get("BERTH_LEASE")
    return Lease(*call("reserve", need, on_wait=on_wait, stop=stop), need, enclosing_id)


async def reserve_async(
    *,
    on_wait: _types.Callable[[str], object] | None = None,
    stop: _types.Event | None = None,
    **need: _types.Unpack[_types.Reserve],
) -> Lease:
    """Like reserve(), as a coroutine for asyncio. Cancelling it leaves the queue."""
    from ._asyncio import call_async

    _check_callbacks(on_wait, stop)
    enclosing_id = os.environ.get("BERTH_LEASE")
    return Lease(*await call_async("reserve", need, on_wait, stop), need, enclosing_id)
