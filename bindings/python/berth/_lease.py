"""Reserving devices, and pinning this process to them."""

from __future__ import annotations

import os
import sys

from . import _drivers, _native
from ._call import call
from ._errors import Error, InvalidInput
from ._lazy import _types
from ._records import Device

# The lease that pins this process, under the key None. This also keeps it from being collected.
_applied: dict[None, Lease] = {}

# The variables that a driver read while an earlier lease was applied.
_bound: dict[str, str] = {}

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
    ) -> None:
        assert native is not None
        self._native = native
        self._probing = {key: need.get(key) for key in ("timeout", "program")}
        self._schema = answer["schema"]
        self._replaced: dict[str, str | None] = {}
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

        Raises Error if another lease is applied. It also raises if CUDA or ROCm is already
        initialised, unless that happened under a lease of the same devices.
        """
        self._check_held()
        if _applied.get(None) is self:
            return
        for variable, value in self.environment.items():
            if _bound.get(variable) != value and (
                driver := _drivers.initialised_reader_of(variable)
            ):
                raise Error(
                    "unsupported",
                    f"{driver} is already initialised in this process, so it cannot be pinned",
                    "call apply() before any use of a GPU, even torch.cuda.is_available(); "
                    "or give lease.environment to a child process",
                )
        # setdefault() is atomic, so only one of two threads succeeds.
        if _applied.setdefault(None, self) is not self:
            raise Error(
                "unsupported",
                "another lease already pins this process",
                "release that lease first, or give lease.environment to a child process",
            )
        _drivers.note_level_zero_mask()
        self._replaced = {variable: os.environ.get(variable) for variable in self.environment}
        os.environ.update(self.environment)

    def torch_device(self, index: int = 0) -> str:
        """Returns the name that PyTorch has for `devices[index]` in this process, such as "cuda:0".

        Call it after apply(), which renumbers the GPUs.
        """
        from ._frameworks import torch_device

        self._check_held()
        return torch_device(self.devices[index], self._probing)

    def onnx_providers(self, index: int = 0) -> _types.OnnxProviders:
        """Returns `providers` for an onnxruntime.InferenceSession on `devices[index]`.

        If the lease has a size, the options include a memory limit. Call it after apply().
        """
        from ._frameworks import onnx_providers

        self._check_held()
        return onnx_providers(self.devices[index], self._probing, self.id)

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
        replaced, self._replaced = self._replaced, {}
        if replaced:
            _drivers.note_level_zero_mask()
        for variable, value in replaced.items():
            if os.environ.get(variable) != self.environment.get(variable):
                continue
            if _drivers.initialised_reader_of(variable):
                _bound[variable] = self.environment[variable]
            elif value is None:
                del os.environ[variable]
            else:
                os.environ[variable] = value
        if _applied.get(None) is self:
            del _applied[None]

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
        if self.held and not sys.is_finalizing():
            import warnings

            problem = f"lease {self.id} has ended, because nothing refers to it"
            warnings.warn(problem, RuntimeWarning, stacklevel=2)

    def __enter__(self) -> Lease:
        self._check_held()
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
        from ._asyncio import PendingLease, is_entering_async_with

        if is_entering_async_with(caller):
            pending = PendingLease(reserve_async(on_wait=on_wait, stop=stop, **need))
            return pending  # type: ignore[return-value]  # only `async with` ever sees it
    return Lease(*call("reserve", need, on_wait=on_wait, stop=stop), need)


async def reserve_async(
    *,
    on_wait: _types.Callable[[str], object] | None = None,
    stop: _types.Event | None = None,
    **need: _types.Unpack[_types.Reserve],
) -> Lease:
    """Like reserve(), as a coroutine for asyncio. Cancelling it leaves the queue."""
    from ._asyncio import call_async

    _check_callbacks(on_wait, stop)
    return Lease(*await call_async("reserve", need, on_wait, stop), need)
