"""Expressions of the kernel language. Whatever involves only constants is folded by CPython."""

import ast
import builtins
from array import array
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

from mrc_runtime.jit import calls, operators
from mrc_runtime.jit.frame import Frame, Unreachable
from mrc_runtime.jit.intrinsics import load_number
from mrc_runtime.jit.language import Context, KernelError
from mrc_runtime.jit.values import (
    PTR,
    Kind,
    Record,
    Reference,
    Scalar,
    Value,
    convert,
    dynamic,
    integer,
    member_of,
    members_of,
    record,
    static,
)

_ARRAY_CODES = {"f": "f", "d": "f", **dict.fromkeys("bhilq", "i"), **dict.fromkeys("BHILQ", "u")}


class Call(NamedTuple):
    function: Any
    arguments: list[Value]
    keywords: dict[str, Value]


def evaluate(frame: Frame, node: ast.expr) -> Value:
    builder = frame.builder
    match node:
        case ast.Constant(constant):
            return static(constant)
        case ast.Name(name):
            return _name(frame, name)
        case ast.Tuple(items):
            values = _spread(frame, items)
            if values and all(dynamic(value).is_static for value in values):
                return static(tuple(value.constant for value in values))
            return record(builder, tuple, values)
        case ast.BinOp(left, op, right):
            a, b = evaluate(frame, left), evaluate(frame, right)
            return operators.binary(builder, type(op), a, b)
        case ast.UnaryOp(op, operand):
            return operators.unary(builder, type(op), evaluate(frame, operand))
        case ast.BoolOp(op, operands):
            tests: list[Callable[[], Value]] = [partial(test, frame, each) for each in operands]
            return _short_circuit(frame, isinstance(op, ast.Or), tests)
        case ast.Compare():
            return _chain(frame, node)
        case ast.IfExp(condition, then, otherwise):
            arms = partial(evaluate, frame, then), partial(evaluate, frame, otherwise)
            return _choose(frame, test(frame, condition), *arms)
        case ast.Attribute(owner, name):
            return attribute(frame, evaluate(frame, owner), name)
        case ast.Subscript(owner, ast.Slice(lower, upper, None)):
            ends: list[Any] = [end and evaluate(frame, end).constant for end in (lower, upper)]
            whole = evaluate(frame, owner)
            if whole.is_static:
                return static(whole.constant[slice(*ends)])
            return record(builder, tuple, members_of(builder, whole)[slice(*ends)])
        case ast.Subscript(owner, position):
            return item(frame, evaluate(frame, owner), evaluate(frame, position))
        case ast.Call():
            return calls.call(frame, *prepare_call(frame, node))
    raise KernelError(f"{type(node).__name__} is not in the kernel language")


def test(frame: Frame, node: ast.expr) -> Value:
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn)):
        with suppress(ValueError):  # `byte in (9, 32)` needs its numbers as constants
            items = static(ast.literal_eval(node.comparators[0]))
            left = evaluate(frame, node.left)
            return operators.compare(frame.builder, type(node.ops[0]), left, items)
    return operators.truth(frame.builder, evaluate(frame, node))


def prepare_call(frame: Frame, node: ast.Call) -> Call:
    arguments: list[Value] = []
    if isinstance(node.func, ast.Attribute):
        owner = evaluate(frame, node.func.value)
        if isinstance(owner.kind, (Record, Reference)) and isinstance(
            method := getattr(owner.kind.python, node.func.attr, None), FunctionType
        ):
            function, arguments = method, [owner]
        else:
            function = attribute(frame, owner, node.func.attr).constant
    else:
        function = evaluate(frame, node.func).constant
    arguments += _spread(frame, node.args)
    return Call(function, arguments, {str(k.arg): evaluate(frame, k.value) for k in node.keywords})


def _spread(frame: Frame, nodes: list[ast.expr]) -> list[Value]:
    values: list[Value] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values += members_of(frame.builder, evaluate(frame, node.value))
        else:
            values.append(evaluate(frame, node))
    return values


def _name(frame: Frame, name: str) -> Value:
    if name in frame.scope.variables:
        return frame.read(name)
    function = frame.scope.function
    if name in function.__code__.co_varnames:
        raise KernelError(f"{name!r} is read before it is assigned")
    if name in function.__code__.co_freevars and function.__closure__:
        found = function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
    elif name in function.__globals__ or hasattr(builtins, name):
        found = function.__globals__.get(name, getattr(builtins, name, None))
    else:
        raise KernelError(f"{name!r} is not defined")
    if isinstance(found, Context):
        return Value(Reference(found.struct), frame.context)
    return static(found)


