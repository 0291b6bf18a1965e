"""Checking, reading and writing UTF-8, and finding code points by their number."""

from collections.abc import Iterator

from mrc_runtime.jit.intrinsics import (
    bytes_between,
    count_ones,
    likely,
    shift_down,
    store,
    trailing_zeros,
    unlikely,
)
from mrc_runtime.jit.language import Ptr, Replay, inline, outline
from mrc_runtime.kernels.text import Text, first_bits

# Finding a character by its number takes a scan. A loop of scans this long would lose to CPython.
_FARTHEST = 1 << 13


@inline
def bytes_equal(at: Ptr, byte: int) -> int:
    """A mask of the 64 bytes at `at`."""
    return bytes_between(at, byte, byte)


@inline
def _out_of_range(at: Ptr) -> int:
    """A mask of the long sequences that are overlong, surrogates or above U+10FFFF."""
    below_a0, below_90 = bytes_between(at + 1, 0, 0x9F), bytes_between(at + 1, 0, 0x8F)
    return (
        bytes_equal(at, 0xE0) & below_a0
        | bytes_equal(at, 0xED) & ~below_a0
        | bytes_equal(at, 0xF0) & below_90
        | bytes_equal(at, 0xF4) & ~below_90
    )


@outline
def is_valid_utf8(data: Ptr, size: int) -> bool:
    owed = 0  # continuation bytes that the last block asks of this one
    for done in range(0, size, 64):
        at, live = data + done, first_bits(size - done)
        high = bytes_between(at, 0x80, 0xFF) & live
        if high | owed:
            two, three = bytes_between(at, 0xC2, 0xF4) & live, bytes_between(at, 0xE0, 0xF4) & live
            four, following = bytes_between(at, 0xF0, 0xF4) & live, bytes_between(at, 0x80, 0xBF)
            wrong = (owed | two << 1 | three << 2 | four << 3) ^ following & live
            if wrong | high & ~(two | following) | three & _out_of_range(at):
                return False
            owed = shift_down(two, 63) | shift_down(three, 62) | shift_down(four, 61)
    return owed == 0


@inline
def is_continuation(byte: int) -> bool:
    return byte & 0xC0 == 0x80


@inline
def width_of(lead: int) -> int:
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@inline
def step_back(at: Ptr) -> Ptr:
    """The start of the character that ends at `at`."""
    width = 1
    while is_continuation(at[-width]):
        width += 1
    return at + -width


@inline
def read_code(at: Ptr) -> tuple[int, int]:
    """A code point, and its width in bytes."""
    lead = at[0]
    if likely(lead < 0x80):
        return lead, 1
    if lead < 0xE0:
        return (lead & 31) << 6 | at[1] & 63, 2
    rest = (at[1] & 63) << 6 | at[2] & 63
    if lead < 0xF0:
        return (lead & 15) << 12 | rest, 3
    return (lead & 7) << 18 | rest << 6 | at[3] & 63, 4


@inline
def read_item(text: Text, at: Ptr) -> tuple[int, int]:
    """As `read_code`; of bytes, one byte."""
    return (at[0], 1) if likely(at[0] < 0x80 or text.ascii) else read_code(at)


@inline
def item_before(text: Text, at: Ptr) -> Ptr:
    return at + -1 if text.ascii else step_back(at)


def write_code(at: Ptr, code: int) -> Ptr:
    if likely(code < 0x80):
        at[0] = code
        return at + 1
    width = 2 + (code >= 0x800) + (code >= 0x10000)
    for position in range(width - 1, 0, -1):
        store(at + position, 0x80 | code & 63, "u1")
        code >>= 6
    at[0] = 0xF00 >> width | code
    return at + width


@inline
def _starts(at: Ptr, size: int) -> int:
    """A mask of the bytes that begin a character."""
    return ~bytes_between(at, 0x80, 0xBF) & first_bits(size)


@outline
def _count_characters(data: Ptr, size: int) -> int:
    count = 0
    for done in range(0, size, 64):
        count += count_ones(_starts(data + done, size - done))
    return count


@inline
def length(text: Text) -> int:
    return text.size if likely(text.ascii) else _count_characters(text.data, text.size)


@outline
def _skip_characters(data: Ptr, size: int, count: int) -> Ptr:
    if min(count, size) > _FARTHEST:
        raise Replay
    for done in range(0, size, 64):
        starts = _starts(data + done, size - done)
        if count < count_ones(starts):
            for _ in range(count):
                starts &= starts - 1
            return data + done + trailing_zeros(starts)
        count -= count_ones(starts)
    return data + size


@inline
def address_at(text: Text, index: int) -> Ptr:
    """Where the character at `index` begins. From the end on, the end."""
    if unlikely(not text.ascii):
        return _skip_characters(text.data, text.size, index)
    return text.data + min(index, text.size)


def characters(text: Text) -> Iterator[Text]:
    at = text.data
    while at < text.end:
        width = 1 if text.ascii else width_of(at[0])
        at += width
        yield Text(at - width, width, width == 1)
