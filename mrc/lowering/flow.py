"""Branches in generated code, and what variables hold where they meet again."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial

from mrc.lowering.body import Body, End
from mrc.lowering.code import Value, bare
from mrc.lowering.convert import is_member, narrow
from mrc.lowering.lattice import join
from mrc.lowering.refusal import Dead, Refusal
from mrc.lowering.types import NONE, UNBOUND, Union

Arm = Callable[[], Value | None]
_UNBOUND = Value(UNBOUND)


def fork(body: Body, arms: Sequence[tuple[str, Arm]], live: Collection[str] | None = None) -> Value:
    """Write `if`/`elif`/`else`, the last arm being the `else`, and return what the arms return."""
    before, ends = body.variables, []
    with body.repeated():
        for position, (condition, arm) in enumerate(arms):
            keyword = "elif" if position else "if"
            header = "else" if position == len(arms) - 1 else f"{keyword} {bare(condition)}"
            body.variables = dict(before)
            with body.inside(body.lines.add(header)), suppress(Dead):
                ends.append(body.end(arm() or Value(NONE)))
    return meet(body, ends, live)


def meet(body: Body, ends: list[End], live: Collection[str] | None = None) -> Value:
    """Go on from several ends, with each live variable, and their result, in one form."""
    if not ends:
        raise Dead
    result = unite(body, body.temporary(), ends, [end.result for end in ends])
    names = dict.fromkeys(name for end in ends for name in end.variables)
    body.variables = {
        name: unite(body, name, ends, [end.variables.get(name, _UNBOUND) for end in ends])
        for name in names
        if live is None or name in live
    }
    return result


def unite(body: Body, name: str, ends: list[End], values: list[Value]) -> Value:
    if all(value == values[0] for value in values):
        return values[0]
    try:
        joined = join(*(value.type for value in values))
    except Refusal as refusal:
        refusal.reason += "" if name.startswith("$") else f", as `{name}` is here"
        raise
    for end, value in zip(ends, values):
        with body.inside(end.block):
            united = body.store(name, value, joined)
    return united


def dispatch(body: Body, values: Sequence[Value], operation: Callable[..., Value]) -> Value:
    """Apply `operation` to values, with an arm for each member of those that are unions.

    A member that the operation refuses is left to a replay, as long as another is compiled.
    """
    position = next((n for n, value in enumerate(values) if isinstance(value.type, Union)), None)
    if position is None:
        return operation(*values)
    union, refusals = values[position], []
    assert isinstance(union.type, Union)

    def arm(member: Value) -> Value:
        roll_back = body.checkpoint()
        try:
            return dispatch(body, [*values[:position], member, *values[position + 1 :]], operation)
        except Refusal as refusal:
            refusals.append(refusal)
            if len(refusals) == len(arms) or refusal.code == "M106":
                raise
            roll_back()
            body.fail()

    arms = [(is_member(union, m), partial(arm, narrow(union, m))) for m in union.type.members]
    return fork(body, arms)
