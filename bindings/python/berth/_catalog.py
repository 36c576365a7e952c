"""The devices that can be assumed."""

from __future__ import annotations

from ._answers import Inventory
from ._call import as_bytes, call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._device import Device


def catalog(text: str = "") -> list[Device]:
    """The catalog's devices whose names hold the text. Each `id` is a name that `assume` takes."""
    return Inventory(call("catalog", {"text": as_bytes("text", text)})[0]).devices
