"""Modules that annotations refer to, and that are imported only when one is evaluated.

Importing `typing` takes longer than a discovery. With these stand-ins `import berth` avoids it, and
typing.get_type_hints() still resolves an annotation such as `_enums.JobState`.
"""

import sys

__all__ = ["_enums", "_records", "_types"]


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> object:
        if attribute.startswith("_"):  # inspect and doctest probe for names such as __wrapped__
            raise AttributeError(attribute)
        __import__(self._name)
        return getattr(sys.modules[self._name], attribute)


TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import _enums, _records, _types
else:
    _enums = _LazyModule("berth._enums")
    _records = _LazyModule("berth._records")
    _types = _LazyModule("berth._types")
