"""Cutting text into words, fields and lines, 64 bytes to a bit mask."""

from collections.abc import Iterator

from mrc_runtime.jit.intrinsics import bytes_between, likely, shift_down, trailing_zeros, unlikely
from mrc_runtime.jit.language import Const, Ptr, inline, outline
from mrc_runtime.kernels.strings.utf8 import bytes_equal
from mrc_runtime.kernels.text import Text, first_bits


@outline
def _wide_spaces(at: Ptr) -> int:
    """A mask of all the bytes of the non-ASCII spaces that lie wholly in the 64 at `at`."""
    x80, x9f = bytes_equal(at, 0x80), bytes_equal(at, 0x9F)
    two = bytes_equal(at, 0xC2) & shift_down(bytes_equal(at, 0x85) | bytes_equal(at, 0xA0), 1)
    last = bytes_between(at, 0x80, 0x8A) | bytes_between(at, 0xA8, 0xA9) | bytes_equal(at, 0xAF)
    after_e2 = x80 & shift_down(last, 1) | bytes_equal(at, 0x81) & shift_down(x9f, 1)
    before_80 = bytes_equal(at, 0xE1) & shift_down(bytes_equal(at, 0x9A), 1)
    before_80 |= bytes_equal(at, 0xE3) & shift_down(x80, 1)
    three = bytes_equal(at, 0xE2) & shift_down(after_e2, 1) | before_80 & shift_down(x80, 2)
    return two | two << 1 | three | three << 1 | three << 2


@inline
def _spaces(at: Ptr, ascii: bool, binary: Const[bool]) -> int:
    if binary:
        return bytes_between(at, 9, 13) | bytes_equal(at, 32)
    found = bytes_between(at, 9, 13) | bytes_between(at, 28, 32)
    if likely(ascii) or not bytes_equal(at, 0xC2) | bytes_between(at, 0xE1, 0xE3):
        return found
    return found | _wide_spaces(at)


@outline
def _long_word_end(at: Ptr, end: Ptr, ascii: bool, binary: Const[bool]) -> Ptr:
    while at < end:
        found = _spaces(at, ascii, binary)
        if found:
            return min(at + trailing_zeros(found), end)
        at += 62  # the next block holds a space that this one cuts
    return end


def words(text: Text, binary: Const[bool] = False) -> Iterator[Text]:
    """`text.split()`. A word that a block cuts begins the next block, so blocks share no state."""
    at, end = text.data, text.end
    while at < end:
        inside = ~_spaces(at, text.ascii, binary) & first_bits(end - at)
        starts, stops = inside & ~(inside << 1), ~inside & inside << 1
        stops_from = at
        if unlikely(inside == -1):
            stops_from, stops = _long_word_end(at, end, text.ascii, binary), 1
        block, at = at, at + 64 if stops_from == at else stops_from
        while stops:
            start, stop = block + trailing_zeros(starts), stops_from + trailing_zeros(stops)
            starts &= starts - 1
            stops &= stops - 1
            yield text.part(start, stop)
        at += trailing_zeros(starts) - 64
