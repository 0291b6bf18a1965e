"""Sums and extremes that go from the elements straight to the driver."""

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import reduce
from math import inf
from operator import add, index
from typing import Any, NamedTuple

from mrc_runtime.errors import ProgramError
from mrc_runtime.pipeline.kinds import Kind, kind_of

MOST_NUMBERS = 1 << 16  # every section has its own table

# What one section has gathered: for each aggregate, the numbers of all its bins in a row.
Partial = dict["Aggregate", list[Any]]

gathering: ContextVar[Partial | None] = ContextVar("gathering", default=None)


def _lower(held: Any, term: Any) -> Any:
    return term if term < held or term != term else held


def _higher(held: Any, term: Any) -> Any:
    return term if term > held or term != term else held


_STEPS: dict[str, Callable[[Any, Any], Any]] = {"Sum": add, "Min": _lower, "Max": _higher}


class Aggregate(NamedTuple):
    how: str
    name: str
    kind: Kind
    bins: int | None

    def add(self, value: Any = 1, bin: int | None = None) -> None:
        """Take in `value`, component by component."""
        if (partial := gathering.get()) is None:
            raise ProgramError(f"{self.name}.add() was called outside a job of `Array.map`")
        if (bin is None) != (self.bins is None):
            raise TypeError(f"{self.name} {'has no bins' if self.bins is None else 'needs bin='}")
        terms, place = self.kind.flat(value, self.name), 0 if bin is None else index(bin)
        if not 0 <= place < (self.bins or 1):
            raise IndexError(f"{self.name} has the bins 0 to {(self.bins or 1) - 1}, not {place}")
        table, step = partial.get(self) or partial.setdefault(self, self.blank()), _STEPS[self.how]
        for at, term in enumerate(terms, place * len(terms)):
            table[at] = step(table[at], term)

    @property
    def numbers(self) -> int:
        return (self.bins or 1) * self.kind.numbers

    def blank(self) -> list[Any]:
        zero = 0.0 if self.kind.code == "f8" else 0
        return [{"Sum": zero, "Min": inf, "Max": -inf}[self.how]] * self.numbers

    def merged(self, tables: Sequence[list[Any]]) -> list[Any]:
        """One table for several, taken in their order."""
        if self.how == "Sum" and self.kind.code == "i8":
            return [*map(sum, zip(*tables))]
        return [reduce(_STEPS[self.how], column) for column in zip(*tables)]

    def value(self, table: list[Any] | None) -> Any:
        values = self.kind.nested(table or self.blank())
        return values[0] if self.bins is None else values


def merged(partials: Iterable[Partial]) -> Partial:
    tables: dict[Aggregate, list[list[Any]]] = {}
    for partial in partials:
        for aggregate, table in partial.items():
            tables.setdefault(aggregate, []).append(table)
    return {aggregate: aggregate.merged(each) for aggregate, each in tables.items()}


def _declare(how: str, name: str, type: Any, bins: int | None) -> Aggregate:
    if not isinstance(name, str):
        raise ProgramError(f"mrc.{how} takes a name first, not {name!r}")
    made = Aggregate(how, name, kind_of(name, type), None if bins is None else index(bins))
    if made.kind.code not in ("i8", "f8"):
        raise ProgramError(f"{name}: an aggregate holds int or float, not {type!r}")
    if (bins is not None and bins < 1) or made.numbers > MOST_NUMBERS:
        raise ProgramError(
            f"{name}: an aggregate holds 1 to {MOST_NUMBERS:,} numbers; emit pairs for more"
        )
    return made


def Sum(name: str, type: Any = float, bins: int | None = None) -> Aggregate:
    """A total; with `bins`, a histogram of totals."""
    return _declare("Sum", name, type, bins)


def Min(name: str, type: Any = float, bins: int | None = None) -> Aggregate:
    """The least value: infinity if there was none, and NaN if one was."""
    return _declare("Min", name, type, bins)


def Max(name: str, type: Any = float, bins: int | None = None) -> Aggregate:
    """The greatest value: minus infinity if there was none, and NaN if one was."""
    return _declare("Max", name, type, bins)
