"""Cutting text into words, fields and lines, 64 bytes to a bit mask."""

from collections.abc import Iterator

from mrc_runtime.jit.intrinsics import (
    bytes_between,
    likely,
    shift_down,
    store_value,
    unlikely,
    unsigned_divide,
)
from mrc_runtime.jit.language import Const, Ptr, Replay, comptime, inline, outline
from mrc_runtime.kernels.forms import TEXT
from mrc_runtime.kernels.lists import (
    item_address,
    item_at,
    item_size,
    list_reverse,
    new_list,
    set_item_at,
)
from mrc_runtime.kernels.memory import arena_keep
from mrc_runtime.kernels.strings.charsets import Charset, charset_of
from mrc_runtime.kernels.strings.runs import run_end, runs
from mrc_runtime.kernels.strings.searching import cuts, first_place, last_place
from mrc_runtime.kernels.strings.utf8 import bytes_equal, read_item
from mrc_runtime.kernels.task import task
from mrc_runtime.kernels.text import Text
from mrc_runtime.kernels.values import List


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
def _in_words(kind: type, text: Text, at: Ptr) -> int:
    if kind is bytes:
        return ~(bytes_between(at, 9, 13) | bytes_equal(at, 32))
    spaces = bytes_between(at, 9, 13) | bytes_between(at, 28, 32)
    if likely(text.ascii) or not bytes_equal(at, 0xC2) | bytes_between(at, 0xE1, 0xE3):
        return ~spaces
    return ~(spaces | _wide_spaces(at))


def words(text: Text, binary: Const[bool] = False) -> Iterator[Text]:
    """`text.split()`."""
    for word in runs(text, _in_words, bytes if binary else str):
        yield word


def fields(text: Text, separator: Text, limit: int = -1) -> Iterator[Text]:
    """`text.split(separator, limit)`. No kernel here takes an empty separator."""
    start = text.data
    for cut in cuts(text, separator):
        yield text.part(start, cut if limit else text.end)
        if not limit:
            return
        start, limit = cut + separator.size, limit - (limit > 0)


def pieces(text: Text, separator: Text | None, limit: int, binary: Const[bool]) -> Iterator[Text]:
    """`text.split(separator, limit)`."""
    if separator is not None:
        for field in fields(text, separator, limit):
            yield field
        return
    for word in words(text, binary):
        yield word if limit else text.part(word.data, text.end)
        if not limit:
            return
        limit -= limit > 0


def lines(text: Text, keep_ends: bool, binary: Const[bool]) -> Iterator[Text]:
    at = text.data
    while at < text.end:
        start, stop = at, run_end(_within_lines(binary), text, at)
        at = stop
        if at < text.end:
            at += read_item(text, at)[1] + (at[0] == 13 and at + 1 < text.end and at[1] == 10)
        yield text.part(start, at if keep_ends else stop)


@comptime
def _within_lines(binary: bool) -> Charset:
    return charset_of("\n\r" if binary else "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029").inverse


# Lists of pieces. Nothing else is allocated while one is made, so it grows where it lies.


@inline
def _add(at: Ptr, piece: Text) -> Ptr:
    if unlikely(at > task.arena_end - item_size(TEXT)):
        raise Replay
    store_value(at, piece)
    return at + item_size(TEXT)


@inline
def _close(made: List, end: Ptr) -> List:
    arena_keep(end)
    made.size = made.capacity = unsigned_divide(end - made.items, item_size(TEXT))
    return made


@inline
def split(text: Text, separator: Text | None, limit: int, binary: Const[bool]) -> List:
    made = new_list(TEXT, 0)
    at = made.items
    for piece in pieces(text, separator, limit, binary):
        at = _add(at, piece)
    return _close(made, at)


def rsplit(text: Text, separator: Text | None, limit: int, binary: Const[bool]) -> List:
    if separator is None:
        made = split(text, None, -1, binary)
        together = made.size - limit  # the words that stay in the first piece
        if limit >= 0 and together > 0:
            first = text.part(text.data, item_at(TEXT, made, together - 1).end)
            made.items = item_address(TEXT, made, together - 1)
            made.size = made.capacity = limit + 1
            set_item_at(TEXT, made, 0, first)
        return made
    made = new_list(TEXT, 0)
    at = made.items
    while limit:
        cut = last_place(text, separator)
        if not cut:
            break
        at = _add(at, text.part(cut + separator.size, text.end))
        text, limit = text.part(text.data, cut), limit - (limit > 0)
    list_reverse(TEXT, _close(made, _add(at, text)))
    return made


def splitlines(text: Text, keep_ends: bool, binary: Const[bool]) -> List:
    made = new_list(TEXT, 0)
    at = made.items
    for line in lines(text, keep_ends, binary):
        at = _add(at, line)
    return _close(made, at)


# Without the list.


@inline
def count_pieces(text: Text, separator: Text | None, limit: int, binary: Const[bool]) -> int:
    count = 0
    for _ in pieces(text, separator, limit, binary):
        count += 1
    return count


@inline
def piece_at(
    text: Text, separator: Text | None, limit: int, binary: Const[bool], index: int
) -> Text:
    """For an index that is not negative."""
    for piece in pieces(text, separator, limit, binary):
        if index == 0:
            return piece
        index -= 1
    raise IndexError


@inline
def partition(text: Text, separator: Text) -> tuple[Text, Text, Text]:
    cut = first_place(text, separator)
    return _around(text, cut, separator.size) if cut else _around(text, text.end, 0)


@inline
def rpartition(text: Text, separator: Text) -> tuple[Text, Text, Text]:
    cut = last_place(text, separator)
    return _around(text, cut, separator.size) if cut else _around(text, text.data, 0)


@inline
def _around(text: Text, cut: Ptr, size: int) -> tuple[Text, Text, Text]:
    return text.part(text.data, cut), text.part(cut, cut + size), text.part(cut + size, text.end)
