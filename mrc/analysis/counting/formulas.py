"""The operators of formulas, each simplified as it is made; sums over loops; and bounds."""

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from math import comb, prod

from mrc.analysis.counting.algebra import (
    ONE,
    ZERO,
    Atom,
    Poly,
    number,
    of,
    reason_for,
    total,
    unknown,
)
from mrc.analysis.counting.proofs import cases_of, never_falls, never_negative

MOST_TERMS_WRITTEN_OUT = 64


def maximum(a: Poly, b: Poly) -> Poly:
    return _extreme("max", a, b)


def minimum(a: Poly, b: Poly) -> Poly:
    return _extreme("min", a, b)


def _extreme(op: str, a: Poly, b: Poly) -> Poly:
    for larger, smaller in ((a, b), (b, a)):
        if never_negative(larger - smaller):
            return larger if op == "max" else smaller
    shared = _shared(a, b)
    return shared + of(
        Atom(op, *sorted((a - shared, b - shared), key=lambda p: p.key, reverse=True))
    )


def _shared(a: Poly, b: Poly) -> Poly:
    """What both have. Taking it out keeps a run of branches linear in size."""
    shared = Poly(
        {
            monomial: min(mine, theirs) if mine > 0 else max(mine, theirs)
            for monomial, mine in a.terms.items()
            if mine * (theirs := b.terms.get(monomial, 0)) > 0
        }
    )
    whole = shared.is_integral or ((a - shared).is_integral and (b - shared).is_integral)
    return shared if whole else ZERO


