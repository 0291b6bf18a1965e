"""One form for whatever a job calls: a plain function, and the arguments already bound to it."""

from functools import partial
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from mrc_runtime.program.derived import Adapted


class Bound(NamedTuple):
    value: Any
    path: str  # an expression for it in a derived source


class Entry(NamedTuple):
    original: Any
    function: FunctionType | None  # None for a callable that is not written in Python
    path: str
    leading: tuple[Bound, ...]
    named: dict[str, Bound]


def entry_of(original: Any) -> Entry:
    current, path = original, "__original__"
    leading: list[Bound] = []
    named: dict[str, Bound] = {}
    while not isinstance(current, FunctionType):
        if isinstance(current, MethodType):
            leading.insert(0, Bound(current.__self__, f"{path}.__self__"))
            current, path = current.__func__, f"{path}.__func__"
        elif isinstance(current, Adapted):
            current, path = current.func, f"{path}.func"
        elif isinstance(current, partial):
            leading[:0] = (Bound(v, f"{path}.args[{i}]") for i, v in enumerate(current.args))
            given = current.keywords.items()
            named = {name: Bound(v, f"{path}.keywords[{name!r}]") for name, v in given} | named
            current, path = current.func, f"{path}.func"
        elif isinstance(type(current).__call__, FunctionType):
            leading.insert(0, Bound(current, path))
            current, path = type(current).__call__, f"{path}.__class__.__call__"
        else:
            return Entry(original, None, "__original__", (), {})
    return Entry(original, current, path, tuple(leading), named)
