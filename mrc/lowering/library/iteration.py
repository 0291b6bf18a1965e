"""Builtins over iterables, as plain Python that is lowered in their place."""

import builtins
import sys
from collections.abc import Iterator
from typing import Any

from mrc.lowering import operations
from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.convert import const, parts_of, tuple_of
from mrc.lowering.expressions import binary
from mrc.lowering.library.integers import bounds, signed
from mrc.lowering.library.sequences import at, is_steady
from mrc.lowering.refusal import Refusal
from mrc.lowering.registry import function, method_of
from mrc.lowering.types import FLOAT, INT_MAX, Int, Sequence, Tuple
from mrc_runtime.kernels import arithmetic

COMPENSATED = sys.version_info >= (3, 12)
_PAIR = Tuple((FLOAT, FLOAT))


class _Missing:
    pass


def add_term(total: Any, lost: float, term: Any) -> Any:
    """One step of `sum`, with what compensation has saved so far."""


@function(add_term)
def _add_term(body: Body, total: Value, lost: Value, term: Value) -> Value:
    if total.type.python is float and term.type.python is float:
        return body.call(_PAIR, arithmetic.add_compensated, total, lost, term, safe=True)
    return tuple_of([binary(body, "add", total, term), lost])


def settle(total: Any, lost: float) -> Any:
    """The result of `sum`."""


@function(settle)
def _settle(body: Body, total: Value, lost: Value) -> Value:
    if total.type.python is not float:
        return total
    return body.call(FLOAT, arithmetic.compensated_total, total, lost, safe=True)


@function(builtins.sum, model=True)
def sum(items: Any, /, start: Any = 0) -> Any:
    if isinstance(start, (str, bytes, bool)):
        raise NotImplementedError  # which asks for a replay
    total, lost = start, 0.0
    for item in items:
        if COMPENSATED:
            total, lost = add_term(total, lost, item)
        else:
            total = total + item
    return settle(total, lost) if COMPENSATED else total


@function(builtins.any, model=True)
def any(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@function(builtins.all, model=True)
def all(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def _extreme(items: Any, highest: bool, key: Any = None, default: Any = _Missing) -> Any:
    found = False
    for item in items:
        rank = item if key is None else key(item)
        if not found or (rank > best_rank if highest else rank < best_rank):  # type: ignore[has-type,used-before-def] # noqa: F821
            best, best_rank, found = item, rank, True  # noqa: F841
    if found:
        return best
    if default is _Missing:
        raise ValueError
    return default


def _either(a: Any, b: Any, highest: bool) -> Any:
    return b if (b > a if highest else b < a) else a


def _register_extreme(choose: Any) -> None:
    def handler(body: Body, first: Value, /, *others: Value, **keywords: Value) -> Value:
        highest = const(choose is builtins.max)
        if keywords or not others:
            items = (
                tuple_of([operations.solid(body, v) for v in (first, *others)]) if others else first
            )
            return operations.model(body, _extreme, items, highest, **keywords)
        for other in others:
            if builtins.all(
                v.type.python is int and bounds(v)[1] <= INT_MAX for v in (first, other)
            ):
                a, b = signed(body, first), signed(body, other)
                first = Value(
                    Int(*map(choose, bounds(a), bounds(b))),
                    f"{choose.__name__}({a.code}, {b.code})",
                )
            else:
                first = operations.model(body, _either, first, other, highest)
        return first

    function(choose, pure=True, lazy=True, raw=True)(handler)


_register_extreme(builtins.min)
_register_extreme(builtins.max)


@function(builtins.enumerate, model=True)
def enumerate(iterable: Any, start: int = 0) -> Iterator[tuple[int, Any]]:
    if type(start) is not int:
        raise NotImplementedError
    index = start
    if is_steady(iterable):
        for position in range(len(iterable)):
            yield index + position, at(iterable, position)
    else:
        for item in iterable:
            yield index, item
            index += 1


def items_at(sequences: Any, position: int) -> Any:
    """The tuple of each sequence's item there."""


@function(items_at)
def _items_at(body: Body, sequences: Value, position: Value) -> Value:
    return tuple_of(
        [operations.invoke(body, each, "__at__", position) for each in parts_of(sequences)]
    )


def shortest(sequences: Any) -> Any:
    """The least of their lengths."""


@function(shortest)
def _shortest(body: Body, sequences: Value) -> Value:
    lengths = [operations.invoke(body, each, "__len__") for each in parts_of(sequences)]
    return (
        operations.builtin(body, builtins.min, *lengths)
        if len(lengths) > 1
        else [*lengths, const(0)][0]
    )


def _zip_steady(*sequences: Any) -> Iterator[Any]:
    for position in range(shortest(sequences)):
        yield items_at(sequences, position)


def _zip_from(first: Any, *sequences: Any) -> Iterator[Any]:
    position = 0
    for item in first:
        if position >= shortest(sequences):
            return
        yield (item, *items_at(sequences, position))
        position += 1


@function(zip)
def _zip(body: Body, /, *sources: Value) -> Value:
    def can_index(source: Value) -> bool:
        return method_of(source.type, "__at__") is not None

    if builtins.all(
        can_index(s) and not (isinstance(s.type, Sequence) and s.type.site.resized_later)
        for s in sources
    ):
        return operations.model(body, _zip_steady, *sources)
    if len(sources) < 2 or not builtins.all(map(can_index, sources[1:])):
        raise Refusal(
            "M102", "`zip` is compiled where all its arguments after the first are sequences"
        )
    return operations.model(body, _zip_from, *sources)