def quotient(a: Poly, divisor: int) -> Poly:
    if divisor < 0:
        return quotient(-a, -divisor)
    if a.constant is not None:
        return number(a.constant // divisor)
    if (exact := a * Fraction(1, divisor)).is_integral or divisor == 1:
        return exact
    return of(Atom("//", a, number(divisor)))


def remainder(a: Poly, divisor: int) -> Poly:
    if divisor < 0:
        return -remainder(-a, -divisor)
    if (whole := quotient(a, divisor)).atom is None or whole.atom.args[:1] != (a,):
        return a - whole * divisor
    return of(Atom("%", a, number(divisor)))


def at_least(a: Poly, b: Poly) -> Poly:
    if never_negative(a - b):
        return ONE
    return ZERO if never_negative(b - a - 1) else of(Atom(">=0", a - b))


def equal(a: Poly, b: Poly) -> Poly:
    if a == b:
        return ONE
    if never_negative(a - b - 1) or never_negative(b - a - 1):
        return ZERO
    return of(Atom("==0", max(a - b, b - a, key=lambda p: list(p.terms.values())[-1])))


def truth(a: Poly) -> Poly:
    if never_negative(a):
        return a if never_negative(ONE - a) else at_least(a, ONE)
    return ONE - equal(a, ZERO)


def decision(test: Poly) -> tuple[Poly, bool]:
    """A test and its negation as one test, with the outcome that `test` stands for."""
    return (ONE - test, False) if (ONE - test).atom else (test, True)


def choice(test: Poly, then: Poly, otherwise: Poly) -> Poly:
    if test.constant is not None or then == otherwise:
        return otherwise if test == ZERO else then
    test, outcome = decision(test)
    if not outcome:
        then, otherwise = otherwise, then
    shared = _shared(then, otherwise)
    return shared + of(Atom("if", test, then - shared, otherwise - shared))


def range_length(start: Poly, stop: Poly, step: int) -> Poly:
    """Before it is clipped at zero."""
    distance = stop - start if step > 0 else start - stop
    return quotient(distance + (abs(step) - 1), abs(step))


def falling(n: Poly, k: int) -> Poly:
    return prod((n - i for i in range(k)), start=ONE)


def substitute(value: Poly, variable: Atom, replacement: Poly) -> Poly:
    if variable not in value.free:
        return value

    def rebuilt(atom: Atom) -> Poly:
        if atom == variable or variable not in atom.free:
            return replacement if atom == variable else of(atom)
        return _REBUILD[atom.op](*(substitute(arg, variable, replacement) for arg in atom.args))

    atoms = {atom: rebuilt(atom) for atom in value.atoms}
    return total(prod(map(atoms.__getitem__, m), start=number(c)) for m, c in value.terms.items())


def summation(index: Poly, trips: Poly, term: Poly) -> Poly:
    """The sum of a count `term` for `index` from 0 to `trips`, which is not negative."""
    variable = index.atoms[0]
    if all(atom == variable or variable not in atom.free for atom in term.atoms):
        return total(
            coefficient * _power_sum(power).with_atom(_N, trips)
            for power, coefficient in enumerate(term.powers_of(variable))
        )
    if trips.constant is not None and trips.constant * term.size <= 8 * MOST_TERMS_WRITTEN_OUT:
        return total(substitute(term, variable, number(i)) for i in range(trips.constant))
    return of(Atom("sum", index, trips, term))


_N = Atom("name", text="<n>")


@cache
def _power_sum(power: int) -> Poly:
    """0 ** power + ... + (n - 1) ** power, from the telescoping of (i + 1) ** (power + 1)."""
    lower = total(_power_sum(k) * comb(power + 1, k) for k in range(power))
    return (Poly({(_N,) * (power + 1): 1}) - lower) * Fraction(1, power + 1)


_REBUILD: dict[str, Callable[..., Poly]] = {
    "max": maximum,
    "min": minimum,
    "if": choice,
    "sum": summation,
    "//": lambda a, divisor: quotient(a, divisor.constant),
    "%": lambda a, divisor: remainder(a, divisor.constant),
    ">=0": lambda a: at_least(a, ZERO),
    "==0": lambda a: equal(a, ZERO),
}


def bound(value: Poly, drops: Callable[[Atom], bool], upper: bool = True) -> Poly | None:
    """A bound on `value` that is free of the variables for which `drops` holds."""
    while atoms := [atom for atom in value.atoms if any(map(drops, atom.free))]:
        atom = atoms[-1]
        curved = len(value.powers_of(atom)) > 2
        if never_falls(value, atom):
            sides = [upper]
        elif never_falls(-value, atom):
            sides = [not upper]
        elif curved:
            return None
        else:
            sides = [True, False]
        limits = [_limit(atom, drops, side, curved) for side in sides]
        if None in limits:
            return None
        ends = [value.with_atom(atom, limit) for limit in limits if limit is not None]
        if len(ends) == 2:
            return _either([bound(end, drops, upper) for end in ends], upper)
        (value,) = ends
    return value


def _limit(atom: Atom, drops: Callable[[Atom], bool], upper: bool, curved: bool) -> Poly | None:
    """One side of `atom`. A curve is only known to rise from zero on."""
    limit = _side(atom, drops, upper)
    return maximum(limit, ZERO) if curved and limit is not None else limit


def _side(atom: Atom, drops: Callable[[Atom], bool], upper: bool) -> Poly | None:
    if atom.op in ("unknown", "index", "record"):
        return atom.high if upper else atom.low
    if cases := cases_of(atom):
        then, otherwise = ends = [bound(case, drops, upper) for case in cases]
        if atom.op == ("min" if upper else "max"):
            known = [end for end in ends if end is not None]
            return _extreme(atom.op, known[0], known[-1]) if known else None
        if atom.op == "if" and then and otherwise and not any(map(drops, atom.args[0].free)):
            return choice(atom.args[0], then, otherwise)
        return _either(ends, upper)
    if atom.op == "//":
        dividend = bound(atom.args[0], drops, upper)
        return dividend and _REBUILD["//"](dividend, atom.args[1])
    if not upper:
        return ZERO
    if atom.op == "sum":
        index, trips, term = atom.args
        most, each = bound(trips, drops), bound(term, lambda a: drops(a) or a in index.free)
        return most and each and most * maximum(each, ZERO)
    return atom.args[1] - 1 if atom.op == "%" else ONE


def _either(ends: list[Poly | None], upper: bool) -> Poly | None:
    a, b = ends
    return a and b and _extreme("max" if upper else "min", a, b)


def is_unknown(atom: Atom) -> bool:
    return atom.op == "unknown"


def blurred(count: Poly, drops: Callable[[Atom], bool]) -> Poly:
    """`count`, with one unknown in place of all that depends on the variables to drop."""
    if not any(map(drops, count.free)):
        return count
    return unknown(ZERO, bound(count, drops), reason_for(count))
