"""Captured NumPy arrays of 64-bit numbers, read item by item.

NumPy's scalars compute as Python's numbers do, until something goes wrong: then they warn and go
on where Python raises. So every failure is replayed.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

from mrc.lowering import operations
from mrc.lowering.body import Body
from mrc.lowering.captures import LIFTERS, table
from mrc.lowering.code import Value
from mrc.lowering.comparisons import compare
from mrc.lowering.conditions import truth
from mrc.lowering.convert import const, held, parts_of, tuple_of
from mrc.lowering.expressions import binary, item
from mrc.lowering.library.integers import bounds, is_integer, signed
from mrc.lowering.library.numbers import as_float
from mrc.lowering.library.sequences import indexable, position_in
from mrc.lowering.order import failures_replayed
from mrc.lowering.refusal import Refusal
from mrc.lowering.registry import method
from mrc.lowering.types import BOOL, FLOAT, INT, Object, Tuple, Type
from mrc_runtime.kernels import arithmetic
from mrc_runtime.kernels.forms import Form

_DTYPES = {float: "float64", int: "int64", bool: "bool_"}


@dataclass(frozen=True)
class Array(Type):
    """Held as nested lists."""

    rows: Type
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return "NumPy array"


@dataclass(frozen=True)
class Scalar(Type):
    """Held as the Python number. A pair would give that back in its place, so none may hold it."""

    number: Type
    is_handle = True

    @property
    def python(self) -> Any:
        import numpy

        return getattr(numpy, _DTYPES[self.number.python])

    @property
    def form(self) -> Form:
        return self.number.form

    @property
    def family(self) -> object:
        return self


def _lift(body: Body, array: Any) -> Value:
    if not (array.ndim and array.size and array.dtype.name in ("float64", "int64")):
        return Value(Object(array))
    rows = table(body, array, array.tolist)
    return rows._replace(type=Array(rows.type, array.shape))


LIFTERS["numpy.ndarray"] = _lift
LIFTERS["numpy.float64"] = LIFTERS["numpy.int64"] = lambda body, n: _wrap(body, const(n.item()))


def _kind(array: Value) -> Array:
    assert isinstance(array.type, Array)
    return array.type


def _rows(array: Value) -> Value:
    return array._replace(type=_kind(array).rows)


def _wrap(body: Body, number: Value) -> Value:
    type_ = {float: FLOAT, int: INT, bool: BOOL}[number.type.python]
    return Value(Scalar(type_), held(body, number).code)


def _unwrap(value: Value) -> Value:
    return Value(value.type.number, value.code) if isinstance(value.type, Scalar) else value


indexable(Array)
method(Array, "__len__")(lambda body, array: const(_kind(array).shape[0]))
method(Array, ".shape")(lambda body, array: tuple_of([const(n) for n in _kind(array).shape]))
method(Array, "tolist")(lambda body, array: _rows(array))  # which cannot be changed


@method(Array, "__bool__", "__contains__")
def _elementwise(body: Body, array: Value, *others: Value) -> Value:
    raise Refusal("M103", "a NumPy array is compiled only where it is read item by item")


@method(Array, "__at__")
def _at(body: Body, array: Value, position: Value) -> Value:
    found, shape = operations.invoke(body, _rows(array), "__at__", position), _kind(array).shape[1:]
    return found._replace(type=Array(found.type, shape)) if shape else _wrap(body, found)


@method(Array, "__getitem__")
def _item(body: Body, array: Value, index: Value) -> Value:
    if isinstance(index.type, Tuple) and 0 < len(index.type.items) <= len(_kind(array).shape):
        for part in parts_of(index):
            array = item(body, array, part)
        return array
    if _unwrap(index).type.python is not int:
        return _elementwise(body, array)
    return _at(body, array, position_in(body, array, index))


def _operands(body: Body, left: Value, right: Value) -> list[Value]:
    """Both as floats, or both as integers of 64 bits."""
    given = [_unwrap(left), _unwrap(right)]
    if Scalar(BOOL) in (left.type, right.type):
        raise Refusal("M103", "arithmetic on NumPy's booleans is not compiled")
    return [(signed if all(map(is_integer, given)) else as_float)(body, each) for each in given]


def _operate(name: str, body: Body, left: Value, right: Value) -> Value:
    a, b = _operands(body, left, right)
    if name == "pow" and is_integer(b) and bounds(b)[0] < 0:
        raise Refusal("M103", "a power of a NumPy integer may be negative")
    with failures_replayed(body):
        result = binary(body, name, a, const(2) if name == "pow" and right == const(2) else b)
        if result.type == FLOAT:
            result = body.call(FLOAT, arithmetic.finite, result)
    return _wrap(body, result)


def _reflected(name: str, body: Body, right: Value, left: Value) -> Value:
    return _operate(name, body, left, right)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    method(Scalar, f"__{_name}__")(partial(_operate, _name))
    method(Scalar, f"__r{_name}__")(partial(_reflected, _name))


def _unary(name: str, body: Body, value: Value) -> Value:
    return _wrap(body, operations.invoke(body, _operands(body, value, value)[0], name))


def _as_python(name: str, body: Body, value: Value) -> Value:
    return operations.invoke(body, _unwrap(value), name)


for _name in ("__neg__", "__abs__"):
    method(Scalar, _name)(partial(_unary, _name))
for _name in ("__int__", "__float__", "__bool__"):
    method(Scalar, _name)(partial(_as_python, _name))
method(Scalar, "item")(lambda body, value: _unwrap(value))
method(Scalar, "__real__")(lambda body, value: as_float(body, _unwrap(value)))
method(Scalar, "__index__")(lambda body, n: _unwrap(n) if n.type == Scalar(INT) else n)


@method(Scalar, "__compare_any__")
def _compare(body: Body, left: Value, right: Value, symbol: str) -> Value:
    return _wrap(body, truth(body, compare(body, symbol, *_operands(body, left, right))))
