"""A formula as Python source."""

from collections.abc import Container
from math import lcm

from mrc.analysis.counting.algebra import ONE, ZERO, Atom, Coefficient, Monomial, Poly, of

TERNARY, COMPARISON, SUM, PRODUCT, PRIMARY = range(5)


class Printer:
    def __init__(self, shadowed: Container[str] = ()) -> None:
        self.shadowed = shadowed
        self._indices: dict[Atom, str] = {}

    def builtin(self, name: str) -> str:
        return f"__import__('builtins').{name}" if name in self.shadowed else name

    def source(self, value: Poly, within: int = TERNARY) -> str:
        text, strength = self._poly(value)
        return f"({text})" if strength < within else text

    def _poly(self, value: Poly) -> tuple[str, int]:
        if not value.is_integral:
            denominator = lcm(*(c.denominator for c in value.terms.values()))
            return f"{self._factored(value * denominator)} // {denominator}", PRODUCT
        if value.atom:
            return self._atom(value.atom)
        terms = sorted(value.terms.items(), key=lambda term: (term[1] < 0, -len(term[0])))
        if len(terms) == 1 and terms[0][1] > 0:
            monomial, coefficient = terms[0]
            return self._term(monomial, coefficient), PRODUCT if monomial else PRIMARY
        text = "".join(
            f" {'-' if c < 0 else '+'} {self._term(m, abs(int(c)), c < 0 and i == 0)}"
            for i, (m, c) in enumerate(terms)
        )
        return (text[3:] if text[1] == "+" else f"-{text[3:]}", SUM) if terms else ("0", PRIMARY)

    def _term(self, monomial: Monomial, coefficient: Coefficient, negated: bool = False) -> str:
        alone = len(monomial) == 1 and coefficient == 1 and not negated
        factors = []
        for atom in dict.fromkeys(monomial):
            text, strength = self._atom(atom)
            text = f"({text})" if strength < (PRODUCT if alone else PRIMARY) else text
            power = monomial.count(atom)
            factors += [f"{text} ** {power}"] if power > 2 else [text] * power
        return " * ".join(factors + [str(coefficient)] * (coefficient != 1 or not factors))

    def _factored(self, value: Poly) -> str:
        """Sums over triangles read best as products, such as `n * (n - 1)`."""
        import sympy

        atoms = value.atoms
        powers = {tuple(map(m.count, atoms)): int(c) for m, c in value.terms.items()}
        scale, factors = sympy.Poly(powers, *sympy.symbols(f"x:{len(atoms)}")).factor_list()
        parts = [
            Poly(
                {
                    tuple(atom for atom, power in zip(atoms, powers) for _ in range(power)): int(c)
                    for powers, c in factor.terms()
                }
            )
            for factor, times in factors
            for _ in range(times)
        ]
        parts.sort(key=lambda part: (len(part.terms), abs(part.terms.get((), 0)), part.key))
        parts += [ONE * int(scale)] * (scale != 1)
        return " * ".join(self.source(part, PRIMARY) for part in parts)

    def _test(self, test: Poly, within_and: bool = False) -> str:
        match (atom := test.atom) and atom.op == "if" and atom.args:
            case (first, then, otherwise) if (then, otherwise) == (ONE, ZERO):
                return self._test(first, within_and)
            case (first, second, otherwise) if otherwise == ZERO:
                return f"{self._test(first, True)} and {self._test(second, True)}"
            case (first, then, second) if then == ONE:
                text = f"{self._test(first)} or {self._test(second)}"
                return f"({text})" if within_and else text
        negated = (ONE - test).atom
        if negated and negated.op == ">=0":
            return self.source(of(Atom(">=0", -negated.args[0] - 1)))
        if negated and negated.op == "==0":
            return self._comparison(negated.args[0], "!=")
        return f"not {self.source(of(negated), SUM)}" if negated else self.source(test, COMPARISON)

    def _comparison(self, difference: Poly, sign: str) -> str:
        positive = Poly({m: c for m, c in difference.terms.items() if c > 0})
        left = positive if difference.is_integral else difference
        right = left - difference
        if sign == ">=" and right.terms.get((), 0) > 0:
            right, sign = right - 1, ">"
        if left.constant is not None and right != ZERO:
            left, right, sign = right, left, sign.replace(">", "<")
        return f"{self.source(left, SUM)} {sign} {self.source(right, SUM)}"

    def _atom(self, atom: Atom) -> tuple[str, int]:
        match atom.op, atom.args:
            case "max" | "min", (a, b):
                return f"{self.builtin(atom.op)}({self.source(a)}, {self.source(b)})", PRIMARY
            case "//" | "%", (a, b):
                return f"{self.source(a, PRODUCT)} {atom.op} {self.source(b)}", PRODUCT
            case ">=0" | "==0", (a,):
                return self._comparison(a, atom.op[:2]), COMPARISON
            case "if", (test, a, b):
                then, asked = self.source(a, COMPARISON), self._test(test)
                return f"{then} if {asked} else {self.source(b)}", TERNARY
            case "sum", (index, trips, term):
                name = self._indices.setdefault(index.atoms[0], f"_i{len(self._indices)}")
                over = f"for {name} in {self.builtin('range')}({self.source(trips)})"
                return f"{self.builtin('sum')}({self.source(term)} {over})", PRIMARY
        return self._indices.get(atom, atom.text), PRIMARY
