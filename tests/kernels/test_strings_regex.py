"""Generated patterns, against CPython's `re`."""

import re
from random import Random

import pytest

from guarded import EFFORT, kernel, texts
from mrc_runtime.jit.language import Replay
from mrc_runtime.kernels.forms import INT, list_of
from mrc_runtime.kernels.lists import append, new_list
from mrc_runtime.kernels.strings.regex import methods
from mrc_runtime.kernels.strings.regex.program import Unsupported, program_of

ATOMS = [*"aaabbbc é", ".", ".", "[ab]", "[^a]", "[bé]", r"\w", r"\W", r"\s", r"\S", r"\d", "ab"]
ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\Z", "(?<=a)", "(?<![bé])", ""]
REPEATS = [*[""] * 6, *"**++?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?", "{2,}", "*+", "{0}"]
GROUPS = [*["("] * 5, *["(?:"] * 3, "(?=", "(?!", "(?>", "(?i:"]
SUBJECTS = ("ab", "abc", "ab \n", "aAbé É1", "ab語😀 ", "a" * 40 + "bc")


def pattern(random, depth=2):
    def item():
        chance = random.random()
        if chance < 0.12:
            return random.choice(ANCHORS)
        if chance < 0.45 and depth:
            return f"{random.choice(GROUPS)}{pattern(random, depth - 1)}){random.choice(REPEATS)}"
        return random.choice(ATOMS) + random.choice(REPEATS)

    ways = range(random.choice((1, 1, 2)))
    return "|".join("".join(item() for _ in range(random.randint(1, 3))) for _ in ways)


def add_spans(program, spans, found):
    for number in range(program.groups + 1 if found else 0):
        append(INT, spans, methods.position(found, number, 0))
        append(INT, spans, methods.position(found, number, 1))


def native_spans(program, whole, text):
    spans, marks = new_list(INT), methods.new_marks(program, text)
    for _ in methods.matches(program, text, marks):
        add_spans(program, spans, int(marks))
    add_spans(whole, spans, methods.match(whole, text))
    return spans


def check(source, flags, subjects):
    programs = {"p": program_of(source, flags), "w": program_of(source, flags, True)}
    native = kernel("f(p, w, s)", list_of(INT), f=native_spans, **programs)
    compiled = re.compile(source, flags)
    for text in subjects:
        text = text.encode() if isinstance(source, bytes) else text
        found = filter(None, (*compiled.finditer(text), compiled.fullmatch(text)))
        expected = [edge for each in found for span in each.regs for edge in span]
        assert native(text) == expected, (source, flags, text)


def test_generated_patterns():
    random, done = Random(1), 0
    while done < 20 * EFFORT:
        source = pattern(random)
        source = source.encode() if random.random() < 0.15 else source
        flags = random.choice((0, 0, 0, re.I, re.M, re.S, re.A))
        short = [
            "".join(random.choices(random.choice(SUBJECTS), k=random.randrange(9)))
            for _ in range(300)
        ]
        try:
            check(source, flags, short)
        except Unsupported:
            continue
        done += 1


@pytest.mark.parametrize(
    "source",
    [
        r"[\w']+",
        r"\b\w+\b",
        rb"[^\x80-\xbf,]+",
        r"[^,]*",
        r"(?i)ß|при|[a-z]{3,}",
        r"(\S+) (.*?),(.*)b",
        r"a(?:[^b,]|,.)*b",
        r"aab|é,|\d",
    ],
)
def test_long_subjects(source):
    check(source, 0, texts(Random(2), 500))


def test_deep_recursion_is_left_to_cpython():
    native = kernel("int(f(p, s) != 0)", INT, f=methods.match, p=program_of("(?:a|bc)*d", 0))
    assert [native("abc" * n + "d") for n in (100, 50_000)] == [1, Replay]


def test_a_long_pattern_compiles():
    check("(.*?)," * 40, 0, ["a," * 40, "a," * 5])


@pytest.mark.parametrize("source", [r"(a)\1", "(a*)*", "(?=(a))", "(?:ab){500}", "(a)?(?(1)b)"])
def test_unsupported(source):
    with pytest.raises(Unsupported):
        program_of(source, 0)
