"""The base class of all records."""

from __future__ import annotations

from ._lazy import _types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import ClassVar

_classes: dict[str, type[Record]] = {}


def _item_type(annotation: str) -> str:
    """Returns "Device" for "Device", "Device | None" and "list[Device]"."""
    return annotation.removeprefix("list[").removesuffix(" | None").rstrip("]")


def _plain(value: object) -> object:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return dict(value) if isinstance(value, dict) else value


class Record:
    """A JSON object whose keys are read-only attributes. An unknown value is None."""

    if TYPE_CHECKING:  # hidden from typing.get_type_hints(), which should list only the keys
        _nested: ClassVar[dict[str, str]]  # the name of the class of each key that holds records
        _shown: ClassVar[tuple[str, ...]]  # the keys that repr() prints; by default all known ones
    _shown = ()

    def __init_subclass__(cls) -> None:
        if cls.__module__ != "berth._records":
            return
        cls.__module__ = "berth"
        cls.__doc__ = cls.__bases__[0].__doc__
        _classes[cls.__name__] = cls
        types = {key: _item_type(annotation) for key, annotation in cls.__annotations__.items()}
        cls._nested = {key: name for key, name in types.items() if name[0].isupper()}

    def __init__(self, data: dict[str, _types.Any]) -> None:
        """Builds the record from the result of to_dict()."""
        members = self.__dict__
        members.update(data)
        for key, name in self._nested.items():
            value = data.get(key)
            if isinstance(value, list):
                members[key] = [_classes[name](item) for item in value]
            elif value is not None:
                members[key] = _classes[name](value)

    def to_dict(self) -> dict[str, _types.Any]:
        """Returns a copy made of plain values, as the command prints it with --json."""
        return {key: _plain(value) for key, value in self.__dict__.items()}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.__dict__ == self.__dict__

    def __repr__(self) -> str:
        members = self.__dict__
        keys = self._shown or [key for key, value in members.items() if value is not None]
        listed = ", ".join(f"{key}={members.get(key)!r}" for key in keys)
        return f"{type(self).__name__}({listed})"

    if not TYPE_CHECKING:  # a type checker would otherwise allow any name to be assigned

        def __setattr__(self, name: str, value: object) -> None:
            raise AttributeError(f"{type(self).__name__}.{name} is read-only")
