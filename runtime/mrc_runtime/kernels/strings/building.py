"""New text, in the arena. Between `begin` and `finish`, only the `put` kernels may allocate."""

from array import array
from typing import Final, NamedTuple

from mrc_runtime.jit.intrinsics import address_of, fill_bytes, unlikely
from mrc_runtime.jit.language import Const, Ptr, Replay, comptime, inline, outline, unrolled
from mrc_runtime.kernels.forms import TEXT
from mrc_runtime.kernels.lists import each_item
from mrc_runtime.kernels.memory import allocate, arena_keep, arena_room, copy_to_end
from mrc_runtime.kernels.strings.charsets import Charset, from_ranges
from mrc_runtime.kernels.strings.runs import run_end
from mrc_runtime.kernels.strings.searching import cuts
from mrc_runtime.kernels.strings.utf8 import (
    characters,
    is_valid_utf8,
    length,
    read_item,
    write_code,
)
from mrc_runtime.kernels.task import task
from mrc_runtime.kernels.text import Text, is_ascii
from mrc_runtime.kernels.values import List

_MOST = 1 << 31  # copies, which keeps sizes far from overflow


@inline
def begin() -> Ptr:
    return task.arena


@inline
def finish(start: Ptr, ascii: bool) -> Text:
    return Text(start, task.arena - start, ascii)


@inline
def put(text: Text) -> None:
    copy_to_end(allocate(text.size), text.data, text.size)


@inline
def put_byte(byte: int) -> None:
    allocate(1)[0] = byte


@inline
def put_code(code: int) -> None:
    arena_keep(write_code(arena_room(4), code))


def put_copies(text: Text, times: int) -> None:
    if unlikely(times > _MOST):
        raise Replay
    if text.size == 1 and times > 0:
        fill_bytes(allocate(times), text.data[0], times)
    elif text.size:
        for _ in range(times):
            put(text)


@inline
def concatenate(parts: tuple[Text, ...]) -> Text:
    """A first part that ends the arena grows in place, so `text += more` in a loop is linear."""
    start, ascii = parts[0].data, parts[0].ascii
    if parts[0].end != task.arena:
        start = begin()
        put(parts[0])
    for part in unrolled(parts[1:]):
        put(part)
        ascii &= part.ascii
    return finish(start, ascii)


def repeat(text: Text, times: int) -> Text:
    start = begin()
    put_copies(text, times)
    return finish(start, text.ascii)


@inline
def join(separator: Text, parts: List) -> Text:
    start, ascii, first = begin(), separator.ascii, True
    for part in each_item(TEXT, parts):
        if not first:
            put(separator)
        put(part)
        ascii, first = ascii & part.ascii, False
    return finish(start, ascii)


@outline
def _interleave(text: Text, new: Text, limit: int) -> Text:
    start = begin()
    for character in characters(text):
        put_copies(new, limit != 0)
        put(character)
        limit -= limit > 0
    put_copies(new, limit != 0)
    return finish(start, text.ascii and new.ascii)


@inline
def replace(text: Text, old: Text, new: Text, limit: int) -> Text:
    if unlikely(old.size == 0):
        return _interleave(text, new, limit)
    start, rest = begin(), text.data
    for cut in cuts(text, old):
        if cut == text.end or limit == 0:
            break
        put(text.part(rest, cut))
        put(new)
        rest, limit = cut + old.size, limit - (limit > 0)
    if rest == text.data:
        return text
    put(text.part(rest, text.end))
    return finish(start, text.ascii and new.ascii)


def pad(text: Text, before: int, after: int, fill: Text) -> Text:
    start = begin()
    put_copies(fill, before)
    put(text)
    put_copies(fill, after)
    return finish(start, text.ascii and fill.ascii)


@inline
def justify(method: str, text: Text, width: int, fill: Text) -> Text:
    """`method` is "ljust", "rjust" or "center"."""
    if unlikely(length(fill) != 1):
        raise TypeError
    room = max(width, length(text)) - length(text)
    if method == "center":
        before = room // 2 + (room & width & 1)
    else:
        before = room if method == "rjust" else 0
    return pad(text, before, room - before, fill)


def zfill(text: Text, width: int) -> Text:
    start, digits = begin(), text.data + (text.size > 0 and text.data[0] in b"+-")
    put(text.part(text.data, digits))
    put_copies(Text(address_of(b"0"), 1, True), max(width, 0) - length(text))
    put(text.part(digits, text.end))
    return finish(start, text.ascii)


class _Translation(NamedTuple):
    kept: Charset
    codes: "array[int]"  # ascending: all below 128, then the others that change
    starts: "array[int]"  # of each one's result, and then the end of the last
    results: bytes


@comptime
def _translation(changes: tuple[tuple[int, str], ...]) -> _Translation:
    table = dict.fromkeys(range(128), "") | dict(changes)
    codes, starts, results = array("I", sorted(table)), array("I", [0]), b""
    for code in codes:
        results += table[code].encode()
        starts.append(len(results))
    kept = from_ranges((code, code) for code, _ in changes).inverse
    return _Translation(kept, codes, starts, results)


def translate(text: Text, changes: tuple[tuple[int, str], ...]) -> Text:
    """`changes` is a constant: code points, each with what it becomes."""
    table: Final = _translation(changes)
    start, at = begin(), text.data
    while True:
        stop = run_end(table.kept, text, at)
        put(text.part(at, stop))
        if stop == text.end:
            return finish(start, text.ascii and table.results.isascii())
        code, width = read_item(text, stop)
        row, last = min(code, 128), code if code < 128 else len(table.codes) - 1
        while row < last:
            middle = (row + last) // 2
            row, last = (middle + 1, last) if table.codes[middle] < code else (row, middle)
        result = address_of(table.results) + table.starts[row]
        put(Text(result, table.starts[row + 1] - table.starts[row], False))
        at = stop + width


@inline
def encode(text: Text, only_ascii: Const[bool]) -> Text:
    if only_ascii and not text.ascii and not is_ascii(text.data, text.size):
        raise Replay
    return Text(text.data, text.size, True)


@inline
def decode(data: Text, only_ascii: Const[bool]) -> Text:
    ascii = is_ascii(data.data, data.size)
    if not ascii and (only_ascii or not is_valid_utf8(data.data, data.size)):
        raise Replay
    return Text(data.data, data.size, ascii)
