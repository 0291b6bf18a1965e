"""Operators, builtins and methods on the counter's values. None is "not known"."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from math import factorial, prod

from mrc.analysis.counting import formulas
from mrc.analysis.counting.algebra import ONE, ZERO, Atom, Poly, number, of, total, unknown
from mrc.analysis.counting.formulas import at_least, equal, maximum, minimum
from mrc.analysis.counting.printing import PRIMARY
from mrc.analysis.counting.proofs import never_negative
from mrc.analysis.counting.tokens import regex_call, text_method
from mrc.analysis.counting.values import (
    Known,
    Sized,
    Statics,
    Value,
    lazily,
    listing,
    shuffled,
    some_of,
    text_of,
)

_EXACT: dict[str, Callable[[Poly, Poly], Poly]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<": lambda a, b: ONE - at_least(a, b),
    "<=": lambda a, b: at_least(b, a),
    ">": lambda a, b: ONE - at_least(b, a),
    ">=": at_least,
    "==": equal,
    "!=": lambda a, b: ONE - equal(a, b),
}
_DISTINCT = ("set", "frozenset", "dict", "collections.Counter", "collections.OrderedDict")
_PLAIN_TEXT_METHODS = ("split", "lower", "upper", "strip", "startswith", "endswith", "count")
MOST_FACTORS = 12
# A formula may not raise, even on a path where the mapper would.
_NOT_ZERO = "({} or 1)"


class Operations(Statics):
    def binary(self, sign: str, a: Value, b: Value) -> Value:
        if isinstance(a, Poly) and isinstance(b, Poly):
            if sign in _EXACT:
                return _EXACT[sign](a, b) if len(a.terms) * len(b.terms) < 200 else None
            if sign in ("//", "%") and b.constant:
                return (formulas.quotient if sign == "//" else formulas.remainder)(a, b.constant)
            if sign in ("//", "%") and b != ZERO and not b.free and not _varies(a):
                return self._measure(f"({{}} {sign} {_NOT_ZERO})", a, b)
            if sign == "**" and b.constant in range(1, 5):
                return prod([a] * b.constant, start=ONE)  # type: ignore[operator]
        if sign in ("is", "is not"):
            sides = [_is_none(a), _is_none(b)]
            known = True in sides and None not in sides
            return number(all(sides) == (sign == "is")) if known else None
        if sign in ("in", "not in") and isinstance(b, Sized) and b.listed and b.length.constant:
            options = [b.at(number(i)) for i in range(b.length.constant)]
            return self.apply(f"({{}} {sign} ({'{}, ' * len(options)}))", a, *options)
        if sign in ("**", "<<", "*", "%") and not (
            _is_small(self.now(a)) and _is_small(self.now(b))
        ):
            return None
        varying = b.constant is None if isinstance(b, Poly) else getattr(b, "symbolic", False)
        divisor = _NOT_ZERO if sign in ("/", "//", "%") and varying else "{}"
        return self.apply(f"({{}} {sign} {divisor})", a, b)

    def concatenation(self, sign: str, a: Value, b: Value) -> Value:
        """`+` and `*` where the operands are known to be builtin sequences or numbers."""
        if sign == "+" and isinstance(a, Sized) and isinstance(b, Sized) and a.sure and b.sure:
            return Sized(a.length + b.length)
        for sequence, times in ((a, b), (b, a)):
            if (
                sign == "*"
                and isinstance(sequence, Sized)
                and sequence.sure
                and isinstance(times, Poly)
            ):
                return Sized(sequence.length * maximum(times, ZERO), shuffled(sequence).item)
        return self.binary(sign, a, b)

    def item(self, container: Value, index: Value) -> Value:
        if not isinstance(container, Sized) or not container.indexed or not isinstance(index, Poly):
            return None
        if never_negative(index):
            return container.at(index)
        from_end = never_negative(-index - 1)
        return container.at(container.length + index) if from_end else shuffled(container).at(ZERO)

    def slice(self, container: Value, parts: Sequence[Value]) -> Value:
        """`parts` are the start, stop and step, with `Known(None)` for one left out."""
        whole = self.sized(container)
        if not isinstance(container, Sized | Known) or not whole.indexed:
            return None
        start, stop, step = parts
        stride = 1 if _is_none(step) else step.constant if isinstance(step, Poly) else None
        n = whole.length
        if not stride:
            length, item = unknown(ZERO, n), shuffled(whole).item
        else:
            low, high = (ZERO, n) if stride > 0 else (-ONE, n - 1)
            first = _clipped(start, n, low, high, low if stride > 0 else high)
            end = _clipped(stop, n, low, high, high if stride > 0 else low)
            if stride > 0 and isinstance(start, Poly) and never_negative(start):
                first = start  # past the end, the length comes out as none either way
            length = maximum(formulas.range_length(first, end, stride), ZERO)
            item = lambda position: whole.at(first + position * stride)  # noqa: E731
        if whole.uncased is not None:
            return text_of(length, whole.uncased if whole.uncased != n else None)
        return Sized(length, item, whole.listed and bool(stride), sure=whole.sure)

    def range(self, start: Poly, stop: Poly, step: Poly) -> Sized:
        def item(position: Poly) -> Value:
            return start + position * step

        if step.constant:
            length = formulas.range_length(start, stop, step.constant)
            return Sized(maximum(length, ZERO), item, last=length - 1)
        if step != ZERO and not step.free and not _varies(start) and not _varies(stop):
            count, steps = self.printer.builtin("len"), self.printer.builtin("range")
            return Sized(
                self._measure(
                    f"{count}({steps}({{}}, {{}}, {{}} or 1))", start, stop, step, low=ZERO
                ),
                item,
            )
        return Sized(unknown(ZERO, maximum(stop - start, start - stop)), item)

    def _measure(self, template: str, *operands: Poly, low: Poly | None = None) -> Poly:
        text = template.format(*(self.printer.source(operand, PRIMARY) for operand in operands))
        return of(Atom("record" if any(o.free for o in operands) else "name", text=text, low=low))

    def call(self, name: str, given: Sequence[Value], named: dict[str, Value]) -> Value:
        """A library function, by its public name."""
        numbers = [value for value in given if isinstance(value, Poly)]
        all_numbers = len(numbers) == len(given) > 0 and not named
        match name, given:
            case "range", [_, *rest] if len(rest) < 3:
                ends = [v if isinstance(v, Poly) else unknown(None) for v in given]
                return self.range(*(*ends, ONE)[:3]) if rest else self.range(ZERO, ends[0], ONE)
            case "len", [value]:
                return self.sized(value).length
            case "bool", [value]:
                return self.test(value)
            case "max" | "min", [_, _, *_] if all_numbers:
                return reduce(maximum if name == "max" else minimum, numbers)
            case "abs", [Poly() as value]:
                return maximum(value, -value)
            case "int" | "round" | "abs" | "float", [value] if not named:
                if all_numbers and name != "float":
                    return value
                known = self.apply(f"{self.printer.builtin(name)}({{}})", value)
                return known or (unknown(None) if name == "int" else None)
            case "re.findall" | "re.finditer" | "re.split" | "re.sub", [pattern, *rest]:
                return None if named else regex_call(pattern, name[3:], rest)
            case "numpy.zeros" | "numpy.ones" | "numpy.arange", [Poly() as size] if not named:
                return Sized(maximum(size, ZERO), sure=False)
        if name.startswith("itertools."):
            made = self._itertools(name.partition(".")[2], given, named)
            return made and lazily(made)
        return self._over_sequences(name, given, named)

    def _over_sequences(self, name: str, given: Sequence[Value], named: dict[str, Value]) -> Value:
        sized = [self.sized(value) for value in given]
        match name, sized:
            case "list" | "tuple", [one]:
                return Sized(one.length, one.item, one.listed, last=one.last)
            case "sorted", [one]:
                return shuffled(one)
            case "iter", [one]:
                return lazily(one)
            case "reversed", [one]:
                return lazily(Sized(one.length, lambda p: one.at(one.length - p - 1), one.listed))
            case "enumerate", [one, *_]:
                first = given[1] if given[1:] else named.get("start", ZERO)
                return lazily(
                    replace(one, item=lambda p: listing([self.binary("+", first, p), one.at(p)]))
                )
            case "zip", [_, *_]:
                shortest = reduce(minimum, (one.length for one in sized))
                listed = any(one.listed for one in sized)
                return lazily(Sized(shortest, lambda p: listing([s.at(p) for s in sized]), listed))
            case "map", [_, *rest] if rest:
                return lazily(Sized(reduce(minimum, (one.length for one in rest))))
            case "filter", [_, one]:
                return lazily(some_of(one))
            case "heapq.nlargest" | "heapq.nsmallest", [_, one] if isinstance(given[0], Poly):
                return Sized(minimum(maximum(given[0], ZERO), one.length))
            case "csv.reader", [one, *_]:  # a quoted field may take in several lines
                return lazily(Sized(ONE if one.length == ONE else unknown(ZERO, one.length)))
            case _, [one] if name in _DISTINCT and not named:
                return Sized(unknown(ZERO, one.length), indexed=False)
        return None

    def _itertools(
        self, name: str, given: Sequence[Value], named: dict[str, Value]
    ) -> Sized | None:
        sized = [self.sized(value) for value in given]
        lengths = [one.length for one in sized]
        second = given[1] if given[1:] else named.get("r", named.get("times"))
        k = second.constant if isinstance(second, Poly) else None
        small = k is not None and 0 <= k <= MOST_FACTORS
        match name, lengths:
            case "product", _:
                repeat = named.get("repeat", ONE)
                times = repeat.constant if isinstance(repeat, Poly) else None
                if times is not None and 0 <= times * len(lengths) <= MOST_FACTORS:
                    return Sized(prod(lengths * times, start=ONE))
            case "permutations", [n, *_] if k is not None and small:
                return Sized(formulas.falling(n, k))
            case "permutations", [n] if not named and n.constant is not None and n.constant <= 20:
                return Sized(number(factorial(n.constant)))
            case "combinations" | "combinations_with_replacement", [n, *_] if (
                k is not None and small
            ):
                pool = n if name == "combinations" else n + (k - 1)
                return Sized(formulas.falling(pool, k) * Fraction(1, factorial(k)))
            case "chain", _:
                return Sized(total(lengths))
            case "zip_longest", [_, *_]:
                return Sized(reduce(maximum, lengths))
            case "pairwise", [n]:
                return Sized(maximum(n - 1, ZERO))
            case "repeat", [_, *_] if isinstance(second, Poly):
                return Sized(maximum(second, ZERO))
            case "islice", [n, _] if isinstance(second, Poly):
                return Sized(minimum(n, maximum(second, ZERO)))
            case "islice" | "groupby" | "compress", [n, *_]:
                return Sized(unknown(ZERO, n))
            case "takewhile" | "dropwhile" | "filterfalse", [_, n]:
                return Sized(unknown(ZERO, n))
        return None

    def method(self, receiver: Value, name: str, given: Sequence[Value]) -> Value:
        if isinstance(receiver, Known):
            if isinstance(receiver.value, str) and name in _PLAIN_TEXT_METHODS:
                return self.apply(
                    f"{{}}.{name}({', '.join(['{}'] * len(given))})", receiver, *given
                )
            is_pattern = type(receiver.value).__module__ == "re"
            return regex_call(receiver, name, given) if is_pattern else None
        if not isinstance(receiver, Sized) or receiver.lazy:
            return None
        if receiver.uncased is not None:
            return text_method(receiver, name, given)
        if name == "most_common" and given and isinstance(given[0], Poly):
            return Sized(minimum(maximum(given[0], ZERO), receiver.length))
        whole = name in ("keys", "values", "items", "copy", "most_common", "tolist") and not given
        return Sized(receiver.length, indexed=False, sure=receiver.sure) if whole else None


def _clipped(end: Value, length: Poly, low: Poly, high: Poly, default: Poly) -> Poly:
    if _is_none(end):
        return default
    if not isinstance(end, Poly):
        return unknown(low, high)
    return formulas.choice(at_least(end, ZERO), minimum(end, high), maximum(length + end, low))


def _is_none(value: Value) -> bool | None:
    if value is None or (isinstance(value, Sized) and not value.sure):
        return None
    return isinstance(value, Known) and value.value is None


def _varies(value: Poly) -> bool:
    return any(atom.op != "record" for atom in value.free)


def _is_small(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) <= 4096
