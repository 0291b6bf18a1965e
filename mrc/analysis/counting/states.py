"""The counter's view of one point in a function, and how two paths to it merge."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from mrc.analysis.counting.algebra import ONE, ZERO, Poly, unknown
from mrc.analysis.counting.formulas import blurred, choice, decision, is_unknown
from mrc.analysis.counting.values import Sized, Value
from mrc.diagnostics import Diagnostic

LARGEST_FORMULA = 400  # in atoms
RESULT = "result"  # the variable for the value of a call or of a conditional expression


class OverBudget(Exception):
    pass


@dataclass(slots=True)
class State:
    count: Poly = ZERO
    values: dict[object, Value] = field(default_factory=dict)  # by variable
    decided: dict[Poly, bool] = field(default_factory=dict)  # tests that hold on every path here
    reachable: bool = True

    def copy(self) -> "State":
        return State(self.count, dict(self.values), dict(self.decided), self.reachable)

    def given(self, test: Poly) -> "State":
        """A copy for the paths on which `test` holds."""
        state = self.copy()
        if test.constant is not None:
            state.reachable &= test == ONE
        else:
            asked, outcome = decision(test)
            state.reachable &= state.decided.setdefault(asked, outcome) == outcome
        return state

    def forget(self, variables: Iterable[object]) -> None:
        for variable in variables:
            self.values.pop(variable, None)


class Way(Enum):
    RETURN = auto()
    BREAK = auto()
    CONTINUE = auto()
    RAISE = auto()
    FINISH = auto()  # a `while` whose test fails


class Exit(NamedTuple):
    way: Way
    state: State


def merged(states: Iterable[State], reason: Diagnostic) -> State:
    """One state for all. Later paths differ in later tests, so they merge first."""
    result = State(reachable=False)
    for state in reversed([state for state in states if state.reachable]):
        result = _merge(state, result, reason) if result.reachable else state.copy()
    return result


def _merge(a: State, b: State, reason: Diagnostic) -> State:
    differing = (
        test for test, outcome in a.decided.items() if b.decided.get(test, outcome) != outcome
    )
    test = min(differing, key=lambda test: bool(test.unknowns), default=None)
    if test is None:
        test = unknown(ZERO, ONE, reason)
    elif not a.decided[test]:
        a, b = b, a
    count = choice(test, a.count, b.count)
    if (
        count.size > LARGEST_FORMULA
        and (count := blurred(count, is_unknown)).size > LARGEST_FORMULA
    ):
        raise OverBudget
    return State(
        count,
        {name: _either(test, value, b.values.get(name)) for name, value in a.values.items()},
        {test: outcome for test, outcome in a.decided.items() if b.decided.get(test) == outcome},
    )


def _either(test: Poly, a: Value, b: Value) -> Value:
    if a is b:
        return a
    if isinstance(a, Poly) and isinstance(b, Poly) and a.size + b.size < LARGEST_FORMULA // 8:
        return choice(test, a, b)
    if isinstance(a, Sized) and isinstance(b, Sized) and a.lazy == b.lazy:
        length = _either(test, a.length, b.length)
        sure, indexed = a.sure and b.sure, a.indexed and b.indexed
        if isinstance(length, Poly):
            return Sized(length, lazy=a.lazy, sure=sure, indexed=indexed)
    return None
