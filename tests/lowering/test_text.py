"""Methods and operators of str and bytes, against CPython."""

import string

import pytest

from guarded import assert_agrees, by_line, lowered
from mrc.lowering.refusal import Refusal
from mrc_runtime.kernels.strings.charsets import PLANES, plane

TABLE = str.maketrans({"a": "XYZ", "é": None, "語": 0x1F600, ",": "é", "П": "p"})


def grows_a_text(s):
    first = built = s[:1] + "-"
    for word in s.split():
        built += word
        other = built + "!"
        built += "."
        first = first if len(word) > 1 else other
    return first, built


def changes_pieces(s, n):
    pieces = s.split(",")
    pieces.append(n)
    words = s.split()
    words.append(s)
    return pieces, words


def unpacks(s):
    try:
        a, b, c = s.split(",")
    except ValueError:
        a, *rest = s.split(" ")
        return a, len(rest)
    return b + a, len(c)


def peeks(s, n):
    try:
        fields = s.split(",")
        s = "changed"
        if len(fields) > n and fields[1]:
            return fields[0], s
        last = fields[2]
    except IndexError:
        last = "none"
    for line in (last, last + " a b"):
        if n % 2:
            words = line.split()
            last = words[0] + words[1] if len(words) > 1 else last
    return last, s


def peeks_after_a_change(s):
    fields = s.split(",")
    fields[0] = "first"
    fields[0] += "!"
    return fields[0], len(fields)


OF_BOTH = [
    lambda s, s1: (s1 in s, s == s1, s < s1, s >= s1, len(s), bool(s), s + s1 + s, s1 * 3),
    lambda s, n: s[n],
    lambda s, m, n: (s[m:n], s[m:], s[:n], s[::-1], s[1:-1], s[m::2]),
    lambda s, k, m, n: s[k:m:n],
    lambda s: (list(s), [(n, c) for n, c in enumerate(s)], list(zip(s, s[2:]))),
    lambda s, s1: (s.find(s1), s.rfind(s1), s.count(s1), s.startswith(s1), s.endswith(s1)),
    lambda s, s1, m, n: (s.find(s1, m), s.rfind(s1, m, n), s.count(s1, m, n), s.find(s1, None, n)),
    lambda s, s1, m, n: (s.startswith(s1, m), s.endswith((s1, s[:1]), m, n), s.startswith(())),
    lambda s, s1, n: (s.index(s1, n), s.rindex(s1)),
    lambda s, s1: (s.split(s1), s.rsplit(s1), s.partition(s1), s.rpartition(s1), len(s.split(s1))),
    lambda s, s1, n: (s.split(s1, n), s.rsplit(s1, maxsplit=n)),
    lambda s, n: (s.split(None, n), s.rsplit(None, n), s.rsplit(), len(s.split(maxsplit=n))),
    lambda s, s1, n: s.split(s1)[n],
    lambda s: (s.split()[1], s.split(None, 2)[2]),
    lambda s: (s.splitlines(), s.splitlines(True)),
    lambda s, s1: (s.strip(), s.lstrip(), s.rstrip(), s.strip(s1), s.lstrip(s1), s.rstrip(s1)),
    lambda s, s1: (s.removeprefix(s1), s.removesuffix(s1), s.removeprefix(s), s.removesuffix(s)),
    lambda s: (s.lower(), s.upper(), s.title(), s.capitalize(), s.swapcase()),
    lambda s, s1, s2, n: (s.replace(s1, s2), s.replace(s1, s2, n)),
    lambda s, n: (s.ljust(n), s.rjust(n), s.center(n), s.zfill(n), s * (n % 5 - 1)),
    lambda s1: (s1.isalnum(), s1.isalpha(), s1.isascii(), s1.isdigit(), s1.isspace(), s1[:0]),
    lambda s, s1: (s1.islower(), s1.isupper(), s1.istitle(), s.islower(), s.title().istitle()),
    lambda s, s1: (s1.join(s.split()), s1.join((s, s1)), s1.join(w[1:] for w in s.split())),
    lambda s1: ord(s1),
    lambda s: (repr(s), str(s), str([s, s[:1]]), str((s,))),
]
OF_TEXT = [
    grows_a_text,
    changes_pieces,
    unpacks,
    peeks,
    peeks_after_a_change,
    lambda s: (s.split(", "), s.split(","), s.count("aa"), "ab, a" in s, s.replace("a", "é")),
    lambda s: (s.strip("aé ,"), s.rstrip(string.punctuation), s.casefold(), "-".join(s)),
    lambda s: (s.translate(TABLE), s.translate(str.maketrans("ab", "ba", string.punctuation))),
    lambda s, s1, n: s.center(n, s1),
    lambda s: (s.encode(), s.encode("UTF8").decode(), [chr(ord(c) + 1) for c in s]),
    lambda s, n: ("abc"[n % 3], "abc".find(s), s in "aab", "".join([]), ["a", "b"], s or "-"),
]


@pytest.mark.parametrize("function", by_line(OF_BOTH))
@pytest.mark.parametrize("binary", [False, True])
def test_str_and_bytes(function, binary):
    assert_agrees(function, binary=binary)


@pytest.mark.parametrize("function", by_line(OF_TEXT))
def test_str(function):
    assert_agrees(function)


def test_broken_encodings_are_left_to_cpython():
    assert_agrees(lambda s, n: s[:n].decode(errors="ignore"), binary=True, may_replay=True)
    assert_agrees(lambda s: s.encode("ascii", "replace"), may_replay=True)


def test_every_character():
    def facts(c):
        cases = c.islower(), c.isupper(), c.istitle(), c.title(), c.swapcase(), (c + "A").title()
        digits = c.isdecimal(), c.isdigit(), c.isnumeric()
        names = c.isidentifier(), ("a" + c).isidentifier()
        return cases, digits, names, c.isalpha(), c.isalnum(), c.isprintable(), c.isspace(), repr(c)

    native = lowered(lambda s: [facts(c) for c in s])
    for number in range(PLANES):
        every = plane(number)[:: 1 if number < 2 else 61].encode(errors="ignore").decode()
        for start in range(0, len(every), 256):
            assert native(every[start : start + 256]) == list(
                map(facts, every[start : start + 256])
            )


@pytest.mark.parametrize(
    "function",
    by_line(
        [
            lambda s: s.split(b","),
            lambda s: s + 1,
            lambda s: ",".join([1, 2]),
            lambda s: s.encode("latin-1"),
            lambda s, n: int(s, n),
        ]
    ),
)
def test_refusals(function):
    with pytest.raises(Refusal):
        lowered(function)
