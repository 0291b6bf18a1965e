"""The counter's view of one point in a function, and how two paths to it merge."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from mrc.analysis.counting.algebra import ONE, ZERO, Atom, Poly, of, unknown
from mrc.analysis.counting.formulas import blurred, choice, decision, is_unknown
from mrc.analysis.counting.values import Sized, Value
from mrc.diagnostics import Diagnostic

LARGEST_FORMULA = 400  # in atoms
LARGEST_CONDITION = 40
MOST_UNKNOWNS = 12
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
    test, reverse = _separating(a, b), _separating(b, a)
    if reverse and (test is None or (test.unknowns and not reverse.unknowns)):
        test, a, b = reverse, b, a
    test = test or unknown(ZERO, ONE, reason)
    count = choice(test, a.count, b.count)
    if count.size > LARGEST_FORMULA or len(count.unknowns) > MOST_UNKNOWNS:
        count = blurred(count, is_unknown)
    if count.size > LARGEST_FORMULA:
        raise OverBudget
    values = {name: _either(test, value, b.values.get(name)) for name, value in a.values.items()}
    decided = {t: outcome for t, outcome in a.decided.items() if b.decided.get(t) == outcome}
    if not test.unknowns:  # remember what else either side had decided, for a later merge
        asked = decision(test)[0]
        then, otherwise = (_all_of(side, {*decided, asked}) for side in (a, b))
        if (then, otherwise) != (ONE, ONE) and then.size + otherwise.size < LARGEST_CONDITION:
            decided[of(Atom("if", test, then, otherwise))] = True
    return State(count, values, decided)


def _all_of(state: State, apart_from: Container[Poly]) -> Poly:
    """One test for all that `state` has decided without looking at the data."""
    found = ONE
    for test, outcome in reversed(state.decided.items()):
        if test not in apart_from and not test.unknowns:
            holds = test if outcome else ONE - test
            found = holds if found == ONE else of(Atom("if", holds, found, ZERO))
    return found


def _separating(a: State, b: State) -> Poly | None:
    """A test that holds on the paths of `a`, and on none of `b`'s."""
    differing = [t for t, outcome in a.decided.items() if b.decided.get(t, outcome) != outcome]
    if known := [test for test in differing if not test.unknowns]:
        differing = known
    else:
        for test, outcome in b.decided.items():
            if not test.unknowns and _outcome(test, a.decided) == (not outcome):
                return _all_of(a, {t for t, o in b.decided.items() if a.decided.get(t) == o})
    return (differing[0] if a.decided[differing[0]] else ONE - differing[0]) if differing else None


def _outcome(test: Poly, decided: dict[Poly, bool]) -> bool | None:
    if test.constant is not None:
        return test == ONE if test in (ZERO, ONE) else None
    asked, positive = decision(test)
    found = decided.get(asked)
    if found is None and asked.atom and asked.atom.op == "if":
        first, then, otherwise = (_outcome(part, decided) for part in asked.atom.args)
        found = then if first or then == otherwise else otherwise if first is False else None
    return None if found is None else found == positive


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
