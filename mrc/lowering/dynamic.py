"""Values whose type the data decides, as it does for JSON: asking for it, and emitting them."""

from collections.abc import Callable
from dataclasses import dataclass

from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.convert import parts_of, tuple_of
from mrc.lowering.flow import dispatch
from mrc.lowering.types import Object, Tuple, Type, members


@dataclass(frozen=True)
class ClassOf(Type):
    """`type(value)` of a union, held as the value."""

    union: Type

    def __str__(self) -> str:
        return "type"


def for_each_class(body: Body, asked: Value, operation: Callable[[Value], Value]) -> Value:
    assert isinstance(asked.type, ClassOf)
    value = Value(asked.type.union, asked.code)
    return dispatch(body, [value], lambda member: operation(Value(Object(member.type.python))))


def likely_scalars(body: Body, value: Value, is_key: bool) -> Value:
    """`value`, with a replay for the members that no pair can hold.

    Equal numbers of different types are one key, so a layout has room for only one of those types.
    """
    if type(value.type) is Tuple:
        parts = tuple(likely_scalars(body, part, is_key) for part in parts_of(value))
        return value if parts == parts_of(value) else tuple_of(parts)
    if len(members(value.type)) < 2 or not any(
        each.form.kind == "handle" for each in members(value.type)
    ):
        return value

    def keep(member: Value) -> Value:
        if member.type.is_handle or (is_key and member.type.python in (bool, float)):
            body.fail()
        return member._replace(whole=None)

    return dispatch(body, [value], keep)
