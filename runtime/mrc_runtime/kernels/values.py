"""What every form of value can do: stand blank, enter a union, compare and hash."""

from typing import Any

from mrc_runtime.jit.intrinsics import below, float_bits, unlikely
from mrc_runtime.jit.language import Const, Ptr, Replay, Struct, inline, unrolled
from mrc_runtime.kernels.forms import Form
from mrc_runtime.kernels.text import Text, mix, text_compare, text_equal, text_hash


class List(Struct):
    items: Ptr
    size: int
    capacity: int


class Table(List):
    """A set or dict: a list of (key, value) in the order of insertion, and an index into it."""

    slots: Ptr  # 32-bit positions plus one; 0 is empty
    mask: int


@inline
def blank(form: Form) -> Any:
    """Some value of the form: for a union's unused members, and to show a kernel the kind."""
    if form.kind == "constant":
        return None
    if form.kind == "bool":
        return False
    if form.kind == "float":
        return 0.0
    if form.is_text:
        return Text(Ptr(0), 0, True)
    if form.kind == "union":
        return (0, blank(form.members[0]), *blank(form.rest))
    if form.kind == "tuple":
        return (blank(form.members[0]), *blank(form.rest)) if form.members else ()
    if form.kind in ("set", "dict"):
        return Table.at(Ptr(0))
    return List.at(Ptr(0)) if form.is_container else 0


@inline
def inject(union: Form, tag: Const[int], value: Any) -> Any:
    """`value` as the member `tag` of a union."""
    members = blank(union)
    return (tag, *members[1 : tag + 1], value, *members[tag + 2 :])


@inline
def _no_nan(a: float, b: float) -> None:
    # Inside containers CPython compares identity first, which decides for a NaN.
    if unlikely(a != a or b != b):
        raise Replay


def equal(form: Form, a: Any, b: Any) -> bool:
    """As items of a container compare. No two members of a union may hold equal values."""
    if form.kind == "constant":
        return True
    if form.is_text:
        return text_equal(a, b)
    if form.kind == "tuple":
        for n in unrolled(form.positions):
            if not equal(form.members[n], a[n], b[n]):
                return False
        return True
    if form.kind == "union":
        for n in unrolled(form.positions):
            if a[0] == n:
                return b[0] == n and equal(form.members[n], a[n + 1], b[n + 1])
        return False
    if form.kind == "float":
        _no_nan(a, b)
    return bool(a == b)


def order(form: Form, a: Any, b: Any) -> int:
    """Negative, zero or positive, as items of a container compare."""
    if form.kind == "constant":
        return 0
    if form.is_text:
        return text_compare(a, b)
    if form.kind == "tuple":
        for n in unrolled(form.positions):
            decided = order(form.members[n], a[n], b[n])
            if decided:
                return decided
        return 0
    if form.kind == "union":
        for n in unrolled(form.positions):
            if a[0] == n and b[0] == n:
                return order(form.members[n], a[n + 1], b[n + 1])
        raise Replay
    if form.kind == "uint":
        return below(b, a) - below(a, b)
    if form.kind == "float":
        _no_nan(a, b)
    return int((a > b) - (a < b))


def hashed(form: Form, state: int, value: Any) -> int:
    if form.is_text:
        return text_hash(state, value)
    if form.kind in ("tuple", "union"):
        for n in unrolled(form.positions):
            if form.kind == "tuple":
                state = hashed(form.members[n], state, value[n])
            elif value[0] == n:
                state = hashed(form.members[n], state + n, value[n + 1])
        return state
    if form.kind == "float":
        _no_nan(value, value)
        return mix(state, float_bits(value + 0.0))  # -0.0 + 0.0 is 0.0
    return state if form.kind == "constant" else mix(state, int(value))
