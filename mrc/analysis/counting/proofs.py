"""Whether a polynomial is certainly not negative. "No" only means that no proof was found."""

from fractions import Fraction

from mrc.analysis.counting.algebra import ONE, ZERO, Atom, Poly, of

MOST_STEPS = 120


def never_negative(value: Poly) -> bool:
    return _Proof().holds(value)


def never_falls(value: Poly, atom: Atom) -> bool:
    """Whether `value` can only grow with `atom`."""
    return _Proof().rises(value, atom)


def cases_of(atom: Atom) -> tuple[Poly, ...]:
    """Polynomials one of which is equal to `atom`."""
    return atom.args[-2:] if atom.op in ("max", "min", "if") else ()


def limits_of(atom: Atom, upper: bool) -> list[Poly]:
    """Polynomials that `atom` is never above (or below)."""
    if atom.op == ("min" if upper else "max"):
        return list(atom.args)
    if atom.op in (">=0", "==0"):
        return [ONE if upper else ZERO]
    if atom.op == "sum":
        return [] if upper else [ZERO]
    if atom.op in ("//", "%"):
        divisor = atom.args[1].constant
        assert divisor is not None and divisor > 0
        if atom.op == "%":
            return [atom.args[1] - 1 if upper else ZERO]
        rounded = atom.args[0] if upper else atom.args[0] - (divisor - 1)
        whole = [ZERO] if not upper and never_negative(atom.args[0]) else []
        return [*whole, rounded * Fraction(1, divisor)]
    limit = atom.high if upper else atom.low
    return [] if limit is None else [limit]


class _Proof:
    def __init__(self) -> None:
        self.steps = 0

    def holds(self, value: Poly) -> bool:
        self.steps += 1
        if not value.atoms:
            return value.terms.get((), 0) >= 0
        if self.steps > MOST_STEPS:
            return False
        if min(value.terms.values()) > 0 and all(map(_plainly_not_negative, value.atoms)):
            return True
        atom = value.atoms[-1]  # the newest, whose limits speak only of older ones
        for upper, sign in ((False, 1), (True, -1)):
            if (limits := limits_of(atom, upper)) and self.rises(value * sign, atom):
                curved = len(value.powers_of(atom)) > 2
                limits = ([] if upper else [ZERO]) if curved else limits
                if any(self.holds(value.with_atom(atom, limit)) for limit in limits):
                    return True
        cases = cases_of(atom)
        return bool(cases) and all(self.holds(value.with_atom(atom, case)) for case in cases)

    def rises(self, value: Poly, atom: Atom) -> bool:
        powers = value.powers_of(atom)
        if len(powers) <= 2:
            return self.holds(powers[1]) if powers[1:] else True
        anywhere = of(Atom("unknown", low=ZERO))
        step = value.with_atom(atom, anywhere + 1) - value.with_atom(atom, anywhere)
        return self.holds(of(atom)) and self.holds(step)


def _plainly_not_negative(atom: Atom) -> bool:
    return atom.low == ZERO or (atom.op == "max" and ZERO in atom.args)
