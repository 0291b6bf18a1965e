"""What a method is given, and what becomes of the pairs that it yields."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from json import dumps
from typing import Any

from mrc.lowering import emits, operations
from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.convert import const, tuple_of
from mrc.lowering.expressions import unpack
from mrc.lowering.flow import dispatch, fork
from mrc.lowering.library import iterators, json_values
from mrc.lowering.library.sequences import indexable
from mrc.lowering.mrjob import keys, task_calls  # noqa: F401
from mrc.lowering.mrjob.freezing import frozen, thawed
from mrc.lowering.names import parameters_of, read_names
from mrc.lowering.origin import origin_of
from mrc.lowering.refusal import Refusal
from mrc.lowering.registry import method
from mrc.lowering.types import INT, NONE, Text, Tuple, Type, members
from mrc_runtime.formats.shapes import Shape
from mrc_runtime.kernels.json import parsing
from mrc_runtime.kernels.readers import protocol
from mrc_runtime.mrjob import phases, wires
from mrc_runtime.mrjob.phases import Phase
from mrc_runtime.program.derived import Adapted

_NONE = const(None)


def read_line(body: Body, shape: Shape, found: Value) -> list[Value]:
    """The key and the value that the input protocol gives."""
    body.module.reads_protocol = True
    if shape.protocol == wires.OTHER:
        raise Refusal("M104", "only the JSON and text input protocols are compiled")
    line = body.call(Text(1), protocol.value, "SHAPE", found)
    parts = [_NONE, line]
    if shape.protocol in (wires.JSON, wires.TEXT):
        key, tab, rest = unpack(body, operations.invoke(body, line, "partition", const("\t")), 3)
        has_tab = f"{tab.code}.size != 0"
        without = (lambda: _NONE) if shape.protocol == wires.TEXT else body.fail
        parts = [key, fork(body, [(has_tab, lambda: rest), ("", without)])]
    if shape.protocol in (wires.TEXT, wires.TEXT_VALUE):
        return parts
    return [
        json_values.value_at(body, body.call(INT, parsing.parse, part)) if part != _NONE else part
        for part in parts
    ]


@dataclass(frozen=True)
class Thawing(Type):
    """A key's values, each thawed as it is read. It is held as they are."""

    values: Type


def _held(values: Value) -> Value:
    assert isinstance(values.type, Thawing)
    return values._replace(type=values.type.values)


indexable(Thawing)
method(Thawing, "__len__")(lambda body, values: operations.invoke(body, _held(values), "__len__"))


@method(Thawing, "__at__")
def _at(body: Body, values: Value, position: Value) -> Value:
    return thawed(body, operations.invoke(body, _held(values), "__at__", position))


def _by_encoding(values: Any) -> list[Any]:
    return sorted(values, key=dumps)


def enter(body: Body, adapted: Adapted, arguments: Sequence[Value]) -> list[Value]:
    """The method's own arguments. From here on, yields go to the phase's sink."""
    phase: Phase = adapted.adapter
    sink_is_known = phase.sink.kind != wires.OTHER and phase.gives == phases.LINE
    reads_known = phase.takes == phases.RECORD or phase.source.kind == wires.JSON
    if not reads_known or not (sink_is_known or phase.sink.kind == wires.JSON):
        raise Refusal("M104", "only JSON is compiled between tasks, and JSON or text for output")
    body.module.on_yield = partial(_give, phase)
    key, *rest = arguments
    if phase.takes == phases.RECORD:
        return [key, *rest]
    if phase.takes == phases.PAIR:
        with body.apart("key"):
            key = thawed(body, key)
        return [key, thawed(body, rest[0])]
    if phase.takes == phases.TERM:
        return _for_terms(body, adapted, key, rest[0])
    if phase.takes == phases.TOTALS:
        return [keys.decoded(body, key), *rest]
    values = rest[0]._replace(type=Thawing(rest[0].type))
    if phase.sorts_values:
        values = operations.model(body, _by_encoding, values)
    return [keys.decoded(body, key), operations.invoke(body, iterators.walk(values), "__cursor__")]


def _for_terms(body: Body, adapted: Adapted, key: Value, value: Value) -> list[Value]:
    origin = origin_of(adapted.func)  # type: ignore[arg-type]
    if parameters_of(origin.node)[0] in read_names(origin.statements):
        raise Refusal("M103", "the terms need the key, which is parsed only once for each group")
    return [_NONE, thawed(body, value)]


def _give(phase: Phase, body: Body, pair: Value) -> None:
    def of_member(pair: Value) -> Value:
        # A pair of the wrong length fails outside the method, where none of its handlers is.
        if pair.type.python not in (tuple, list):
            raise Refusal("M103", f"a {pair.type} is yielded for a key and a value")
        if isinstance(pair.type, Tuple) and len(pair.type.items) != 2:
            body.fail()
        if not isinstance(pair.type, Tuple):
            body.fail_if(f"{operations.held_length(body, pair)} != 2")
        key, value = unpack(body, pair, 2)
        _GIVE[phase.gives](body, phase.sink.kind, key, value)
        return _NONE

    dispatch(body, [pair], of_member)


def _give_pair(body: Body, kind: str, key: Value, value: Value) -> None:
    with body.apart("pair"):
        key, value = unpack(body, frozen(body, tuple_of([key, value])), 2)
    emits.emit(body, key, value)


def _give_keyed(body: Body, kind: str, key: Value, value: Value) -> None:
    (key, of_all), inference = keys.encoded(body, key), body.module.inference
    if inference.key != of_all:
        inference.key = of_all
        inference.grew.append(of_all)
    with body.apart("value"):
        value = frozen(body, value)
    emits.emit(body, key, value)


def _give_line(body: Body, kind: str, key: Value, value: Value) -> None:
    has_key = kind in (wires.JSON, wires.TEXT)

    def column(part: Value) -> Value:
        if kind in (wires.JSON, wires.JSON_VALUE):
            return json_values.dumps(body, part)
        return dispatch(body, [part], text)

    def text(part: Value) -> Value:
        if part.type.python is not str and not (has_key and members(part.type) == (NONE,)):
            raise Refusal("M103", f"a {part.type} is written by a text protocol")
        return part._replace(whole=None)

    emits.emit(body, column(key) if has_key else _NONE, column(value))


_GIVE = {phases.PAIR: _give_pair, phases.KEYED: _give_keyed, phases.LINE: _give_line}
