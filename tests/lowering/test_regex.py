"""The functions of `re`, its patterns and its matches, against CPython."""

import re

import pytest

from guarded import assert_agrees, by_line, lowered
from mrc.lowering.refusal import Refusal

WORD = re.compile(r"[\w']+")
FIELDS = re.compile(r"(?P<first>\w+)(?:(,)|(\s))?(?P<rest>b*)")
find_words = WORD.findall


def groups(s):
    found = FIELDS.search(s)
    if found is None:
        return None
    texts = found.group(), found[1], found.group("rest", 2), found.groups(), found.groups("-")
    return texts, found.span(), found.start(2), found.end("first")


def either(s):
    if found := re.match(r"(a+)", s) or re.search(r"(b{1,2}) ?", s):
        return found.group(1)
    return "none"


def earlier_match(s):
    last, seen = None, []
    for found in WORD.finditer(s):
        if last:
            seen.append((last.group(), found.start()))
        last = found
    return seen


CALLS = [
    groups,
    either,
    earlier_match,
    lambda s: (find_words(s), len(WORD.findall(s)), re.findall("(a)|b", s), FIELDS.findall(s)),
    lambda s: (re.findall("A{1,2}$", s, re.I | re.M), re.findall(r"\b", string=s, flags=re.A)),
    lambda s: (bool(re.fullmatch("[ab]*", s)), WORD.match(s) is None, not re.search("é", s)),
    lambda s, n: (re.split(r"\W+", s), re.split("(,)|( )", s, maxsplit=n), re.split("a*", s)),
    lambda s, n: (re.sub(r"[^\w\s]", "", s), re.subn("a*", "é", s, count=n), WORD.sub("w", s, 1)),
    lambda s, s1: (FIELDS.sub(r"\g<rest>\n\2<\g<0>>", s), re.sub("b", s1, s)),
    lambda s, n: WORD.subn(lambda found: found.group()[::-1], s, n),
    lambda s: re.compile(re.escape("a.") + "?").findall(s),
    lambda s: re.findall(rb"[\x80-\xff]{2}|\w", s.encode()),
]
REFUSED = [
    lambda s, s1: re.match(s1, s),
    lambda s: re.match("(", s),
    lambda s: re.match(r"(a)\1", s),
    lambda s: re.match(b"a", s),
    lambda s: re.sub("a", r"\3", s),
    lambda s: str([found for found in WORD.finditer(s)]),  # noqa: C416
]


@pytest.mark.parametrize("function", by_line(CALLS))
def test_calls(function):
    assert_agrees(function)


def test_a_missing_group_is_an_index_error():
    assert_agrees(lambda s: FIELDS.match(s).group(5) if FIELDS.match(s) else s)


@pytest.mark.parametrize("function", by_line(REFUSED))
def test_refusals(function):
    with pytest.raises(Refusal):
        lowered(function)
