"""What CSV rows and JSON objects share: they are dicts by name that compiled code only reads.

Each has `__find__(name)`, which gives a place or -1, `__value__(place)`, and `__entries__()`, a
loop over names with their places.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mrc.lowering import operations
from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.conditions import branch, negate
from mrc.lowering.convert import const
from mrc.lowering.flow import dispatch
from mrc.lowering.refusal import Refusal
from mrc.lowering.registry import function, method
from mrc.lowering.types import BOOL, Const, Type

_NONE, ABSENT = const(None), const(-1)


@dataclass(frozen=True)
class Mapping(Type):
    python, is_handle = dict, True


@dataclass(frozen=True)
class View(Type):
    """`keys()`, `values()` or `items()`, held as its mapping is."""

    mapping: Type
    name: str

    def __str__(self) -> str:
        return f"dict_{self.name}"


def _find(body: Body, mapping: Value, name: Value) -> tuple[Value, Value]:
    """Whether there is such a name, and its place."""
    if name.type.python not in (str, int, float, bool, bytes, type(None)):
        raise Refusal("M103", f"a {name.type} is looked up in a record")
    place = (
        operations.invoke(body, mapping, "__find__", name) if name.type.python is str else ABSENT
    )
    if isinstance(place.type, Const):
        return const(place.type.value >= 0), place
    return Value(BOOL, f"({place.code} >= 0)"), place


method(Mapping, "__contains__")(lambda body, mapping, name: _find(body, mapping, name)[0])


@method(Mapping, "__getitem__")
def _item(body: Body, mapping: Value, name: Value) -> Value:
    is_there, place = _find(body, mapping, name)
    if place.type == ABSENT.type:
        body.fail(KeyError)
    if not isinstance(is_there.type, Const):
        body.fail_if(negate(is_there).code, KeyError)
    return operations.invoke(body, mapping, "__value__", place)


@method(Mapping, "get", raw=True)
def _get(body: Body, mapping: Value, name: Value, default: Value = _NONE, /) -> Value:
    def of_member(name: Value) -> Value:
        is_there, place = _find(body, mapping, name)
        return branch(
            body,
            is_there,
            lambda: operations.invoke(body, mapping, "__value__", place),
            lambda: default,
        )

    return dispatch(body, [name], of_member)


def entries(mapping: Any) -> Any:
    """For models: each name with its place."""


def value_at(mapping: Any, place: int) -> Any:
    """For models."""


function(entries)(lambda body, mapping: operations.invoke(body, mapping, "__entries__"))
function(value_at)(lambda body, mapping, at: operations.invoke(body, mapping, "__value__", at))


@method(Mapping, "__iter__", model=True)
def _keys(mapping: Any) -> Iterator[str]:
    for name, _ in entries(mapping):
        yield name


def _values(mapping: Any) -> Iterator[Any]:
    for _, place in entries(mapping):
        yield value_at(mapping, place)


def _items(mapping: Any) -> Iterator[tuple[str, Any]]:
    for name, place in entries(mapping):
        yield name, value_at(mapping, place)


_LOOPS = {"keys": _keys, "values": _values, "items": _items}

for _name in _LOOPS:
    method(Mapping, _name)(
        lambda body, mapping, name=_name, /: Value(View(mapping.type, name), mapping.code)
    )


def _viewed(view: Value) -> tuple[Value, str]:
    assert isinstance(view.type, View)
    return Value(view.type.mapping, view.code), view.type.name


method(View, "__len__")(lambda body, view: operations.invoke(body, _viewed(view)[0], "__len__"))


@method(View, "__iter__")
def _each(body: Body, view: Value) -> Value:
    mapping, name = _viewed(view)
    return operations.model(body, _LOOPS[name], mapping)


@method(View, "__contains__")
def _contains(body: Body, view: Value, wanted: Value) -> Value:
    mapping, name = _viewed(view)
    searched = mapping if name == "keys" else _each(body, view)
    return operations.invoke(body, searched, "__contains__", wanted)
