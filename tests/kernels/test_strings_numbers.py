"""Parsing, rounding and formatting of numbers, against CPython."""

import math
import struct
from decimal import Decimal
from random import Random

import pytest

from guarded import EFFORT, kernel, outcome, texts
from mrc_runtime.jit.language import Replay
from mrc_runtime.kernels.forms import FLOAT, INT, TEXT
from mrc_runtime.kernels.strings import formatting, parsing, rounding
from mrc_runtime.kernels.strings.charsets import PLANES, plane
from mrc_runtime.kernels.strings.specs import can_format

PIECES = [
    *"0011223456789" * 3,
    *"..--+__ eE\t\n\x1c\x00xXbof",
    "inf",
    "NaN",
    "inity",
    "٣",
    "\xa0",
    "é",
]


def numerals(random):
    for _ in range(20000 * EFFORT):
        pieces = random.choice((PIECES, "0123456789", "0123456789.", "0009-"))
        yield "".join(random.choices(pieces, k=random.randrange(random.choice((6, 12, 26)))))
    for character in filter(str.isnumeric, "".join(map(plane, range(PLANES)))):
        yield f"1{character}"
    yield from map(str, (2**63 - 1, 2**63, -(2**63), -(2**63) - 1))


def floats(random, count):
    yield from (0.0, -0.0, math.inf, -math.inf, math.nan, 2.675, 0.5, 1.5, 1e15, 1e16, 1e22, 1e23)
    for _ in range(count * EFFORT):
        sign = random.choice((1, -1))
        yield struct.unpack("d", random.randbytes(8))[0]
        yield sign * random.getrandbits(random.randrange(40)) / 10 ** random.randrange(12)
        yield sign * random.getrandbits(random.randrange(20)) / 2 ** random.randrange(12)
        yield sign * random.choice((1, 5, 25, 95, 995, 9999)) * 10.0 ** random.randrange(-8, 9)


def integers(random, count):
    yield from (0, 2**63 - 1, -(2**63), 1250, 1350, -1250)
    for _ in range(count * EFFORT):
        yield random.choice((1, -1, 5, 50)) * random.getrandbits(random.randrange(56))


@pytest.mark.parametrize("base", [None, 2, 16, 36])
def test_int(base):
    call = f"p.parse_in_base(s, {base})" if base else "p.parse_int(s)"
    parse = kernel(call, INT, p=parsing)
    for text in numerals(Random(1)):
        for given in (text, text.encode()):
            expected = outcome(int, given, base or 10)
            too_big = expected is not ValueError and not -(2**63) <= expected < 2**63
            assert parse(given) == (Replay if too_big else expected), given


def test_float():
    parse, random = kernel("p.parse_float(s)", FLOAT, p=parsing), Random(2)
    for text in numerals(random):
        for given in (text, text.encode()):
            found, expected = parse(given), outcome(float, given)
            if found is Replay:  # only near a tie, or an extreme
                assert len(text) > 19 or not 1e-307 < abs(expected) < 2**50, given
            else:
                assert repr(found) == repr(expected), given
    for x in floats(random, 3000):
        if 1e-300 < abs(x) < 1e15:
            assert parse(repr(x)) == parse(f"{x:.18e}") == parse(f"{x:.30e}") == x
            tie = (Decimal(x) + Decimal(math.nextafter(x, 0))) / 2
            for text in (f"{tie:.{places}e}" for places in (16, 17, 18, 19, 27)):
                assert parse(text) in (float(text), Replay)
    for text in (f"{2**52 + n}.5" for n in range(50)):
        assert parse(text) in (float(text), Replay)


def test_round():
    round_float = kernel("r.round_float(x, n)", FLOAT, "x n", r=rounding)
    random = Random(3)
    for x in floats(random, 3000):
        for places in (0, 1, 2, random.randrange(-9, 20), random.randrange(-400, 400)):
            found = round_float(x, places)
            if found is not Replay or (abs(places) < 20 and abs(x) < 1e15):
                assert repr(found) == repr(round(x, places)), (x, places)


def specifications(random, kind, kinds, count):
    parts = (
        ("", "", "", "<", "^", "=", "*>", "é^", "0=", "0<"),
        ("", "", "+", " ", "-"),
        ("", "", "z"),
        ("", "", "#"),
        ("", "", "0"),
        ("", "1", "8", "13"),
        ("", "", ",", "_"),
        ("", "", ".0", ".1", ".2", ".5", ".16"),
    )
    for n in range(count * min(EFFORT, 4)):
        while True:
            spec = "".join(map(random.choice, parts)) + kinds[n % len(kinds)].strip()
            if can_format(kind, spec):
                yield spec
                break


def test_format_int():
    random = Random(4)
    for spec in ("08,d", "#010_x", *specifications(random, int, " dboxXe", 14)):
        native = kernel(f"f(n, {spec!r})", TEXT, "n", f=formatting.format_int)
        for n in integers(random, 200):
            assert native(n) == format(n, spec), spec


def test_format_float():
    random = Random(5)
    for spec in (".2f", ".3", "g", "012,.1f", *specifications(random, float, " fFeEgG%", 16)):
        native = kernel(f"f(x, {spec!r})", TEXT, "x", f=formatting.format_float)
        for x in floats(random, 150):
            found = native(x)
            if (
                found is not Replay
                or 1e-290 < abs(x) < 1
                or (".16" not in spec and 1 <= abs(x) < 1e9)
            ):
                assert found == format(x, spec), (x, spec)


def test_format_text():
    random = Random(6)
    for spec in specifications(random, str, " s", 8):
        native = kernel(f"f(s, {spec!r})", TEXT, f=formatting.format_text)
        for text in texts(random, 100):
            assert native(text) == format(text, spec), spec