def attribute(frame: Frame, owner: Value, name: str) -> Value:
    if owner.is_static:
        return static(getattr(owner.constant, name))
    if isinstance(owner.kind, Reference) and name == "address":
        return Value(PTR, owner.llvm)
    if isinstance(owner.kind, Reference) and name in owner.kind.python.kinds:
        kind, address, region = field_of(frame, owner, name)
        return Value(kind, frame.unit.tag(frame.builder.load(address, typ=kind.llvm), region))
    if isinstance(owner.kind, Record) and name in (
        names := getattr(owner.kind.python, "_fields", ())
    ):
        return member_of(frame.builder, owner, names.index(name))
    if isinstance(owner.kind, (Record, Reference)) and hasattr(owner.kind.python, name):
        found = getattr(owner.kind.python, name)
        if isinstance(found, property):
            return calls.call(frame, found.fget, [owner], {})
        return static(found)
    raise KernelError(f"{owner.kind} has no attribute {name!r}")


def field_of(frame: Frame, owner: Value, name: str) -> tuple[Kind, Any, str]:
    """A struct field's kind, address and alias region."""
    if not isinstance(owner.kind, Reference) or name not in owner.kind.python.kinds:
        raise KernelError(f"{owner.kind} has no field {name!r}")
    kinds = owner.kind.python.kinds
    address = operators.offset(frame.builder, owner.llvm, integer(8 * list(kinds).index(name)))
    # Other structs may lie in memory that is reused as plain bytes; the context never does.
    return Scalar(kinds[name]), address, "context" if owner.llvm is frame.context else "memory"


def item(frame: Frame, owner: Value, position: Value) -> Value:
    if owner.is_static and position.is_static:
        return static(owner.constant[position.constant])
    if isinstance(owner.kind, Record):
        return member_of(frame.builder, owner, position.constant)
    index = operators.as_int(frame.builder, position)
    if owner.is_static:
        table = owner.constant
        if isinstance(table, bytes):
            table = array("B", table)
        elif not isinstance(table, array):
            floats = isinstance(table[0], float)
            table = array("d", table) if floats else array("Q", (n % (1 << 64) for n in table))
        start = frame.unit.constant_bytes(table.tobytes())
        distance = frame.builder.mul(index, integer(table.itemsize))
        code = f"{_ARRAY_CODES[table.typecode]}{table.itemsize}"
        return load_number(frame, operators.offset(frame.builder, start, distance), code)
    start = convert(frame.builder, owner, PTR).llvm
    return load_number(frame, operators.offset(frame.builder, start, index), "u1")


def _chain(frame: Frame, node: ast.Compare) -> Value:
    operands = [evaluate(frame, node.left)]

    def link(op: ast.cmpop, right: ast.expr) -> Value:
        operands.append(evaluate(frame, right))
        return operators.compare(frame.builder, type(op), *operands[-2:])

    links: list[Callable[[], Value]] = [partial(link, *p) for p in zip(node.ops, node.comparators)]
    return _short_circuit(frame, False, links)


def _short_circuit(frame: Frame, stop_at: bool, tests: list[Callable[[], Value]]) -> Value:
    first = tests[0]()
    if len(tests) == 1:
        return first
    rest, stopped = partial(_short_circuit, frame, stop_at, tests[1:]), partial(static, stop_at)
    return _choose(frame, first, stopped, rest) if stop_at else _choose(frame, first, rest, stopped)


def _choose(
    frame: Frame, condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]
) -> Value:
    if condition.is_static:
        return then() if condition.constant else otherwise()
    blocks, joined = (frame.block("then"), frame.block("else")), frame.block("chosen")
    frame.fork(condition, *blocks)
    arrivals: list[tuple[Value, Any]] = []
    for block, arm in zip(blocks, (then, otherwise)):
        frame.enter(block)
        with suppress(Unreachable):
            value = dynamic(arm())
            value = convert(frame.builder, value, arrivals[0][0].kind) if arrivals else value
            arrivals.append((value, frame.builder.block))
            frame.jump(joined)
    if not frame.enter(joined):
        raise Unreachable
    chosen = frame.builder.phi(arrivals[0][0].kind.llvm)
    for value, block in arrivals:
        chosen.add_incoming(value.llvm, block)
    return Value(arrivals[0][0].kind, chosen)
