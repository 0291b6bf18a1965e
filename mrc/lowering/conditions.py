"""Tests, and what passing or failing one says about the variables in it."""

import ast
from collections.abc import Collection
from functools import partial

from mrc.lowering import operations
from mrc.lowering.body import Body
from mrc.lowering.code import Block, Value
from mrc.lowering.convert import const, narrow
from mrc.lowering.flow import Arm, dispatch, fork
from mrc.lowering.registry import method_of, syntax
from mrc.lowering.types import BOOL, NONE, Const, Int, Object, Union, members
from mrc.lowering.variables import without
from mrc.lowering.walk import evaluate

_NEGATED: dict[type, type] = {
    ast.Lt: ast.GtE,
    ast.LtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.Is: ast.IsNot,
}
_NEGATED |= {negated: op for op, negated in _NEGATED.items()}
_MIRRORED: dict[type, type] = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}


def truth(body: Body, value: Value) -> Value:
    """`bool(value)`: a constant, or of type `BOOL`."""

    def of_member(value: Value) -> Value:
        if isinstance(value.type, Const):
            return const(bool(value.type.value))
        if isinstance(value.type, Object) and not any(
            hasattr(value.type.python, name) for name in ("__bool__", "__len__")
        ):
            return const(True)
        if method_of(value.type, "__bool__"):
            return operations.invoke(body, value, "__bool__")
        return truth(body, operations.invoke(body, value, "__len__"))

    return dispatch(body, [value], of_member)


def negate(passed: Value) -> Value:
    if isinstance(passed.type, Const):
        return const(not passed.type.value)
    return Value(BOOL, f"(not {passed.code})")


def test(body: Body, node: ast.expr) -> Value:
    if isinstance(node, ast.BoolOp):
        return _all_or_any(body, isinstance(node.op, ast.And), node.values)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return negate(test(body, node.operand))
    return truth(body, evaluate(body, node))


def _all_or_any(body: Body, needs_all: bool, nodes: list[ast.expr]) -> Value:
    first = test(body, nodes[0])
    if len(nodes) == 1:
        return first
    return and_or(
        body, needs_all, first, partial(_all_or_any, body, needs_all, nodes[1:]), nodes[0]
    )


def and_or(
    body: Body, needs_all: bool, first: Value, rest: Arm, node: ast.expr | None = None
) -> Value:
    """`first and rest()` or `first or rest()`, on truths. It stays one expression if it can."""
    stop = partial(const, not needs_all)
    if isinstance(first.type, Const):
        return (rest() or stop()) if first.type.value == needs_all else first
    before, bindings, results = dict(body.variables), body.bindings, []

    def go_on() -> Value | None:
        results.append((rest(), not any(Block("", body.lines.lines).render())))
        return results[0][0]

    with body.inside(body.lines.add()) as attempt:
        result = _go_on_if(body, needs_all, first, go_on, stop, node)
    if results and results[0][1] and (second := results[0][0]) and bindings == body.bindings:
        attempt.lines.clear()
        body.variables = before
        if isinstance(second.type, Const):
            return first if second.type.value == needs_all else second
        return Value(BOOL, f"({first.code} {'and' if needs_all else 'or'} {second.code})")
    return result


def _go_on_if(
    body: Body, outcome: bool, passed: Value, go_on: Arm, stop: Arm, node: ast.expr | None
) -> Value:
    return branch(body, passed, go_on if outcome else stop, stop if outcome else go_on, node)


def branch(
    body: Body,
    passed: Value,
    then: Arm,
    otherwise: Arm,
    node: ast.expr | None = None,
    live: Collection[str] | None = None,
) -> Value:
    """Lower the arm that a truth picks. `node` is the test, from which the arms learn."""
    if isinstance(passed.type, Const):
        return (then if passed.type.value else otherwise)() or const(None)

    def arm(outcome: bool) -> Value | None:
        if node and not any(
            isinstance(each, ast.NamedExpr) and each is not node for each in ast.walk(node)
        ):
            assume(body, node, outcome)
        return then() if outcome else otherwise()

    return fork(body, [(passed.code, partial(arm, True)), ("", partial(arm, False))], live)


