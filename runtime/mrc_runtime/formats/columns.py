"""Pairs as named columns, whose types follow from the values alone.

So a result has the same types however a target batched it, and whatever widths it computed in.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrc_runtime.errors import DataError
from mrc_runtime.formats.batch import Batch

Leaf = NDArray[Any] | list[Any]
Part = Leaf | tuple["Part", ...]  # one place in all pairs of a batch

_PYTHON_TYPES: dict[str, type] = {"b": bool, "i": int, "u": int, "f": float, "O": NoneType}
_EXACT_IN_FLOAT = 2**53


@dataclass(frozen=True, slots=True)
class Seen:
    """What a column holds."""

    types: frozenset[type]
    low: int = 0  # of its integers
    high: int = 0
    width: int = 1  # of its longest str or bytes

    def __or__(self, other: "Seen") -> "Seen":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Seen(self.types | other.types, low, high, max(self.width, other.width))

    def dtype(self) -> np.dtype[Any] | None:
        """The NumPy type that holds every value but None exactly, if there is one."""
        types = self.types - {NoneType}
        if types == {int}:
            if self.low >= -(2**63) and self.high < 2**63:
                return np.dtype("i8")
            return np.dtype("u8") if self.low >= 0 and self.high < 2**64 else None
        if float in types and types <= {int, float}:
            return np.dtype("f8") if max(-self.low, self.high) <= _EXACT_IN_FLOAT else None
        simple = {bool: "?", complex: "c16", str: f"U{self.width}", bytes: f"S{self.width}"}
        return next((np.dtype(code) for kind, code in simple.items() if types == {kind}), None)

    def refusal(self, column: str, container: str) -> DataError:
        held = " and ".join(sorted(kind.__name__.removesuffix("Type") for kind in self.types))
        if int in self.types and self.types <= {int, float}:
            held += " values that no one type of 64 bits holds"
        return DataError(
            f"{container} cannot keep the column {column!r} exactly: it holds {held}; "
            "use .jsonl or .tsv, or emit one type"
        )


Form = Seen | tuple["Form", ...]
NOTHING: Form = (Seen(frozenset()), Seen(frozenset()))


def parts_of(batch: Batch, spread: tuple[type, ...] = (tuple,)) -> Part:
    """The keys and the values. Sequences of one length are spread over further columns."""
    if (columns := batch.columns()) is not None:
        return _with_nones(columns, len(batch))
    return tuple(_split(list(column), spread) for column in zip(*batch.pairs()))


def survey(part: Part) -> Form:
    if isinstance(part, tuple):
        return tuple(map(survey, part))
    if isinstance(part, np.ndarray):
        kind = _PYTHON_TYPES[part.dtype.kind]
        if kind is not int:
            return Seen(frozenset({kind}))
        low = 0 if part.dtype.kind == "u" else min(int(part.min()), 0)
        return Seen(frozenset({int}), low, max(int(part.max()), 0))
    types = frozenset(map(type, part))
    integers = [0, *(value for value in part if type(value) is int)]
    width = max((len(value) for value in part if type(value) in (str, bytes)), default=1)
    return Seen(types, min(integers), max(integers), max(width, 1))


def merged(one: Form, other: Form) -> Form:
    if isinstance(one, tuple) and isinstance(other, tuple) and len(one) == len(other):
        return tuple(map(merged, one, other))
    if isinstance(one, Seen) and not one.types:
        return other
    whole = Seen(frozenset({tuple}))
    return (one if isinstance(one, Seen) else whole) | (other if isinstance(other, Seen) else whole)


def named(form: Form) -> dict[str, Seen]:
    """The columns: key and value, or key_0, key_1 and so on. A None key or value has none."""
    return {name: seen for name, seen, _ in _leaves(form, None)}


def leaves(form: Form, part: Part) -> list[Leaf]:
    """One batch's share of the columns of `named(form)`."""
    return [leaf for _, _, leaf in _leaves(form, part)]


def values_of(part: Part) -> list[Any]:
    if isinstance(part, tuple):
        return list(zip(*map(values_of, part)))
    return part if isinstance(part, list) else part.tolist()


def _leaves(form: Any, part: Any, name: str = "") -> Iterator[tuple[str, Seen, Any]]:
    if isinstance(form, Seen):
        yield name, form, values_of(part) if isinstance(part, tuple) else part
        return
    for at, inner in enumerate(form):
        if name or not (isinstance(inner, Seen) and inner.types == {NoneType}):
            inner_name = f"{name}_{at}" if name else ("key", "value")[at]
            yield from _leaves(inner, part and part[at], inner_name)


def _with_nones(column: Any, count: int) -> Part:
    if isinstance(column, tuple):
        return tuple(_with_nones(inner, count) for inner in column) or [()] * count
    return np.broadcast_to(np.array(None), count) if column is None else column


def _split(values: list[Any], spread: tuple[type, ...]) -> Part:
    types = set(map(type, values))
    if any(issubclass(kind, (np.generic, np.ndarray)) for kind in types):
        values = [_from_numpy(value) for value in values]
        types = set(map(type, values))
    if all(issubclass(kind, spread) for kind in types) and len(set(map(len, values))) == 1:
        return tuple(_split(list(column), spread) for column in zip(*values)) or values
    return values


def _from_numpy(value: Any) -> Any:
    plain = isinstance(value, (np.generic, np.ndarray)) and value.dtype.kind in "biufcUS"
    return value.tolist() if plain else value
