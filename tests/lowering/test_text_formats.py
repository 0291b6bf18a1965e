"""Values to and from text, against CPython."""

# ruff: noqa: UP031, UP032, F501, F507, F524, F525

import pytest

from guarded import assert_agrees, by_line, lowered
from mrc.lowering.refusal import Refusal

WIDTH = 9

FORMATS = [
    lambda s, n, x: (str(n), str(x), repr(x), str(n > 0), str(None if n > 2 else x), str(None)),
    lambda s, n, x: (str((s, n, x, None, 1.5, ())), str([(n, [x])]), str(tuple(s.split()))),
    lambda s, n, x: (f"{s}:{n}", f"{x} {s!r} {n > 0} {n > 0:3}", f"", f"{WIDTH}"),  # noqa: F541
    lambda s, n, x: (f"{s:>{WIDTH}.3}|{n:05d}|{x:,.2f}|{n!s:^7}|{n=}", format(x, "e")),
    lambda s, n, x: ("{} {{}} {:4} {v:.1%}".format(s, n, v=x), "{1}{0!r}{1:{2}}".format(s, n, 4)),
    lambda s, n, x: (
        "%s%%%5s|%-5.2s|%r" % (s, n, x, s),
        "%s" % n,
        "%s" % [n],
        "" % (),
        "%s" % ((n,),),
    ),
    lambda n, x: "%d %+05i %-05d| % x %#06X %o %d" % (n, n, n, n, n, n, n > 0),
    lambda n, x: "%f %08.2f %-8.f| %e %g %.3G %+.1f" % (x, x, x, x, x, x, n),
    lambda n, x: (hex(n), bin(n), oct(n), round(x, 2), round(x, n % 7 - 3)),
]
REFUSED = [
    lambda s, n: s.format(n),
    lambda s, n: f"{s:{n}}",
    lambda s: f"{s:d}",
    lambda s: "{} {0}".format(s),
    lambda s: "{1}".format(),
    lambda s: "%s %s" % (s,),
    lambda s: "%d" % s,
    lambda s: "%s %" % s,
    lambda s: "%s" % tuple(s),
    lambda x: "%x" % x,
    lambda x: f"{x:n}",
]


@pytest.mark.parametrize("function", by_line(FORMATS))
def test_formats(function):
    assert_agrees(function)


def test_a_float_as_a_whole_number():
    assert_agrees(lambda x: "%d" % x, may_replay=True)


def test_numbers_from_text():
    def number(s):
        try:
            return int(s[:6])
        except ValueError:
            try:
                return float(s[:6])
            except ValueError:
                return int(s[:3], 16)

    assert_agrees(number, alphabets=("0123456789", "012.-_ a٣"))


@pytest.mark.parametrize("function", by_line(REFUSED))
def test_refusals(function):
    with pytest.raises(Refusal):
        lowered(function)
