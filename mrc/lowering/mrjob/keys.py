"""Keys that are grouped as the bytes of their JSON, and parsed again once for each group."""

import json
from dataclasses import dataclass

from mrc.lowering import operations
from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.convert import const, held, tuple_of
from mrc.lowering.flow import dispatch
from mrc.lowering.lattice import join
from mrc.lowering.library import json_values
from mrc.lowering.library.json_values import JSON, JsonArray, JsonObject
from mrc.lowering.mrjob.fixed_lists import FixedList, fixed_list
from mrc.lowering.mrjob.freezing import LONGEST_FIXED
from mrc.lowering.types import INT, Bytes, Const, Sequence, Tuple, Type, members
from mrc_runtime.kernels.json import parsing, writing

_SCALARS = {member.python: member for member in JSON.members if not member.is_handle}
_OUTLINE, _CONSTANT = ("outline of the keys",), ("the one key",)


@dataclass(frozen=True)
class Encoded(Bytes):
    """`outline` is what the mapper's keys hold. A key that is any different is replayed."""

    outline: Type = JSON

    def __str__(self) -> str:
        return f"JSON of {self.outline}"


def _outline(type_: Type) -> Type:
    def of_member(member: Type) -> Type:
        if isinstance(member, (Tuple, FixedList)):
            return Tuple(tuple(map(_outline, member.items)))
        length = member.site.length if isinstance(member, Sequence) else None
        if isinstance(member, Sequence) and length is not None and length <= LONGEST_FIXED:
            return Tuple((_outline(member.item),) * length)
        other = JsonObject() if issubclass(member.python, dict) else JsonArray()
        return _SCALARS.get(member.python, other)

    return join(*map(of_member, members(type_)))


def encoded(body: Body, key: Value) -> Value:
    """All of a function's keys get one type, which may still grow in this pass."""
    inference = body.module.inference
    text = json.dumps(key.type.value) if _is_constant(key.type) else None  # type: ignore[attr-defined]
    inference.learn(_OUTLINE, _outline(key.type))
    inference.learn(_CONSTANT, Const(text.encode()) if text else Bytes())
    if isinstance(only := inference.types[_CONSTANT], Const):
        return Value(only)
    type_ = Encoded(inference.types[_OUTLINE])
    if text:
        return body.keep(type_, held(body, const(text.encode())).code)
    if key.type.python is str:
        return body.call(type_, writing.quoted, key)
    return json_values.dumps(body, key)._replace(type=type_)


def _is_constant(type_: Type) -> bool:
    return isinstance(type_, Const) and type_.python in _SCALARS


def decoded(body: Body, key: Value) -> Value:
    if isinstance(key.type, Const):
        return const(json.loads(key.type.value or "null"))  # of a mapper that never emits
    parsed = json_values.value_at(body, body.call(INT, parsing.parse, key))
    return _narrowed(body, parsed, key.type.outline if isinstance(key.type, Encoded) else JSON)


def _narrowed(body: Body, value: Value, outline: Type) -> Value:
    sequences = [each for each in members(outline) if each.python in (list, tuple)]

    def of_member(member: Value) -> Value:
        match member.type, sequences:
            case JsonArray(), [Tuple(items)]:
                body.fail_if(f"{operations.held_length(body, member)} != {len(items)}")
                parts = [
                    _narrowed(body, operations.invoke(body, member, "__at__", const(n)), item)
                    for n, item in enumerate(items)
                ]
                return fixed_list(tuple_of(parts))
            case JsonArray(), [_, *_]:
                return member._replace(whole=None)
        return member._replace(whole=None) if member.type in members(outline) else body.fail()

    return dispatch(body, [value], of_member)
