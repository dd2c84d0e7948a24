r"""Stand-ins for the methods that :func:`dataclasses.dataclass` generates.

TorchScript can compile a class on first use only if it finds the source of
every method, and the generated ones have none.
"""
import dataclasses
from typing import Any


def fields_repr(self: Any) -> str:
    fields = ', '.join(f'{k}={v!r}' for k, v in _items(self))
    return f'{type(self).__qualname__}({fields})'


def fields_equal(self: Any, other: Any) -> Any:
    if type(other) is not type(self):
        return NotImplemented
    return _items(self) == _items(other)


def _items(self: Any) -> list[tuple[str, Any]]:
    return [(f.name, getattr(self, f.name)) for f in dataclasses.fields(self)]
