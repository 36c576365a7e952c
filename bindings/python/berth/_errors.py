"""The exceptions. A missing or broken driver raises none of them: it gives a Diagnostic."""

from __future__ import annotations

from ._lazy import _enums, _types
from ._records import Resolution


class Error(RuntimeError):
    """A call failed. `code` names the kind of failure, and `hint` may say how to fix it."""

    __module__ = "berth"

    def __init__(self, code: _enums.ErrorCode, message: str, hint: str | None = None) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} ({self.hint})" if self.hint else self.message


class InvalidInput(Error, ValueError):
    """An argument is wrong, or names a file that is missing or malformed."""

    __module__ = "berth"


class Unsatisfied(Error):
    """No device meets the need. `resolution` has the reason for each device."""

    __module__ = "berth"

    def __init__(self, resolution: Resolution) -> None:
        super().__init__("unsatisfied", resolution.reason, "; ".join(resolution.hints) or None)
        self.args = (resolution,)  # pickle passes these to __init__
        self.resolution = resolution


def error_from(answer: dict[str, _types.Any], resolution: dict[str, _types.Any] | None) -> Error:
    """Builds the exception for an error of the library. The native module calls this."""
    if resolution is not None:
        return Unsatisfied(Resolution(resolution))
    error = answer["error"]
    kind = InvalidInput if error["code"] in ("invalid_argument", "invalid_input") else Error
    return kind(error["code"], error["message"], error["hint"])
