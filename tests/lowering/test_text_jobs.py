"""Text in whole jobs: through pairs, in reducers, and as a parameter."""

from random import Random

import pytest

from differential import SAMPLES, agree
from guarded import texts

LINES = [text.replace("\n", "").replace("\r", "") for text in texts(Random(1), 300)]


def test_the_pattern_is_a_parameter():
    for pattern in ("é,", r"(?i)п\w|\bab$"):
        assert agree(SAMPLES / "grep.py", LINES, parameters={"pattern": pattern}).pairs


@pytest.mark.parametrize("target", ["native", "cell"])
def test_text_and_bytes_keep_their_nature_through_pairs(target):
    agree(
        """
        def mapper(offset, line):
            emit((line[:2], line[:9].encode()), (line.upper(), line.encode()))

        def reducer(key, values):
            text, data = key
            emit(f"{text!r:>9}{len(text)}{data[1:]}", (len(data), data.upper(), text[::-1]))
            emit("/".join(a[-1:] for a, b in values), [b[-1:] for a, b in values])
        """,
        LINES,
        target=target,
    )


def test_named_groups():
    agree(
        r"""
        import re

        def mapper(offset, line):
            if found := re.search(r"(?P<word>\w+)(?P<comma>,)?", line):
                emit(found.groupdict()["word"], found.groupdict()["comma"])
        """,
        LINES,
    )


def test_an_emitted_match_is_not_taken_for_a_number():
    source = """
        import re

        def mapper(offset, line):
            emit(offset, (1, re.match("a", line)))
        """
    agree(source, ["a", "b"], compiles=False)


def test_far_characters_and_wide_integers_are_replayed():
    source = """
        def mapper(offset, line):
            emit(line[len(line) // 2], int(line.strip("é")))
        """
    assert agree(source, ["é" * 20_000 + "1", "9" * 30, "12"], replays=2).pairs[1][1] == 10**30 - 1
