"""Integer-valued polynomials over atoms: names, loop indices, unknowns and a few operators."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import count

from mrc.diagnostics import Diagnostic

_serials = count()


class Atom:
    """`op` is one of these, where a test is a polynomial that is 0 or 1:

    name      Python source over the parameters
    record    the same, but it measures the record
    index     the number of iterations that a loop has finished
    unknown   a number that depends on the data
    max, min, //, %, if (test, then, else), >=0, ==0, sum (index, trips, term)
    """

    def __init__(
        self,
        op: str,
        *args: "Poly",
        text: str = "",
        low: "Poly | None" = None,
        high: "Poly | None" = None,
    ) -> None:
        self.op, self.args, self.text, self.low, self.high = op, args, text, low, high
        self.reason: Diagnostic | None = None
        self.serial = next(_serials) if op in ("index", "unknown") else -1
        self.size: int = 1 + sum(arg.size for arg in args)
        self.free: frozenset[Atom] = frozenset().union(*(arg.free for arg in args))
        newest = max((atom.serial for atom in self.free), default=self.serial)
        self.key: tuple[object, ...] = (newest, self.size, op, text, *(arg.key for arg in args))
        self._hash = hash(self.key[:4])
        if op in ("record", "index", "unknown"):
            self.free = frozenset({self})
        elif op == "sum":
            self.free -= args[0].free

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Atom) and self.key == other.key)

    def __hash__(self) -> int:
        return self._hash

    def __lt__(self, other: "Atom") -> bool:
        return self.key < other.key


Monomial = tuple[Atom, ...]
Coefficient = int | Fraction


class Poly:
    __slots__ = ("free", "key", "size", "terms")

    def __init__(self, terms: Mapping[Monomial, Coefficient]) -> None:
        self.terms = {m: terms[m] for m in sorted(terms) if terms[m]}
        self.free: frozenset[Atom] = frozenset().union(*(a.free for m in self.terms for a in m))
        self.size: int = sum(atom.size for monomial in self.terms for atom in monomial)
        self.key = tuple((tuple(atom.key for atom in m), c) for m, c in self.terms.items())

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Poly) and self.key == other.key)

    def __hash__(self) -> int:
        return hash(tuple(self.terms.items()))

    def __add__(self, other: "Poly | Coefficient") -> "Poly":
        return total([self, number(other)])

    def __sub__(self, other: "Poly | Coefficient") -> "Poly":
        return total([self, -number(other)])

    def __neg__(self) -> "Poly":
        return Poly({monomial: -coefficient for monomial, coefficient in self.terms.items()})

    def __mul__(self, other: "Poly | Coefficient") -> "Poly":
        terms: dict[Monomial, Coefficient] = {}
        for left, a in self.terms.items():
            for right, b in number(other).terms.items():
                monomial = tuple(sorted(left + right))
                terms[monomial] = terms.get(monomial, 0) + a * b
        return Poly(terms)

    @property
    def constant(self) -> int | None:
        return None if any(self.terms) else int(self.terms.get((), 0))

    @property
    def atom(self) -> Atom | None:
        """The atom that this polynomial is, if it is just one."""
        match list(self.terms.items()):
            case [((atom,), 1)]:
                return atom
        return None

    @property
    def atoms(self) -> list[Atom]:
        return sorted({atom for monomial in self.terms for atom in monomial})

    @property
    def is_integral(self) -> bool:
        return all(coefficient.denominator == 1 for coefficient in self.terms.values())

    @property
    def unknowns(self) -> list[Atom]:
        return sorted(atom for atom in self.free if atom.op == "unknown")

    def powers_of(self, atom: Atom) -> list["Poly"]:
        """The coefficients of 1, `atom`, its square, and so on."""
        degree = max((monomial.count(atom) for monomial in self.terms), default=0)
        return [
            Poly(
                {
                    tuple(a for a in monomial if a != atom): coefficient
                    for monomial, coefficient in self.terms.items()
                    if monomial.count(atom) == power
                }
            )
            for power in range(degree + 1)
        ]

    def with_atom(self, atom: Atom, value: "Poly") -> "Poly":
        """With `value` for `atom` as a factor; not inside other atoms."""
        result = ZERO
        for coefficient in reversed(self.powers_of(atom)):
            result = result * value + coefficient
        return result


def number(value: "Poly | Coefficient") -> Poly:
    return value if isinstance(value, Poly) else Poly({(): value})


def total(parts: Iterable[Poly]) -> Poly:
    terms: dict[Monomial, Coefficient] = {}
    for part in parts:
        for monomial, coefficient in part.terms.items():
            terms[monomial] = terms.get(monomial, 0) + coefficient
    return Poly(terms)


def of(atom: Atom) -> Poly:
    return Poly({(atom,): 1})


ZERO, ONE = number(0), number(1)


def unknown(
    low: Poly | None = ZERO, high: Poly | None = None, reason: Diagnostic | None = None
) -> Poly:
    if low is not None and low == high:
        return low
    atom = Atom("unknown", low=low, high=high)
    atom.reason = reason
    return of(atom)


def blame(value: Poly, reason: Diagnostic) -> None:
    """Give the unknowns of `value` the place where they first matter."""
    for atom in value.unknowns:
        atom.reason = atom.reason or reason


def reason_for(value: Poly) -> Diagnostic | None:
    return next((atom.reason for atom in value.unknowns if atom.reason), None)
