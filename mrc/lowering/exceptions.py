"""`try`, `raise` and `assert`.

Compiled code raises a builtin exception only where CPython is certain to; everything else is a
replay, which no handler catches. So the rare and awkward can always be left to CPython.
"""

import ast
from collections.abc import Callable
from contextlib import suppress

from mrc.lowering.body import Body, End
from mrc.lowering.code import Value
from mrc.lowering.conditions import branch, test
from mrc.lowering.convert import parts_of
from mrc.lowering.flow import meet
from mrc.lowering.names import assigned, read_names
from mrc.lowering.refusal import Dead, Refusal
from mrc.lowering.registry import syntax
from mrc.lowering.types import UNBOUND, Object, Tuple, Type
from mrc.lowering.walk import evaluate, execute
from mrc_runtime.jit.language import SIGNALS

_BUILTIN = [signal for signal in SIGNALS if issubclass(signal, Exception)]


@syntax(ast.Try)
def _try(body: Body, node: ast.Try) -> None:
    if node.finalbody:
        raise Refusal("M101", "`finally` is not compiled")
    inference, place, liveness = body.module.inference, body.place(), body.origin.liveness
    changed = assigned(node.body)
    # A handler may start after any assignment, so each also goes to a variable of one wide type.
    watched = sorted(changed & liveness.within[node])
    entry, roll_back = dict(body.variables), body.checkpoint()
    pins: dict[str, Value] = {}
    types: dict[str, Type] = {}

    def pin(name: str, value: Value) -> None:
        if name in watched:
            inference.learn((*place, name), value.type)
            if (
                types.setdefault(name, inference.types[*place, name])
                == inference.types[*place, name]
            ):
                pins[name] = body.store(f"{name}_in_try{node.lineno}", value, types[name])

    ends: list[End] = []
    with body.repeated():
        while True:
            types.clear()
            for name in watched:
                pin(name, entry.get(name, Value(UNBOUND)))
            body.on_assign.append(pin)
            completed = None
            with body.inside(body.lines.add("try")), suppress(Dead):
                execute(body, node.body)
                completed = body.variables
            body.on_assign.pop()
            if all(types[name] == inference.types[*place, name] for name in watched):
                break
            roll_back()
        uncaught = list(_BUILTIN)
        for handler in node.handlers:
            body.variables = {name: value for name, value in entry.items() if name not in changed}
            caught = [signal for signal in uncaught if issubclass(signal, _classes(body, handler))]
            uncaught = [signal for signal in uncaught if signal not in caught]
            if caught:
                header = f"except ({', '.join(signal.__name__ for signal in caught)},)"
                with body.inside(body.lines.add(header.replace(",)", ")"))), suppress(Dead):
                    body.variables |= {
                        name: body.store(name, v, v.type) for name, v in pins.items()
                    }
                    _handle(body, handler)
                    ends.append(body.end())
        if len(uncaught) == len(_BUILTIN):
            body.lines.add("except ()")
        with body.inside(body.lines.add("else")), suppress(Dead):
            if completed is not None:
                body.variables = completed
                execute(body, node.orelse)
                ends.append(body.end())
    meet(body, ends, liveness.after[node])


def _classes(body: Body, handler: ast.ExceptHandler) -> tuple[type, ...]:
    if handler.type is None:
        return (BaseException,)
    with body.inside(type(body.lines)()):
        try:
            named = evaluate(body, handler.type)
        except Dead:
            raise Refusal("M104", "this exception class is not defined") from None
    classes = [
        value.type for value in (parts_of(named) if isinstance(named.type, Tuple) else [named])
    ]
    found = [each.value for each in classes if isinstance(each, Object)]
    if len(found) < len(classes) or not all(
        isinstance(c, type) and issubclass(c, BaseException) for c in found
    ):
        raise Refusal("M103", "`except` names something other than exception classes")
    return tuple(found)


def _handle(body: Body, handler: ast.ExceptHandler) -> None:
    if handler.name in read_names(handler.body):
        body.fail()
    _or_replay(body, lambda: execute(body, handler.body))
    body.variables.pop(handler.name or "", None)


def _or_replay(body: Body, lower: Callable[[], object]) -> None:
    """Lower rare code or, if it is refused, have CPython run the records that get there."""
    roll_back = body.checkpoint()
    try:
        lower()
    except Refusal:
        roll_back()
        body.fail()


@syntax(ast.Raise)
def _raise(body: Body, node: ast.Raise) -> None:
    def lower() -> None:
        raised, arguments = (
            (node.exc.func, node.exc.args) if isinstance(node.exc, ast.Call) else (node.exc, [])
        )
        signal = evaluate(body, raised).type if raised else None
        # A message that takes work to make could itself fail, or do something.
        simple = all(isinstance(argument, ast.Constant) for argument in arguments)
        plain = simple and not node.cause and not getattr(node.exc, "keywords", None)
        if (
            plain
            and isinstance(signal, Object)
            and signal.value in _BUILTIN
            and signal.value is not StopIteration
        ):
            body.fail(signal.value)

    _or_replay(body, lower)
    body.fail()


@syntax(ast.Assert)
def _assert(body: Body, node: ast.Assert) -> None:
    def failed() -> None:
        body.fail(AssertionError) if node.msg is None or isinstance(
            node.msg, ast.Constant
        ) else body.fail()

    if __debug__:
        branch(body, test(body, node.test), lambda: None, failed, node.test)
