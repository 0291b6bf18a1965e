"""Tuples whose length is known while compiling."""

from functools import partial

from mrc.lowering import operations
from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.comparisons import compare
from mrc.lowering.conditions import and_or, branch, negate
from mrc.lowering.convert import coerce, const, held, of_type, parts_of, tuple_of
from mrc.lowering.flow import dispatch
from mrc.lowering.lattice import join
from mrc.lowering.library.sequences import indexable
from mrc.lowering.refusal import Refusal
from mrc.lowering.registry import method
from mrc.lowering.types import Const, Float, Tuple, general
from mrc_runtime.kernels import loops

_LONGEST = 64

indexable(Tuple)
method(Tuple, "__len__")(lambda body, items: const(len(parts_of(items))))


@method(Tuple, "__at__")
def _at(body: Body, items: Value, position: Value) -> Value:
    parts = parts_of(items)
    if isinstance(position.type, Const) or len(parts) == 1:
        return parts[position.type.value if isinstance(position.type, Const) else 0]
    item = join(*(part.type for part in parts))
    if item.is_static or not parts:
        return of_type(item, "") if parts else body.fail()
    alike = coerce(body, items, Tuple((item,) * len(parts)))
    return body.call(item, loops.tuple_item, alike, position, safe=True)


@method(Tuple, "__getslice__")
def _slice(body: Body, items: Value, *ends: Value) -> Value:
    if all(isinstance(end.type, Const) and end.type.python in (int, type(None)) for end in ends):
        start, stop, step = (operations.constant_of(end.type) for end in ends)
        return body.fail(ValueError) if step == 0 else tuple_of(parts_of(items)[start:stop:step])
    copy = operations.builtin(body, tuple, operations.iterate(body, items))
    return operations.invoke(body, copy, "__getslice__", *ends)


@method(Tuple, "__add__")
def _concatenate(body: Body, left: Value, right: Value) -> Value:
    if not isinstance(right.type, Tuple):
        raise Refusal("M103", f"adding a {right.type} to a tuple is not compiled")
    return _short([*parts_of(left), *parts_of(right)])


@method(Tuple, "__mul__", "__rmul__")
def _repeat(body: Body, items: Value, times: Value) -> Value:
    if not isinstance(times.type, Const) or times.type.python is not int:
        raise Refusal(
            "M103", "a tuple is repeated a number of times that is not known while compiling"
        )
    return _short([*parts_of(items)] * min(times.type.value, _LONGEST + 1))


def _short(parts: list[Value]) -> Value:
    if len(parts) > _LONGEST:
        raise Refusal("M106", "a tuple keeps growing, or is very long")
    return tuple_of(parts)


def items_equal(body: Body, left: Value, right: Value) -> Value:
    """As a container compares its items: identity first, which only a NaN can tell."""

    def of_members(left: Value, right: Value) -> Value:
        if isinstance(general(left.type), Float) and isinstance(general(right.type), Float):
            a, b = held(body, left).code, held(body, right).code
            body.fail_if(f"{a} != {a} and {b} != {b}")
        return compare(body, "==", left, right)

    return dispatch(body, [left, right], of_members)


@method(Tuple, "__compare__")
def _compare(body: Body, left: Value, right: Value, how: Value) -> Value:
    if not isinstance(right.type, Tuple):
        raise Refusal("M103", f"comparing a {left.type} with a {right.type} is not compiled")
    these, those, symbol = parts_of(left), parts_of(right), operations.constant_of(how.type)

    def from_item(n: int) -> Value:
        if n == min(len(these), len(those)):
            return compare(
                body, "==" if symbol == "!=" else symbol, const(len(these)), const(len(those))
            )
        same, rest = items_equal(body, these[n], those[n]), partial(from_item, n + 1)
        if symbol in ("==", "!="):
            return and_or(body, True, same, rest)
        return branch(body, same, rest, partial(compare, body, symbol, these[n], those[n]))

    return negate(from_item(0)) if symbol == "!=" else from_item(0)


@method(Tuple, "__contains__")
def _contains(body: Body, items: Value, wanted: Value) -> Value:
    def from_item(n: int) -> Value:
        if n == len(parts_of(items)):
            return const(False)
        return and_or(
            body, False, items_equal(body, parts_of(items)[n], wanted), partial(from_item, n + 1)
        )

    return from_item(0)
