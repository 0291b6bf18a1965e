"""Words, case, UTF-8 and digits, against CPython."""

import math
import struct
from random import Random

import pytest

from guarded import EFFORT, SPACES, kernel, outcome, texts
from mrc_runtime.kernels.forms import BOOL, BYTES, TEXT, list_of
from mrc_runtime.kernels.lists import append, new_list
from mrc_runtime.kernels.memory import allocate
from mrc_runtime.kernels.strings import case, digits
from mrc_runtime.kernels.strings.charsets import PLANES, plane
from mrc_runtime.kernels.strings.splitting import words
from mrc_runtime.kernels.strings.utf8 import is_valid_utf8
from mrc_runtime.kernels.text import Text


def every_character(between="", step=2048):
    for number in range(PLANES):
        for start in range(0, 1 << 16, step):
            if number or not 0xD800 <= start < 0xE000:
                yield between.join(plane(number)[start : start + step])


def word_list(text, kind):
    found = new_list(TEXT)
    for word in words(text, kind == "bytes"):
        append(TEXT, found, word)
    return found


def written(write, value):
    start = allocate(64)
    start[digits.LONGEST] = 7
    size = write(start, value) - start
    return Text(start, size if start[digits.LONGEST] == 7 else 0, True)


def test_words():
    split = kernel("f(s, 'text')", list_of(TEXT), f=word_list)
    split_bytes = kernel("f(s, 'bytes')", list_of(BYTES), f=word_list)
    edges = ("a" * n + space + "b" for space in SPACES for n in (*range(58, 68), *range(120, 130)))
    for text in (*texts(Random(1), 3000), *every_character(), *edges):
        assert split(text) == text.split()
        assert split_bytes(text.encode()) == text.encode().split()


@pytest.mark.parametrize("method", ["lower", "upper", "casefold"])
def test_case(method):
    convert = kernel("f(s)", TEXT, f=getattr(case, method))
    alone = plane(0)[:0xD800] + plane(0)[0xE000:]
    for text in (*texts(Random(2), 3000), *every_character(), *alone):
        assert convert(text) == getattr(text, method)()


def test_sigma_beside_every_character():
    lower = kernel("f(s)", TEXT, f=case.lower)
    for text in (*every_character("Σ a"), *every_character("Σ "), *every_character(" aΣ")):
        assert lower(text) == text.lower()


def test_utf8_check():
    valid, random = kernel("f(s.data, s.size)", BOOL, f=is_valid_utf8), Random(3)
    edges = b"\x00\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff"
    for text in texts(random, 20000):
        data, at = text.encode(), random.randrange(len(text) + 1)
        noise = bytes(random.choices(edges, k=1) + random.choices(edges[:8], k=random.randrange(4)))
        data = random.choice((data, data[:at], data[:at] + noise + data[at:]))
        assert valid(data) == isinstance(outcome(data.decode), str), data


def test_integers():
    signed = kernel("f(g, n)", TEXT, "n", f=written, g=digits.write_int)
    unsigned = kernel("f(g, n)", TEXT, "n", f=written, g=digits.write_unsigned)
    random = Random(4)
    numbers = [10**n + d for n in range(19) for d in (-1, 0, 1)] + [2**63 - 1]
    numbers += [random.getrandbits(random.randrange(64)) for _ in range(5000 * EFFORT)]
    for n in (*numbers, *(~n for n in numbers)):
        assert (signed(n), unsigned(n)) == (str(n), str(n % 2**64))


def test_floats():
    write, random = kernel("f(g, x)", TEXT, "x", f=written, g=digits.write_float), Random(5)
    numbers = [2.0**n for n in range(-1074, 1024)] + [float(f"1e{n}") for n in range(-323, 309)]
    numbers += [math.nextafter(x, to) for x in numbers for to in (0, math.inf)]
    numbers += [0.0, math.inf, math.nan, *(n * 5e-324 for n in range(200))]
    for _ in range(5000 * EFFORT):
        numbers += struct.unpack("d", random.randbytes(8))
        numbers.append(random.getrandbits(random.randrange(60)) / 10 ** random.randrange(22))
    for x in numbers:
        assert (write(x), write(-x)) == (repr(x), repr(-x))
