"""Runs of the characters in a set, found 64 bytes at a time."""

from collections.abc import Callable, Iterator
from typing import Any

from mrc_runtime.jit.intrinsics import bytes_between, likely, trailing_zeros, unlikely
from mrc_runtime.jit.language import Ptr, inline, outline
from mrc_runtime.kernels.strings.charsets import Charset, has_code, members_among
from mrc_runtime.kernels.strings.utf8 import read_code
from mrc_runtime.kernels.text import Text, first_bits

# Given its constant argument, a mask of the bytes at an address that are inside runs. Those of a
# character that the block cuts must count as inside.
Masker = Callable[[Any, Text, Ptr], int]


@outline
def _wide_outsiders(charset: Charset, at: Ptr, size: int) -> int:
    found, leads = 0, bytes_between(at, 0xC0, 0xFF) & first_bits(size)
    while leads:
        position = trailing_zeros(leads)
        leads &= leads - 1
        code, width = read_code(at + position)
        if not has_code(charset, code) and position + width <= 64:
            found |= (1 << width) - 1 << position
    return found


@inline
def in_charset(charset: Charset, text: Text, at: Ptr) -> int:
    """A `Masker`."""
    if charset.has_all_wide:
        return ~members_among(charset.inverse, at)
    if charset.is_narrow or likely(text.ascii):
        return members_among(charset.of_one_byte, at)
    inside = members_among(charset.narrow, at) | bytes_between(at, 0x80, 0xFF)
    return inside & ~_wide_outsiders(charset, at, text.end - at)


@outline
def _long_run_end(masker: Masker, argument: Any, text: Text, at: Ptr) -> Ptr:
    while at < text.end:
        outside = ~masker(argument, text, at)
        if outside:
            return min(at + trailing_zeros(outside), text.end)
        at += 61  # the next block holds a character that this one cuts
    return text.end


def runs(text: Text, masker: Masker, argument: Any) -> Iterator[Text]:
    """A run that a block cuts begins the next block, so blocks share no state."""
    at, end = text.data, text.end
    while at < end:
        inside = masker(argument, text, at) & first_bits(end - at)
        starts, stops = inside & ~(inside << 1), ~inside & inside << 1
        block, stops_from, at = at, at, at + 64
        if unlikely(inside == -1):
            at = stops_from = _long_run_end(masker, argument, text, block)
            stops = 1
        while stops:
            start, stop = block + trailing_zeros(starts), stops_from + trailing_zeros(stops)
            starts &= starts - 1
            stops &= stops - 1
            yield text.part(start, stop)
        at += trailing_zeros(starts) - 64


@inline
def run_end(charset: Charset, text: Text, at: Ptr) -> Ptr:
    """The end of the run of members that begins at `at`."""
    while True:
        if charset.has_all_wide or likely(text.ascii):
            inside = in_charset(charset, text, at)
        else:
            inside = members_among(charset.narrow, at)
        at += trailing_zeros(~inside)
        if at >= text.end:
            return text.end
        if inside != -1:
            if charset.is_narrow or charset.has_all_wide or likely(at[0] < 0x80 or text.ascii):
                return at
            at = _wide_run_end(charset, at, text.end)
            if at == text.end or at[0] >= 0x80:
                return at


@outline
def _wide_run_end(charset: Charset, at: Ptr, end: Ptr) -> Ptr:
    while at < end and at[0] >= 0x80:
        code, width = read_code(at)
        if not has_code(charset, code):
            break
        at += width
    return at
