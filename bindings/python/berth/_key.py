"""The stable name of a device."""

from __future__ import annotations


class DeviceKey(tuple[str | None, str]):
    """A device's node and id. `only` and `exclude` accept a key in place of the device."""

    __module__ = "berth"
    __slots__ = ()
    _fields = ("node", "id")  # makes dataclasses.asdict() rebuild it like a named tuple

    def __new__(cls, node: str | None, id: str) -> DeviceKey:
        return super().__new__(cls, (node, id))

    def __getnewargs__(self) -> tuple[str | None, str]:
        return (self.node, self.id)

    @property
    def node(self) -> str | None:
        return self[0]

    @property
    def id(self) -> str:
        return self[1]