def assume(body: Body, node: ast.expr, outcome: bool) -> None:
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            assume(body, operand, not outcome)
        case ast.BoolOp(joiner, operands) if isinstance(joiner, ast.And) == outcome:
            for operand in operands:
                assume(body, operand, outcome)
        case ast.Name(name) | ast.NamedExpr(ast.Name(name)) if outcome:
            _assume_none(body, name, False)
        case ast.Compare(left, ops, rights) if outcome or len(ops) == 1:
            for a, op, b in zip([left, *rights], ops, rights):
                relation = type(op) if outcome else _NEGATED.get(type(op), object)
                _assume_relation(body, a, relation, b)
                _assume_relation(body, b, _MIRRORED.get(relation, relation), a)


def _assume_none(body: Body, name: str, is_none: bool) -> None:
    value = body.variables.get(name)
    if value and isinstance(value.type, Union) and NONE in members(value.type):
        body.variables[name] = narrow(value, NONE) if is_none else without(body, name, NONE)


def _assume_relation(body: Body, subject: ast.expr, relation: type, other: ast.expr) -> None:
    if not isinstance(subject, ast.Name) or subject.id not in body.variables:
        return
    if isinstance(other, ast.Constant) and other.value is None and relation in (ast.Is, ast.IsNot):
        return _assume_none(body, subject.id, relation is ast.Is)
    value, bound = body.variables[subject.id], _integer_in(body, other)
    if not (isinstance(value.type, Int) and bound):
        return
    low, high = value.type.low, value.type.high
    if relation in (ast.Gt, ast.GtE, ast.Eq):
        low = max(low, bound.low + (relation is ast.Gt))
    if relation in (ast.Lt, ast.LtE, ast.Eq):
        high = min(high, bound.high - (relation is ast.Lt))
    if low <= high:
        body.variables[subject.id] = value._replace(type=Int(low, high))


def _integer_in(body: Body, node: ast.expr) -> Int | None:
    """The range of a literal or a name, found without writing any code."""
    function, type_ = body.origin.function, None
    match node:
        case ast.Name(name) if name in body.variables:
            type_ = body.variables[name].type
        case ast.Name(name) if name not in (*body.origin.locals, *function.__code__.co_freevars):
            number = function.__globals__.get(name)
            type_ = Const(number) if type(number) is int else None
        case ast.Constant(int(number)):
            type_ = Const(number)
    if isinstance(type_, Const) and type_.python is int and abs(type_.value) < 1 << 62:
        return Int(type_.value, type_.value)
    return type_ if isinstance(type_, Int) else None


@syntax(ast.IfExp)
def _conditional(body: Body, node: ast.IfExp) -> Value:
    def arm(each: ast.expr) -> Arm:
        return lambda: (
            evaluate(body, each) if isinstance(passed.type, Const) else _solid(body, each)
        )

    passed = test(body, node.test)
    return branch(body, passed, arm(node.body), arm(node.orelse), node.test)


def _solid(body: Body, node: ast.expr) -> Value:
    return operations.solid(body, evaluate(body, node))


@syntax(ast.BoolOp)
def _boolean(body: Body, node: ast.BoolOp) -> Value:
    needs_all = isinstance(node.op, ast.And)

    def from_operand(position: int) -> Value:
        operand = node.values[position]
        value = _solid(body, operand)
        if position == len(node.values) - 1:
            return value
        rest = partial(from_operand, position + 1)

        def stop() -> Value:
            if needs_all or NONE not in members(value.type) or value.type == NONE:
                return value
            return dispatch(body, [value], lambda m: body.fail() if m.type == NONE else m)

        return _go_on_if(body, needs_all, truth(body, value), rest, stop, operand)

    return from_operand(0)
