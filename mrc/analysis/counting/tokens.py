"""Bounds on what can be cut from a text, in terms of its length."""

import re
from collections.abc import Sequence
from re import _parser  # type: ignore[attr-defined]

from mrc.analysis.counting.algebra import ONE, ZERO, Poly, unknown
from mrc.analysis.counting.formulas import minimum, quotient
from mrc.analysis.counting.values import Known, Sized, Value, listing, text_of

# The most characters that a change of case makes of one. None of them is ever a separator.
_CASES = {"lower": 2, "upper": 3, "casefold": 3, "title": 3, "swapcase": 3, "capitalize": 3}
_TRIMS = ("strip", "lstrip", "rstrip", "removeprefix", "removesuffix")
_ONE_CHARACTER = (_parser.IN, _parser.LITERAL, _parser.NOT_LITERAL, _parser.ANY)


def part_of(text: Sized) -> Sized:
    return text_of(unknown(ZERO, text.length), text.uncased)


def text_method(text: Sized, name: str, given: Sequence[Value]) -> Value:
    assert text.uncased is not None
    first, second, *_ = *given, None, None
    constant = first.value if isinstance(first, Known) and not first.symbolic else ...
    if name in _CASES:
        return text_of(unknown(ZERO, text.length * _CASES[name]), text.uncased)
    if name in _TRIMS:
        return part_of(text)
    if name in ("partition", "rpartition"):
        return listing([part_of(text) for _ in range(3)])
    if name == "splitlines":
        return _pieces(text, ZERO, text.uncased)
    if name in ("split", "rsplit"):
        if not given or constant is None:
            least, most = ZERO, quotient(text.uncased + 1, 2)
        elif isinstance(constant, str) and constant:
            caseless = constant.isascii() and not any(map(str.isalpha, constant))
            least, most = (
                ONE,
                quotient(text.uncased if caseless else text.length, len(constant)) + 1,
            )
        else:
            least, most = ZERO, text.length + 1
        if isinstance(second, Poly) and (second.constant or 0) > 0:
            most = minimum(most, second + 1)
        return _pieces(text, least, most)
    if name == "replace" and isinstance(constant, str) and _no_longer(second, len(constant)):
        return text_of(unknown(ZERO, text.length))
    return unknown(ZERO, text.length + 1) if name == "count" else None


def regex_call(pattern: Value, name: str, given: Sequence[Value]) -> Value:
    """`findall`, `finditer`, `split` or `sub` of a constant pattern, given no flags or limits."""
    if not isinstance(pattern, Known) or pattern.symbolic or len(given) != 1 + (name == "sub"):
        return None
    text = given[-1]
    if not isinstance(text, Sized) or text.uncased is None:
        return None
    try:
        compiled = re.compile(pattern.value)
    except (re.error, TypeError):
        return None
    parsed = _parser.parse(compiled.pattern, compiled.flags)
    shortest = parsed.getwidth()[0]
    if _is_one_run(parsed) and shortest:  # something else stands between two matches
        matches = quotient(text.length + 1, shortest + 1)
    else:
        matches = quotient(text.length, shortest) if shortest else text.length * 2 + 1
    if name == "sub":
        return text_of(unknown(ZERO, text.length)) if _no_longer(given[0], shortest) else None
    if name == "split":
        return Sized(unknown(ONE, matches * (compiled.groups + 1) + 1))
    if name == "findall" and not compiled.groups:
        return _pieces(text, ZERO, matches)
    found = Sized(unknown(ZERO, matches), lazy=name == "finditer")
    return found if name in ("findall", "finditer") else None


def _pieces(text: Sized, least: Poly, most: Poly) -> Sized:
    return Sized(unknown(least, most), lambda _: part_of(text))


def _no_longer(replacement: Value, length: int) -> bool:
    if not isinstance(replacement, Known) or replacement.symbolic:
        return False
    text = replacement.value
    return isinstance(text, str) and len(text) <= length and "\\" not in text


def _is_one_run(
    parsed: Sequence[tuple[object, tuple[int, int, Sequence[tuple[object, ...]]]]],
) -> bool:
    match list(parsed):
        case [(_parser.MAX_REPEAT, (_, _parser.MAXREPEAT, inner))]:
            return len(inner) == 1 and inner[0][0] in _ONE_CHARACTER
    return False
