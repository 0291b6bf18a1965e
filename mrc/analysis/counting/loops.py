"""A loop as a whole, from one symbolic iteration."""

from collections.abc import Callable, Iterable
from functools import reduce

from mrc.analysis.counting.algebra import ONE, ZERO, Atom, Poly, blame, of, reason_for, unknown
from mrc.analysis.counting.formulas import (
    at_least,
    bound,
    maximum,
    minimum,
    quotient,
    substitute,
    summation,
)
from mrc.analysis.counting.proofs import never_negative
from mrc.analysis.counting.states import LARGEST_FORMULA, RESULT, Exit, OverBudget, State
from mrc.analysis.counting.values import Sized
from mrc.diagnostics import Diagnostic

Iteration = Callable[[State, Poly], tuple[State, list[Exit]]]


class Summary:
    """`iteration` takes a state and an index, and gives the state that goes on and the exits.

    `over` is None for a loop that only its exits end. The loop assigns the variables `changed`,
    of which those in `strides` move by the same amount every time.
    """

    def __init__(
        self,
        before: State,
        over: Sized | None,
        changed: Iterable[object],
        strides: dict[object, Poly],
        iteration: Iteration,
        reason: Diagnostic,
    ) -> None:
        self.before, self.over, self.strides, self.reason = before, over, strides, reason
        self.changed = {*changed, RESULT}
        last = (over.last or over.length - 1) if over else None
        self.variable = Atom("index", low=ZERO, high=last)
        self.index = of(self.variable)
        start = self._after(self.index)
        start.count = ZERO
        self.going, self.leaving = iteration(start, self.index)
        self.limits = {
            test: limit
            for test, outcome in self.going.decided.items()
            if (limit := self._limit(test, outcome)) is not None
        }
        ends = [*self.limits.values(), *([over.length] if over else [])]
        self.most = reduce(minimum, ends) if ends else None
        if not self.going.reachable:
            self.most, self.going.count = ZERO, ZERO
        if self.most:
            blame(self.most, reason)

    def finished(self) -> State:
        """The state when the items have run out."""
        if self.over is None or self.most is None:
            return State(reachable=False)
        state = self._after(self.most)
        state.count += self._count(self.most)
        return state.given(at_least(self.most, self.over.length))

    def exits(self) -> list[Exit]:
        anywhere: dict[bool, Poly] = {}
        found = []
        for way, inside in self.leaving:
            outcomes = [inside.decided.get(t, None) == self.going.decided[t] for t in self.limits]
            stops = any(inside.decided.get(t) == (not self.going.decided[t]) for t in self.limits)
            if self.most and (stops or not self.going.reachable):
                finished = self.most
            else:
                early = all(outcomes)
                if early not in anywhere:
                    latest = self.most and self.most - 1 if early else self.most
                    anywhere[early] = unknown(ZERO, latest, self.reason)
                finished = anywhere[early]
            state = self._left(inside, finished)
            if self.over and finished is self.most:
                state = state.given(ONE - at_least(finished, self.over.length))
            found.append(Exit(way, state))
        return found

    def _is_local(self, atom: Atom) -> bool:
        return atom.serial > self.variable.serial

    def _is_invariant(self, value: Poly) -> bool:
        return all(atom.serial < self.variable.serial for atom in value.free)

    def _limit(self, test: Poly, outcome: bool) -> Poly | None:
        """The first index at which `test` no longer has `outcome`, if it has at the start."""
        if not test.atom or test.atom.op not in (">=0", "==0"):
            return None
        powers = test.atom.args[0].powers_of(self.variable)
        if len(powers) != 2 or not self._is_invariant(powers[0]) or not powers[1].is_integral:
            return None
        offset, slope = powers[0], powers[1].constant or 0
        if test.atom.op == "==0":
            meets = not outcome and abs(slope) == 1 and never_negative(offset * -slope)
            return offset * -slope if meets else None
        if not outcome:
            offset, slope = -offset - 1, -slope
        return maximum(quotient(offset - slope, -slope), ZERO) if slope < 0 else None

    def _after(self, iterations: Poly) -> State:
        state = self.before.copy()
        state.forget(self.changed)
        for variable, stride in self.strides.items():
            if isinstance(first := self.before.values.get(variable), Poly):
                state.values[variable] = first + stride * iterations
        return state

    def _count(self, iterations: Poly) -> Poly:
        """The emits of the first so many iterations, all of which go on."""
        each = self.going.count
        if not any(map(self._is_local, each.free)):
            count = summation(self.index, iterations, each)
        else:
            most = bound(each, self._is_local)
            count = unknown(
                ZERO, most and summation(self.index, iterations, most), reason_for(each)
            )
        if count.size > LARGEST_FORMULA:
            raise OverBudget
        return count

    def _left(self, inside: State, finished: Poly) -> State:
        state = self.before.copy()
        last = inside.count
        if any(map(self._is_local, last.free)):
            most = bound(last, self._is_local)
            last = unknown(
                ZERO, most and substitute(most, self.variable, finished), reason_for(last)
            )
        last = substitute(last, self.variable, finished)
        state.count += self._count(finished) + last
        state.decided |= {t: o for t, o in inside.decided.items() if self._is_invariant(t)}
        for variable in self.changed:
            value = inside.values.get(variable)
            known = isinstance(value, Poly) and not any(map(self._is_local, value.free))
            state.values[variable] = substitute(value, self.variable, finished) if known else None  # type: ignore[arg-type]
        return state
