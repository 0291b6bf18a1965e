"""`match`, on literals, names, sequences and the builtin classes."""

import ast
from collections.abc import Iterator
from functools import partial

from mrc.lowering import operations, variables
from mrc.lowering.body import Body
from mrc.lowering.code import Value
from mrc.lowering.comparisons import compare, identical
from mrc.lowering.conditions import and_or, branch, test
from mrc.lowering.convert import const
from mrc.lowering.expressions import item, plain
from mrc.lowering.flow import Arm, dispatch
from mrc.lowering.names import assigned
from mrc.lowering.refusal import Refusal
from mrc.lowering.registry import syntax
from mrc.lowering.types import Object, Tuple
from mrc.lowering.walk import evaluate, execute

_MATCH_THEMSELVES = (bool, int, float, str, bytes, tuple, list, set, frozenset, dict)
_NONE = const(None)


@syntax(ast.Match)
def _match(body: Body, node: ast.Match) -> None:
    subject = body.frozen(plain(body, evaluate(body, node.subject)))

    def from_case(position: int) -> None:
        if position == len(node.cases):
            return
        case = node.cases[position]

        def guarded() -> Value:
            _bind(body, case.pattern, subject)
            return test(body, case.guard) if case.guard else const(True)

        def chosen() -> None:
            if not case.guard:
                guarded()
            execute(body, case.body)

        passed = _matches(body, case.pattern, subject)
        passed = and_or(body, True, passed, guarded) if case.guard else passed
        live = body.origin.liveness.after[node]
        branch(body, passed, chosen, partial(from_case, position + 1), None, live)

    from_case(0)


def _joined(body: Body, needs_all: bool, tests: list[Arm]) -> Value:
    if not tests:
        return const(needs_all)
    rest = partial(_joined, body, needs_all, tests[1:])
    return and_or(body, needs_all, tests[0]() or _NONE, rest)


def _matches(body: Body, pattern: ast.pattern, value: Value) -> Value:
    match pattern:
        case ast.MatchValue(node):
            return compare(body, "==", value, evaluate(body, node))
        case ast.MatchSingleton(constant):
            return identical(body, value, const(constant))
        case ast.MatchAs(inner):
            return _matches(body, inner, value) if inner else const(True)
        case ast.MatchOr(options) if not assigned(options):
            return _joined(body, False, [partial(_matches, body, p, value) for p in options])
        case ast.MatchClass(name, inner, []) if len(inner) <= 1:
            kind = evaluate(body, name)
            if isinstance(kind.type, Object) and kind.type.value in _MATCH_THEMSELVES:
                tests: list[Arm] = [partial(operations.builtin, body, isinstance, value, kind)]
                tests += [partial(_matches, body, each, value) for each in inner]
                return _joined(body, True, tests)
        case ast.MatchSequence(inner):
            return dispatch(body, [value], partial(_matches_items, body, inner))
    raise Refusal("M101", "this pattern is not compiled")


def _places(patterns: list[ast.pattern]) -> Iterator[tuple[ast.pattern, int]]:
    """Each pattern's index, which is from the end after a star."""
    offset = 0
    for position, pattern in enumerate(patterns):
        yield pattern, position + offset
        offset = -len(patterns) if isinstance(pattern, ast.MatchStar) else offset


def _matches_items(body: Body, patterns: list[ast.pattern], value: Value) -> Value:
    if value.type.python in (type(None), *_MATCH_THEMSELVES[:5], set, frozenset, dict):
        return const(False)
    if value.type.python not in (tuple, list, range) and not isinstance(value.type, Tuple):
        raise Refusal("M103", f"matching a {value.type} as a sequence is not compiled")
    fixed = [(p, n) for p, n in _places(patterns) if not isinstance(p, ast.MatchStar)]
    symbol = "==" if len(fixed) == len(patterns) else ">="

    def at(pattern: ast.pattern, index: int) -> Value:
        return _matches(body, pattern, item(body, value, const(index)))

    length = operations.invoke(body, value, "__len__")
    tests: list[Arm] = [partial(compare, body, symbol, length, const(len(fixed)))]
    return _joined(body, True, tests + [partial(at, *each) for each in fixed])


def _bind(body: Body, pattern: ast.pattern, value: Value) -> None:
    match pattern:
        case ast.MatchAs(inner, name):
            if inner:
                _bind(body, inner, value)
            if name:
                variables.assign(body, name, value)
        case ast.MatchClass(_, [inner]):
            _bind(body, inner, value)
        case ast.MatchSequence(patterns):
            for position, (each, index) in enumerate(_places(patterns)):
                if isinstance(each, ast.MatchStar) and each.name:
                    ends = const(index), const(position + 1 - len(patterns) or None), _NONE
                    middle = operations.invoke(body, value, "__getslice__", *ends)
                    variables.assign(body, each.name, operations.builtin(body, list, middle))
                elif assigned([each]):
                    _bind(body, each, item(body, value, const(index)))
